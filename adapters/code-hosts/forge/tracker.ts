import PQueue from 'p-queue';
import type { Diagnosis } from '../../../domain/ports/adapter.ts';
import type { NewCard, Tracker, TrackerReply } from '../../../domain/ports/tracker.ts';
import { hasEnded } from '../../../domain/work-item/stage.ts';
import type { StatusUpdate } from '../../../domain/work-item/status-update.ts';
import { once } from '../../attempts.ts';
import { ok, warning } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import { commandsIn, hasMark, isCommand, replyOf } from '../../trackers/comments.ts';
import type { TrackerOptions } from '../options.ts';
import { pullCommandId } from '../pull-requests.ts';
import { Cards, cardMark, LIST_LAG } from './cards.ts';
import type { Issue, Issues } from './issues.ts';
import { Labels } from './labels.ts';
import { fitted, showStatus, stageShown, Threads } from './threads.ts';

const readIssue = async (issues: Issues, key: string): Promise<Issue | null> =>
  /^[1-9]\d{0,8}$/.test(key) ? issues.read(Number(key)) : null;

/** A repository's issues as a tracker. A card's key is its issue's number. */
export function createForgeTracker(issues: Issues, options: TrackerOptions): Tracker {
  const labels = new Labels(issues, options);
  const threads = new Threads(issues.comments);
  const cards = new Cards(issues, labels, options.label);
  // Two writes at once would each look, find nothing and create.
  const writes = new PQueue({ concurrency: 1 });
  // People can only pick a label that exists. A credential that may not make it can still read.
  const offerLabel = once(() => writes.add(() => unless([403], labels.ensureIntake())));

  async function ensureIssue(card: NewCard): Promise<Issue> {
    const text = cards.issueFor(card);
    for (const issue of await issues.openedByFactory()) {
      const ownAccount = await issues.people.isFactory(issue.author);
      if (hasMark({ body: issue.body, ownAccount }, cardMark(card.id))) return issue;
    }
    const special = (card.labels ?? []).map((name) => labels.ensureSpecial(name));
    return issues.create(text, await Promise.all([labels.ensureIntake(), ...special]));
  }

  async function ensureReport(update: StatusUpdate): Promise<void> {
    const issue = await readIssue(issues, update.key);
    if (!issue || (labels.ending(issue) && !hasEnded(update.stage))) return;
    // The labels go first: they hold the ending, which matters more than the telling of it.
    await labels.ensureStage(issue, update.stage);
    await showStatus(threads, issue.number, update);
    if (update.stage === 'done' && !issue.closed) await issues.closeAsDone(issue);
  }

  async function ensureComment(key: string, { id, text }: { id: string; text: string }): Promise<void> {
    const issue = await readIssue(issues, key);
    if (issue) await threads.ensure(issue.number, { kind: 'note', id }, fitted(issues.comments, text, key));
  }

  async function diagnoseLabel(): Promise<Diagnosis[]> {
    const subject = `${issues.vendor} label`;
    if (await issues.findLabel(options.label)) return [ok(subject, `"${options.label}" hands an issue over.`)];
    const fix = `Run \`jidoka up\`, which creates it, or add it at ${issues.labelsUrl}.`;
    return [warning(subject, `There is no label "${options.label}" yet.`, fix)];
  }

  return {
    async list() {
      await offerLabel();
      return cards.list();
    },
    async read(key) {
      const issue = await readIssue(issues, key);
      return issue && cards.read(issue);
    },
    ensureCard: async (card) => cards.read(await writes.add(() => ensureIssue(card))),
    ensureReport: (update) => writes.add(() => ensureReport(update)),
    async reportedStage(key) {
      const issue = await readIssue(issues, key);
      return issue && stageShown(await threads.read(issue.number));
    },
    removeLabels: issues.deleteLabel && (() => writes.add(() => labels.removeAll())),
    download: issues.download,
    conversation: {
      replies: replyReader(issues, labels),
      ensureComment: (key, comment) => writes.add(() => ensureComment(key, comment)),
    },
    receive: issues.receive,
    hintIn: issues.hintIn,
    diagnose: () => issues.diagnose(diagnoseLabel),
  };
}

/**
 * A cursor is a time a little before the latest comment, and the commands seen since that time. It moves only when
 * comments do, so an idle poll repeats its last request and can be answered with 304.
 */
interface Cursor {
  since: number;
  seen: string[];
}

function parseCursor(cursor: string | null): Cursor | null {
  const [since, ...seen] = cursor && /^\d+( \d+)*$/.test(cursor) ? cursor.split(' ') : [];
  return since ? { since: Number(since), seen } : null;
}

/** Hears commands through one list of the whole repository's new comments. */
function replyReader(issues: Issues, labels: Labels) {
  const { people } = issues;

  async function repliesAmong(ids: string[], keys: Set<string>): Promise<TrackerReply[]> {
    const mayApprove = people.judge();
    const replies = new Map<string, TrackerReply>();
    for (const key of keys) {
      // The code host hears an open pull request. Once that has closed, only feedback on it can still do something.
      const issue = (await readIssue(issues, key)) ?? (await issues.cardOfClosedPull?.(Number(key)));
      if (!issue || !labels.concernsFactory(issue)) continue;
      const onPull = String(issue.number) !== key;
      for (const command of commandsIn(await issues.comments.read(Number(key)))) {
        const { comment } = command;
        if (!ids.includes(comment.id) || (onPull && command.intent?.kind !== 'feedback')) continue;
        const allowed = await mayApprove(comment.account);
        // Anyone with write access can edit a comment, and its author's name stays on it. Times are whole seconds.
        const edited = comment.updatedAt - comment.createdAt > 1000;
        const reply = replyOf(String(issue.number), command, {
          account: people.accountOf(comment.account),
          allowed,
          edited,
        });
        replies.set(comment.id, onPull ? { ...reply, id: pullCommandId(comment.id) } : reply);
      }
    }
    return ids.flatMap((id) => replies.get(id) ?? []);
  }

  return async (text: string | null): Promise<{ replies: TrackerReply[]; cursor: string }> => {
    const cursor = parseCursor(text);
    const from = cursor?.since ?? (await issues.serverTime(true)) - LIST_LAG;
    const { comments, upTo } = await issues.commentsSince(from, (issue) => labels.concernsFactory(issue));
    const commands = comments.filter((comment) => comment.createdAt >= from && isCommand(comment));
    const fresh = cursor ? commands.filter(({ id }) => !cursor.seen.includes(id)) : [];
    const replies = await repliesAmong(
      fresh.map(({ id }) => id),
      new Set(fresh.map(({ key }) => key)),
    );
    const since = Math.max(from, upTo - LIST_LAG);
    const seen = commands.filter(({ createdAt }) => createdAt >= since).map(({ id }) => id);
    return { replies, cursor: [since, ...seen].join(' ') };
  };
}
