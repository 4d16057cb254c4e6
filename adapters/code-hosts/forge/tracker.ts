import PQueue from 'p-queue';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import type { NewCard, Tracker } from '../../../domain/ports/tracker.ts';
import type { Report } from '../../../domain/work-item/report.ts';
import { hasEnded } from '../../../domain/work-item/stage.ts';
import { once } from '../../attempts.ts';
import { failure, ok, warning } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import { hasMark } from '../../trackers/marks.ts';
import type { TrackerOptions } from '../options.ts';
import { sameName, webUrl } from '../repository-name.ts';
import { Cards, cardMark, issueFor } from './cards.ts';
import { diagnoseAccess } from './diagnosis.ts';
import { type Forge, type Repository, webhookReceiver } from './forge.ts';
import { Issue, type IssueDialect, listIssues, readIssue } from './issues.ts';
import { Labels } from './labels.ts';
import { People } from './people.ts';
import { replyReader } from './replies.ts';
import { fitted, showReport, Threads } from './threads.ts';

/** A repository's issues as a tracker. A card's key is its issue's number. */
export function createForgeTracker(
  forge: Forge,
  dialect: IssueDialect,
  options: TrackerOptions,
  surroundings: Surroundings,
): Tracker {
  const people = new People(forge, options);
  const labels = new Labels(forge, dialect, options);
  const threads = new Threads(forge, people);
  const cards = new Cards(forge, dialect, labels, people, options.label);
  // Two writes at once would each look, find nothing and create.
  const writes = new PQueue({ concurrency: 1 });
  // People can only pick a label that exists. A credential that may not make it can still read.
  const offerLabel = once(() => writes.add(() => unless([403], labels.ensureIntake())));

  async function ensureIssue(card: NewCard): Promise<Issue> {
    const text = issueFor(card, forge);
    const me = await forge.me();
    const ours = await listIssues(forge, { state: 'all', ...dialect.openedBy(me) });
    const filed = ours.find(({ body, author }) =>
      hasMark({ body, ownAccount: sameName(author.login, me) }, cardMark(card.id)),
    );
    if (filed) return filed;
    const wanted = await Promise.all([
      labels.ensureIntake(),
      ...(card.labels ?? []).map((name) => labels.ensureSpecial(name)),
    ]);
    const refs = wanted.map((label) => dialect.labelRef(label));
    return forge.rest.create(`${forge.path}/issues`, { ...text, labels: refs }, Issue);
  }

  async function ensureReport(report: Report): Promise<void> {
    const issue = await readIssue(forge, report.key);
    if (!issue || (labels.ending(issue) && !hasEnded(report.stage))) return;
    // The labels go first: they hold the ending, which matters more than the telling of it.
    await labels.ensureStage(issue, report.stage);
    await showReport(forge, threads, issue.number, report);
    if (report.stage === 'done' && !issue.closed) await dialect.closeAsDone(issue);
  }

  async function ensureComment(key: string, { id, text }: { id: string; text: string }): Promise<void> {
    const issue = await readIssue(forge, key);
    if (issue) await threads.ensure(issue.number, { kind: 'note', id }, fitted(forge, text, key));
  }

  async function diagnoseLabel(repository: Repository) {
    const subject = `${forge.vendor} label`;
    if (!repository.has_issues) {
      return [failure(subject, 'The repository has its issues switched off.', 'Switch them on in its settings.')];
    }
    if (await dialect.findLabel(options.label)) return [ok(subject, `"${options.label}" hands an issue over.`)];
    const fix = `Run \`jidoka up\`, which creates it, or add it at ${webUrl(forge.repo)}/labels.`;
    return [warning(subject, `There is no label "${options.label}" yet.`, fix)];
  }

  return {
    async list() {
      await offerLabel();
      return cards.list();
    },
    async read(key) {
      const issue = await readIssue(forge, key);
      return issue && cards.read(issue);
    },
    ensureCard: async (card) => cards.read(await writes.add(() => ensureIssue(card))),
    ensureReport: (report) => writes.add(() => ensureReport(report)),
    conversation: {
      replies: replyReader(forge, threads, labels, people),
      ensureComment: (key, comment) => writes.add(() => ensureComment(key, comment)),
    },
    receive: webhookReceiver(options, surroundings),
    diagnose: () => diagnoseAccess(forge, 'tracker', options, surroundings, diagnoseLabel),
  };
}
