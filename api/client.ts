import { randomUUID } from 'node:crypto';
import { claiming } from '../domain/access/identity.ts';
import { noteRequesters, startRequested } from '../domain/access/requesters.ts';
import { rightFor, withNamedGroups } from '../domain/access/rules.ts';
import { type Stored, storeAttachment } from '../domain/attachments/store.ts';
import { ForbiddenError, messageOf, NotFoundError, PermanentError, UsageError } from '../domain/faults.ts';
import type { Hint } from '../domain/hints.ts';
import { clip, LIMITS, overLimit } from '../domain/limits.ts';
import { readUntil } from '../domain/overview/since.ts';
import { PAUSES, type Pause } from '../domain/policy.ts';
import type { Upload } from '../domain/ports/tracker.ts';
import { checkWanted, markFact, newFact, storeFact } from '../domain/recall/facts.ts';
import type { Fact, WantedFact } from '../domain/schemas/fact.ts';
import type { CardView } from '../domain/schemas/views.ts';
import { refusal } from '../domain/text/asks.ts';
import { withoutCodeBlocks } from '../domain/text/code-blocks.ts';
import { lacksPerson } from '../domain/text/fact.ts';
import { judgeLate } from '../domain/work-item/follow-up.ts';
import { LABELS } from '../domain/work-item/labels.ts';
import { accepted, type Intent, maskedIntent, type Outcome, refused, type Sender } from '../domain/work-item/reply.ts';
import { sourceOf } from '../domain/work-item/state.ts';
import { type Act, fileFromReport } from './act-on-report.ts';
import { type CardRef, Reader } from './reader.ts';
import { fileRevert } from './revert.ts';

export interface Wanted {
  title: string;
  body?: string;
  project?: string;
  /** It asks a question, and ends in a report. */
  report?: boolean;
  /** Sending the same id again files nothing more. */
  id?: string;
}

export type WantedPlan = Partial<Omit<Wanted, 'body' | 'report'>> & { brief: string };

export interface ReplyOptions {
  /** A client that has a caller records another name as that caller's claim. */
  by?: Sender;
  /** The ask that the sender saw. Without one, the reply is to the ask that stands now. */
  askId?: string;
  /** Sending the same id again has no further effect. */
  id?: string;
  /** If the reply is queued and later refused, the project's chat tells its sender. */
  tellInChat?: boolean;
}

/**
 * The one way in. The CLI, the HTTP API, chat and MCP are all built on it, and it keeps nothing. Each of them acts
 * through `as`, which applies the access rules. With no caller it is the factory's own, and sees everything.
 */
export class JidokaClient extends Reader {
  /** A client that sees and does only what this caller may, by the rules as they are now. */
  as(caller: Sender): JidokaClient {
    return new JidokaClient(this.gateway, this.configured, this.artifacts, caller);
  }

  /** Every agent of the project may be told a fact, so this takes the right to approve. */
  async remember({ text, paths = [], until, project: named }: WantedFact): Promise<Fact> {
    const [{ name: project, maskTyped }, at] = [this.project(named), Date.now()];
    this.require('approve', project);
    checkWanted(text, paths);
    const fact = newFact({
      project,
      text: maskTyped(text),
      paths,
      at,
      until: until ? readUntil(until, at) : null,
      source: 'person',
      by: this.sender.name,
    });
    await storeFact(this.artifacts, fact);
    return fact;
  }

  /** Confirms an agent's claim, or ends any fact. */
  async ruleOnFact({ id, project }: { id: string; project?: string }, ruling: 'confirm' | 'forget'): Promise<Fact> {
    const fact = (await this.facts(project)).find((each) => each.id === id.trim().toLowerCase());
    if (!fact) throw new NotFoundError(`No fact that stands has the id ${id}. \`jidoka facts\` lists them.`);
    this.require('approve', fact.project);
    if (ruling === 'confirm' && !lacksPerson(fact)) return fact;
    await markFact(this.artifacts, fact, ruling === 'confirm' ? 'confirmed' : 'ended', this.sender.name);
    return ruling === 'confirm' ? { ...fact, confirmedBy: this.sender.name } : fact;
  }

  /** Files a card in the tracker and starts it. */
  async add(card: Wanted & { labels?: string[] }): Promise<CardView> {
    const { name: project, policy, tracker } = this.project(card.project);
    const { title, body = '', id = randomUUID() } = card;
    const labels = card.report ? [LABELS.report] : card.labels;
    this.require('reply', project);
    if (!title.trim()) throw new UsageError('A card needs a title.');
    const tooLong = overLimit("The card's text", title + body, LIMITS.cardText);
    if (tooLong) throw new PermanentError(tooLong);

    const opened = await tracker();
    await opened.ensureCreated?.(async () => (await this.gateway.countRunning(project)) > 0);
    const filed = await opened.ensureCard({ id, title, body, labels });
    if (filed.state === 'open') {
      const { account } = this.sender;
      const requesters = account ? [account] : [];
      try {
        await noteRequesters(this.artifacts, { project, key: filed.key }, policy, requesters);
        const settings = await this.settings(project);
        await startRequested(this, { project, key: filed.key, source: sourceOf(filed), settings, requesters });
      } catch (error) {
        // Trying again would file a second card, and both would be paid for.
        throw new PermanentError(`${filed.key} is filed, and starts when Temporal is back: ${messageOf(error)}`);
      }
    }
    return this.card({ project, key: filed.key });
  }

  /** Stores a file. Its `line` attaches it to a card's text or to a reply. */
  async attach(file: Upload, project?: string): Promise<Stored> {
    const { name } = this.project(project);
    this.require('reply', name);
    return storeAttachment(this.artifacts, name, file, Date.now());
  }

  /** Files a brief as a plan. With no title, it takes that of the brief's front matter, else its first line. */
  async plan({ brief, title = titleOf(brief), ...rest }: WantedPlan): Promise<CardView> {
    if (!brief.trim()) throw new UsageError('The brief is empty. Say what should be true when the plan is done.');
    const tooLong = overLimit('The brief', brief, LIMITS.brief);
    if (tooLong) throw new PermanentError(tooLong);
    return this.add({ ...rest, title, body: brief, labels: [LABELS.plan] });
  }

  /** Files and starts a card that undoes a merged one. */
  async revert(ref: CardRef): Promise<CardView> {
    return fileRevert(this, await this.card(ref));
  }

  /** Files and starts a card or a plan that acts on a report. */
  async actOnReport(ref: CardRef, wanted: Act): Promise<CardView> {
    return fileFromReport(this, await this.report(ref), wanted);
  }

  /** Sends a reply and waits a little for its outcome. Feedback on a merged card or a report files a follow-up. */
  async reply(
    ref: CardRef,
    intent: Intent,
    { by: named, askId, id = randomUUID(), tellInChat }: ReplyOptions = {},
  ): Promise<Outcome> {
    const tooLong = 'text' in intent && overLimit('The reply', intent.text, LIMITS.reply);
    if (tooLong) return refused(tooLong);
    const view = await this.find(ref);
    const { policy, maskTyped } = this.project(view.project);
    const { access } = policy;
    const { sender } = this;
    // The card applies the rules too. One whose workflow has closed cannot, and a refusal here leaves no trace on it.
    this.require(rightFor(access, sender, intent), view.project);
    const given = named && this.caller ? claiming({ ...sender, via: named.via }, named.name) : (named ?? sender);
    const by = withNamedGroups(access, given);
    const needsAsk = intent.kind === 'approve' || intent.kind === 'answer';
    if (view.stuck && needsAsk) return refused(view.status);
    // Feedback on an ask from before the merge was meant for the change, and asks for no follow-up.
    const onTheChange = intent.kind === 'feedback' && askId && !(view.mergedCommit && view.ask?.id === askId);
    const reply = {
      ...maskedIntent(intent, maskTyped),
      ...(onTheChange && { unlessMerged: true }),
      id,
      by,
      askId: askId ?? (needsAsk ? (view.ask?.id ?? null) : null),
    };
    const outcome = await this.gateway.reply(view, reply);
    if (outcome?.status === 'queued' && tellInChat && by.account) {
      // A card that has closed meanwhile has judged the reply, and its record says how.
      if (await this.gateway.inform(view, [{ kind: 'unheard', reply: id, account: by.account }]))
        return { status: 'queued', text: refusal.toldInChat };
    } else if (outcome) return outcome;

    const ended = await this.find(view);
    const late = judgeLate(ended, (await this.record(ended))?.replies ?? [], reply);
    if ('status' in late) return late;
    const { key } = await this.add({ ...late.followUp, project: ended.project });
    return accepted(`Filed as the follow-up ${key}.`);
  }

  /** Pauses one project, or all. `'no'` resumes. */
  async pause(pause: Pause, project?: string): Promise<void> {
    if (!PAUSES.includes(pause)) throw new UsageError(`The pause must be one of ${PAUSES.join(', ')}.`);
    for (const { name } of this.chosen(project)) this.require('operate', name);
    for (const { name } of this.chosen(project)) {
      if (!(await this.gateway.pause(name, pause))) throw new PermanentError(refusal.neverRun(name));
    }
  }

  /** Reads now what the hint names, or else the whole tracker and every pull request. */
  async poll(project: string, hint: Hint | null = null): Promise<void> {
    this.require('operate', project);
    return this.gateway.poll(this.project(project).name, hint);
  }

  async drain(id: string, draining = true): Promise<void> {
    if (!this.isOperator) {
      throw new ForbiddenError(`To drain a host, ${this.sender.name} has to be in every project's \`access.operate\`.`);
    }
    if (!(await this.hosts()).some((host) => host.id === id))
      throw new NotFoundError(`There is no host ${id}. See \`jidoka hosts\`.`);
    await this.gateway.fleet.drain(id, draining);
  }
}

function titleOf(brief: string): string {
  const [frontMatter = ''] = /^\s*---\s*$.*?^---\s*$/msy.exec(brief) ?? [];
  const named = /^title:[ \t]*(["']?)(.+?)\1[ \t]*$/im.exec(frontMatter)?.[2];
  const uncommented = brief.slice(frontMatter.length).replace(/<!--.*?(-->|$)/gs, '');
  const lines = withoutCodeBlocks(uncommented).split(/[\r\n]+/);
  const line = named ?? lines.find((text) => /[\p{L}\p{N}]/u.test(text)) ?? 'A plan';
  return clip(line.replace(/^\s*#+\s/, '').trim(), 120);
}
