import { readAttachment } from '../domain/attachments/store.ts';
import { NotFoundError, PermanentError, UsageError } from '../domain/faults.ts';
import { type Host, isAlive } from '../domain/fleet.ts';
import { progressRefs } from '../domain/overview/progress.ts';
import { type CardRecord, recordOf } from '../domain/overview/record.ts';
import { readRecordOrNull } from '../domain/overview/records.ts';
import { type ProjectView, queuePosition } from '../domain/overview/views.ts';
import { type Settings, settingsFor } from '../domain/policy.ts';
import type { Artifacts } from '../domain/ports/artifacts.ts';
import type { Upload } from '../domain/ports/tracker.ts';
import { standingFacts } from '../domain/recall/facts.ts';
import { latestOf, readLibrary, searchLibrary } from '../domain/report/library.ts';
import { reportId } from '../domain/report/report.ts';
import type { Fact } from '../domain/schemas/fact.ts';
import type { ListedReport, Report } from '../domain/schemas/report.ts';
import type { CardView, PlanView } from '../domain/schemas/views.ts';
import { withWholeHistory } from '../domain/work-item/archive.ts';
import { type CardId, diffRef, logRef } from '../domain/work-item/names.ts';
import type { Sender } from '../domain/work-item/reply.ts';
import { hasEnded } from '../domain/work-item/stage.ts';
import { mergeOf } from '../domain/work-item/state.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { type ClientProject, ProjectAccess } from './access/projects.ts';
import { logPage, type Page } from './log-pages.ts';
import { endedRecord, pastCards } from './past-cards.ts';

/** How long a worker has to give a card's state before its record is read instead. */
const QUERY_PATIENCE = 5000;

/** A card's key. The project is needed only where two have that key. */
export interface CardRef {
  key: string;
  project?: string;
}

/** The half of the client that changes nothing. It gives only what its caller may read. */
export class Reader extends ProjectAccess {
  constructor(
    readonly gateway: TemporalGateway,
    configured: ClientProject[],
    readonly artifacts: Artifacts,
    caller: Sender | null = null,
  ) {
    super(configured, caller);
  }

  /** A plan's requirements with their evidence, its cards, its decisions and its cost. */
  async planView(ref: CardRef): Promise<PlanView> {
    const card = await this.details(ref);
    if (!card.plan) throw new NotFoundError(`${card.key} is a card. This command needs a plan: see \`jidoka status\`.`);
    return card.plan;
  }

  /** The newest revision of the report that a card has ended in, or of a backtest's. */
  async report(ref: CardRef): Promise<Report> {
    const library = await readLibrary(this.artifacts);
    const isMeant = ({ project }: Report): boolean => (ref.project ?? project) === project && this.reads(project);
    const backtest = library.find((report) => report.backtest && report.key === ref.key && isMeant(report));
    if (backtest) return backtest;
    const card = await this.find(ref);
    // A card that was reopened has the report of its earlier run, until it has written another.
    const own =
      library.find(({ id }) => id === reportId(card.life)) ??
      library.find(({ project, key }) => project === card.project && key === card.key);
    const report = own && latestOf(library, own.id);
    // It keeps the name that its project had then.
    if (report) return { ...report, project: card.project };
    throw new NotFoundError(
      card.kind === 'report'
        ? `${card.key} has no report. ${card.status}`
        : `${card.key} is a ${card.kind}, and ends in no report. \`jidoka report\` lists them.`,
    );
  }

  /** The library, the newest first. With `search`, the reports that have each of its words. */
  async reports({ project, search }: { project?: string; search?: string } = {}): Promise<ListedReport[]> {
    // This throws for a project that does not exist, or that the caller may not read.
    this.chosen(project);
    const wanted = (report: Report): boolean => (!project || report.project === project) && this.reads(report.project);
    return searchLibrary((await readLibrary(this.artifacts)).filter(wanted), search);
  }

  /** The facts that stand, the newest first. */
  async facts(project?: string): Promise<Fact[]> {
    const each = this.chosen(project).map(({ name }) => standingFacts(this.artifacts, name, Date.now()));
    return (await Promise.all(each)).flat().sort((a, b) => b.at - a.at);
  }

  /** Every card that Temporal retains, the oldest first. With `ended`, the open ones and so many of those that ended last. */
  async cards(project?: string, { ended }: { ended?: number } = {}): Promise<CardView[]> {
    const named = project && this.project(project).name;
    // Cards that the caller may not read must not take the places of those that they may.
    const asked = named || !ended || this.isOperator ? [named] : this.chosen().map(({ name }) => name);
    const lists = asked.map((name) =>
      ended === undefined ? this.gateway.list(name) : this.gateway.recent(name, ended),
    );
    const [listed, projects] = await Promise.all([
      Promise.all(lists).then((all) => all.flat()),
      this.projects(project),
    ]);
    const views = listed.flatMap(({ view }) => (this.reads(view.project) ? withQueuePosition(view, projects) : []));
    return views.sort((a, b) => a.startedAt - b.startedAt);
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

  /** The card's change: as far as it is written, or else as it was last gated. With `head`, as it was gated then. */
  async diff({ head, ...ref }: CardRef & { head?: string }): Promise<string> {
    const card = await this.details(ref);
    if (head) {
      const gated = /^[0-9a-f]+$/.test(head) && (await this.artifacts.read(diffRef(card, card.runId, head)));
      if (!gated)
        throw new NotFoundError(`${card.key} has no diff at ${head}. One is kept for each commit that was gated.`);
      return new TextDecoder().decode(gated);
    }
    for (const ref of progressRefs(card)) {
      const written = await this.artifacts.read(ref);
      if (written) return new TextDecoder().decode(written);
    }
    const earlier = mergeOf(card)?.earlier;
    const { overview } = (earlier && (await readRecordOrNull(this.artifacts, earlier))) || card;
    const bytes = overview && (await this.artifacts.read(overview.diff));
    if (!bytes) throw new NotFoundError(`${card.key} has no diff yet. ${card.status}`);
    return new TextDecoder().decode(bytes);
  }

  /** Throws unless the caller may read the card. The ref's form shows whose log it is, so Temporal is not asked. */
  isLogOf(card: CardId, ref: string): boolean {
    if (!this.reads(card.project)) this.project(card.project);
    const [, runId = '', step = ''] = /\/(\w[\w.-]*)\/([\w-]+)\.log$/.exec(ref) ?? [];
    return runId !== '' && ref === logRef(card, runId, step);
  }

  /** A page of a log that the card's story names, or that `isLogOf` has passed. Null when there is none. */
  async log(card: CardId, ref: string, range: { offset?: number; length: number }): Promise<Page | null> {
    return this.reads(card.project) ? logPage(this.artifacts, ref, range) : null;
  }

  async attachment(id: string, project?: string): Promise<Upload> {
    const { name } = this.project(project);
    const file = /^[0-9a-f]{32}$/.test(id) && (await readAttachment(this.artifacts, name, id));
    if (!file) throw new NotFoundError(`${name} has no attachment ${id}. Attach the file again.`);
    return file;
  }

  projects(project?: string): Promise<ProjectView[]> {
    return Promise.all(this.chosen(project).map((each) => this.gateway.projectView(each)));
  }

  /** A project that has never run stands as it is configured. */
  async settings(project: string): Promise<Settings> {
    const { name, policy } = this.project(project);
    return (await this.gateway.project(name)).settings ?? settingsFor(policy);
  }

  async hosts(): Promise<(Host & { alive: boolean })[]> {
    const hosts = await this.gateway.fleet.hosts();
    return this.visibleHosts(hosts.map((host) => ({ ...host, alive: isAlive(host, Date.now()) })));
  }

  /** Those that serve the caller's projects. A warning may be about any of a host's projects. */
  visibleHosts<Shown extends Host>(hosts: Shown[]): Shown[] {
    return hosts.flatMap((host) => {
      const projects = host.projects.filter((project) => this.reads(project));
      if (projects.length === host.projects.length) return host;
      return projects.length > 0 ? { ...host, projects, warnings: [] } : [];
    });
  }

  protected async find({ key, project }: CardRef): Promise<CardView> {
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
}

export function withQueuePosition(view: CardView, projects: ProjectView[]): CardView {
  const place = queuePosition(view, projects);
  return place && view.stage === 'in_review' ? { ...view, place } : view;
}
