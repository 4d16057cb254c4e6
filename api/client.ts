import { randomUUID } from 'node:crypto';
import { messageOf, NotFoundError, PermanentError, UsageError } from '../domain/faults.ts';
import { type Host, isAlive } from '../domain/fleet.ts';
import { clip, LIMITS, overLimit } from '../domain/limits.ts';
import { PAUSES, type Pause, type Policy, settingsFor } from '../domain/policy.ts';
import type { Artifacts } from '../domain/ports/artifacts.ts';
import type { Tracker } from '../domain/ports/tracker.ts';
import { type CardRecord, recordOf } from '../domain/reports/record.ts';
import { readRecordOrNull } from '../domain/reports/records.ts';
import { type ProjectView, queuePosition } from '../domain/reports/views.ts';
import type { CardView, PlanView } from '../domain/schemas/views.ts';
import { withWholeHistory } from '../domain/work-item/archive.ts';
import { judgeLate } from '../domain/work-item/follow-up.ts';
import { LABELS } from '../domain/work-item/labels.ts';
import type { CardId } from '../domain/work-item/names.ts';
import { accepted, type Intent, type Outcome, refused, type Sender } from '../domain/work-item/reply.ts';
import { hasEnded } from '../domain/work-item/stage.ts';
import { mergeOf, sourceOf } from '../domain/work-item/state.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { endedRecord, pastCards } from './past-cards.ts';

/** How long a worker has to give a card's state before its record is read instead. */
const QUERY_PATIENCE = 5000;

export interface ClientProject {
  name: string;
  policy: Policy;
  tracker(): Promise<Tracker>;
  options: { routines: Record<string, object>; candidates: Record<string, { agent?: unknown; instructions?: string }> };
}

/** A card's key. The project is needed only where two have that key. */
export interface CardRef {
  key: string;
  project?: string;
}

export interface Wanted {
  title: string;
  body?: string;
  project?: string;
  /** Sending the same id again files nothing more. */
  id?: string;
}

export type WantedPlan = Partial<Omit<Wanted, 'body'>> & { brief: string };

export interface ReplyOptions {
  by: Sender;
  /** The ask that the sender saw. Without one, the reply is to the ask that stands now. */
  askId?: string;
  /** Sending the same id again has no further effect. */
  id?: string;
}

/** The one way in. The CLI, the HTTP API, chat and MCP are all built on it, and it keeps nothing. */
export class JidokaClient {
  constructor(
    readonly gateway: TemporalGateway,
    /** A saved configuration replaces them. */
    public configured: ClientProject[],
    readonly artifacts: Artifacts,
  ) {}

  /** Files a card in the tracker and starts it. */
  async add(card: Wanted & { labels?: string[] }): Promise<CardView> {
    const { name: project, policy, tracker } = this.project(card.project);
    const { title, body = '', id = randomUUID(), labels } = card;
    if (!title.trim()) throw new UsageError('A card needs a title.');
    const tooLong = overLimit("The card's text", title + body, LIMITS.cardText);
    if (tooLong) throw new PermanentError(tooLong);

    const filed = await (await tracker()).ensureCard({ id, title, body, labels });
    if (filed.state === 'open') {
      try {
        const { settings = settingsFor(policy) } = await this.gateway.project(project);
        await this.gateway.start({ project, key: filed.key, source: sourceOf(filed), settings });
      } catch (error) {
        // Trying again would file a second card, and both would be paid for.
        throw new PermanentError(`${filed.key} is filed, and starts when Temporal is back: ${messageOf(error)}`);
      }
    }
    return this.card({ project, key: filed.key });
  }

  /** Files a brief as a plan. With no title, it takes that of the brief's front matter, else its first line. */
  async plan({ brief, title = titleOf(brief), ...rest }: WantedPlan): Promise<CardView> {
    if (!brief.trim()) throw new UsageError('The brief is empty. Say what should be true when the plan is done.');
    const tooLong = overLimit('The brief', brief, LIMITS.brief);
    if (tooLong) throw new PermanentError(tooLong);
    return this.add({ ...rest, title, body: brief, labels: [LABELS.plan] });
  }

  /** A plan's requirements with their evidence, its cards, its decisions and its cost. */
  async planView(ref: CardRef): Promise<PlanView> {
    const card = await this.details(ref);
    if (!card.plan) throw new NotFoundError(`${card.key} is a card. This command needs a plan: see \`jidoka status\`.`);
    return card.plan;
  }

  /** Every card that Temporal retains, the oldest first. */
  async cards(project?: string): Promise<CardView[]> {
    const [listed, projects] = await Promise.all([
      this.gateway.list(project && this.project(project).name),
      this.projects(project),
    ]);
    return listed.map(({ view }) => withQueuePosition(view, projects)).sort((a, b) => a.startedAt - b.startedAt);
  }

  async card(ref: CardRef): Promise<CardView> {
    const view = await this.find(ref);
    return view.stage === 'in_review' ? withQueuePosition(view, await this.projects(view.project)) : view;
  }

  /** A card's record: from its workflow, or from the artifact store where that has ended or no worker answers. */
  async details(ref: CardRef): Promise<CardRecord> {
    const view = await this.find(ref);
    const record = hasEnded(view.stage) ? await this.record(view) : null;
    if (record?.endedAt) return record;
    const state = this.gateway.state(view, AbortSignal.timeout(QUERY_PATIENCE));
    return state
      .then(async (item) => recordOf(await withWholeHistory(this.artifacts, item)))
      .catch(async () => {
        const stored = await this.record(view);
        if (!stored) throw new PermanentError(`No worker is responding for ${view.key}. Start one with \`jidoka up\`.`);
        return stored;
      });
  }

  async record(card: CardId & Pick<CardView, 'life' | 'stage'>): Promise<CardRecord | null> {
    const read = hasEnded(card.stage) ? endedRecord : readRecordOrNull;
    return card.life ? read(this.artifacts, { ...card, runId: card.life }) : null;
  }

  /** The patch that was last gated. */
  async diff(ref: CardRef): Promise<string> {
    const card = await this.details(ref);
    const earlier = mergeOf(card)?.earlier;
    const { overview } = (earlier && (await readRecordOrNull(this.artifacts, earlier))) || card;
    const bytes = overview && (await this.artifacts.read(overview.diff));
    if (!bytes)
      throw new NotFoundError(`${card.key} has no diff yet, because the gate has not run on it. ${card.status}`);
    return new TextDecoder().decode(bytes);
  }

  /** Sends a reply and waits a little for its outcome. Feedback on a merged card files a follow-up. */
  async reply(ref: CardRef, intent: Intent, { by, askId, id = randomUUID() }: ReplyOptions): Promise<Outcome> {
    const tooLong = 'text' in intent && overLimit('The reply', intent.text, LIMITS.reply);
    if (tooLong) return refused(tooLong);
    const view = await this.find(ref);
    const needsAsk = intent.kind === 'approve' || intent.kind === 'answer';
    if (view.stuck && needsAsk) return refused(view.status);
    const reply = { ...intent, id, by, askId: askId ?? (needsAsk ? (view.ask?.id ?? null) : null) };
    const outcome = await this.gateway.reply(view, reply);
    if (outcome) return outcome;

    const ended = await this.find(view);
    const late = judgeLate(ended, (await this.record(ended))?.replies ?? [], reply);
    if ('status' in late) return late;
    const { key } = await this.add({ ...late.followUp, project: ended.project });
    return accepted(`Filed as the follow-up ${key}.`);
  }

  /** Pauses one project, or all. `'no'` resumes. */
  async pause(pause: Pause, project?: string): Promise<void> {
    if (!PAUSES.includes(pause)) throw new UsageError(`The pause must be one of ${PAUSES.join(', ')}.`);
    for (const { name } of this.chosen(project)) {
      if (!(await this.gateway.pause(name, pause)))
        throw new PermanentError(`${name} has never run. Start it with \`jidoka up\`.`);
    }
  }

  /** Reads the tracker and the pull requests now, as a webhook asks. */
  poll(project: string): Promise<void> {
    return this.gateway.poll(this.project(project).name);
  }

  projects(project?: string): Promise<ProjectView[]> {
    return Promise.all(this.chosen(project).map((each) => this.gateway.projectView(each)));
  }

  async hosts(): Promise<(Host & { alive: boolean })[]> {
    return (await this.gateway.hosts()).map((host) => ({ ...host, alive: isAlive(host, Date.now()) }));
  }

  async drain(id: string, draining = true): Promise<void> {
    if (!(await this.hosts()).some((host) => host.id === id))
      throw new NotFoundError(`There is no host ${id}. See \`jidoka hosts\`.`);
    await this.gateway.drain(id, draining);
  }

  private async find({ key, project }: CardRef): Promise<CardView> {
    const looks = await Promise.all(this.chosen(project).map(({ name }) => this.gateway.look({ project: name, key })));
    const retained = looks.flatMap((listed) => listed?.view ?? []);
    const [found, ...others] = retained.length > 0 ? retained : await pastCards(this, this.chosen(project), key);
    if (!found) throw new NotFoundError(`There is no card ${key}. \`jidoka status\` lists them.`);
    if (others.length > 0) {
      throw new UsageError(
        `${key} is a card of ${[found, ...others].map((view) => view.project).join(' and ')}. Name one with --project.`,
      );
    }
    return found;
  }

  /** The configured project of that name, or all. */
  chosen(project?: string): ClientProject[] {
    return project ? [this.project(project)] : this.configured;
  }

  /** The configured project of that name, or the only one. */
  project(project?: string): ClientProject {
    const [found, ...others] = this.configured.filter(({ name }) => !project || name === project);
    if (found && others.length === 0) return found;
    const names = this.configured.map(({ name }) => name).join(', ');
    throw new UsageError(
      `${project ? `There is no project ${project}.` : 'There are several projects.'} Name one of ${names} with --project.`,
    );
  }
}

function titleOf(brief: string): string {
  const [frontMatter = ''] = /^\s*---\s*$.*?^---\s*$/msy.exec(brief) ?? [];
  const named = /^title:[ \t]*(["']?)(.+?)\1[ \t]*$/im.exec(frontMatter)?.[2];
  const lines = brief.slice(frontMatter.length).split(/[\r\n]+/);
  const line = named ?? lines.find((text) => /[\p{L}\p{N}]/u.test(text)) ?? 'A plan';
  return clip(line.replace(/^\s*#+\s/, '').trim(), 120);
}

export function withQueuePosition(view: CardView, projects: ProjectView[]): CardView {
  const place = queuePosition(view, projects);
  return place && view.stage === 'in_review' ? { ...view, place } : view;
}
