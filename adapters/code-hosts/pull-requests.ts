// What GitHub, Gitea and GitLab do alike with pull requests.
import { setTimeout as sleep } from 'node:timers/promises';
import { failedLogTail } from '../../domain/gate/failure-lines.ts';
import { LIMITS } from '../../domain/limits.ts';
import type {
  Check,
  MergeOutcome,
  MergeRequest,
  PullCommand,
  PullRequest,
  PullRequests,
} from '../../domain/ports/code-host.ts';
import { code, paragraphs, printable } from '../../domain/text/markdown.ts';
import { type Comment, commandsIn, type Mark, markOf } from '../trackers/comments.ts';
import { Details } from './details.ts';
import type { PullText } from './pull-text.ts';

/** The pauses, in milliseconds, while a code host works out what a push did to a pull request. */
export const PAUSES = [100, 200, 400, 800, 1500, 3000, 5000, 5000];

export type Proposal = Parameters<PullRequests['ensureOpen']>[0];
export type Writing = Pick<Proposal, 'body'> & Partial<Proposal>;

interface Listed extends PullText, Pick<PullRequest, 'number' | 'url' | 'state' | 'head'> {
  branch: string | null;
  baseBranch: string;
  updatedAt: number;
  /** The count of its comments, where one may leave `updatedAt` as it was. */
  notes?: number;
}

/** A check, with the way to its log. */
export interface CheckResult extends Check {
  log(): Promise<string>;
  /** Where it is a job among others: their run, and when it ended. */
  job?: { run: string | number; cancelled: boolean; endedAt: number };
}

/** One host's calls. */
interface PullSource<Pull> {
  vendor: string;
  /** The page that lists them, which stands in for one that was deleted. */
  listUrl: string;
  /** How long after a change a further one may leave `updatedAt` as it is. */
  unsettledFor?: number;
  /** Null when it was deleted. */
  read(number: number): Promise<Pull | null>;
  listOpen(branch?: string): Promise<Pull[]>;
  create(proposal: Proposal): Promise<Pull>;
  /** What it says once this is written, in the host's own markup and limits. */
  textOf(pull: Pull, writing: Writing): PullText;
  edit(number: number, text: PullText): Promise<unknown>;
  tip(branch: string): Promise<string>;
  /** Adds a pull request's reviews. One reader serves one operation, and may remember who may approve. */
  reviewReader(): (pull: Pull) => Promise<PullRequest>;
  /** The latest result of each check. Names may repeat. */
  checks(commit: string): Promise<CheckResult[]>;
}

type Shared = Pick<PullRequests, 'ensureOpen' | 'ensureDescribed' | 'read' | 'readAll' | 'checks' | 'failureLog'>;

export function pullRequestsOf<Pull extends Listed>(source: PullSource<Pull>): Shared {
  const details = new Details<PullRequest>(source.unsettledFor);

  async function read(number: number, withReviews = source.reviewReader()): Promise<PullRequest> {
    const pull = await source.read(number);
    if (pull) return withReviews(pull);
    return { number, url: source.listUrl, state: 'closed', head: '', mergedCommit: null, reviews: [] };
  }

  async function find({ branch, baseBranch }: Proposal): Promise<Pull | undefined> {
    const pulls = (await source.listOpen(branch)).filter((pull) => pull.branch === branch);
    return pulls.find((pull) => pull.baseBranch === baseBranch) ?? pulls[0];
  }

  async function ensureEdited(pull: Pull, writing: Writing): Promise<void> {
    const text = source.textOf(pull, writing);
    if (pull.title !== text.title || pull.body !== text.body) await source.edit(pull.number, text);
  }

  return {
    async ensureOpen(proposal) {
      let pull: Pull =
        (await find(proposal)) ??
        // The reply may have been lost, or another worker may have been quicker.
        (await source.create(proposal).catch(async (error) => (await find(proposal)) ?? Promise.reject(error)));
      await ensureEdited(pull, proposal);
      // A pull request shows a push a moment later. Until then its head would pass for somebody else's push.
      for (const pause of PAUSES) {
        if (pull.state !== 'open' || pull.head === (await source.tip(proposal.branch)))
          return source.reviewReader()(pull);
        await sleep(pause);
        pull = (await source.read(pull.number)) ?? pull;
      }
      throw new Error(`${pull.url} does not show the latest push to ${proposal.branch} yet.`);
    },

    async ensureDescribed(number, body, template) {
      const pull = await source.read(number);
      if (pull) await ensureEdited(pull, { body, template });
    },

    read: (number) => read(number),

    async readAll(numbers) {
      if (numbers.length === 0) return [];
      const open = new Map((await source.listOpen()).map((pull) => [pull.number, pull]));
      const withReviews = source.reviewReader();
      return details.of(
        numbers.map((number) => {
          const pull = open.get(number);
          return {
            number,
            updatedAt: pull?.updatedAt ?? 0,
            stamp: pull ? `${pull.updatedAt} ${pull.head} ${pull.baseBranch} ${pull.notes}` : 'not open',
            read: () => (pull ? withReviews(pull) : read(number, withReviews)),
          };
        }),
      );
    },

    checks: async (commit) =>
      worstByName(causesFirst(await source.checks(commit))).map(({ name, state, url }) => ({ name, state, url })),

    async failureLog(commit, name) {
      const all = await source.checks(commit);
      const check = worstByName(causesFirst(all)).find((result) => result.name === name);
      return check ? failureLogOf(check, all) : `${source.vendor} has no check "${name}" on ${commit}.`;
    },
  };
}

/** What keeps a pull request from being the one that a merge was asked for, or null. */
export function changeTo(pull: Listed, { pullRequest, baseBranch }: MergeRequest): MergeOutcome | null {
  if (pull.state !== 'open' || pull.head !== pullRequest?.head) return { kind: 'pullRequestChanged' };
  if (pull.baseBranch === baseBranch) return null;
  const text = `${pull.url} targets ${code(pull.baseBranch)}, and Jidoka merges only into ${code(baseBranch)}. Change its target, or cancel the card.`;
  return { kind: 'blocked', reason: 'merge_blocked', text };
}

const hasFailedItself = ({ state, job }: CheckResult): boolean => state === 'failed' && !job?.cancelled;

/** One failure has the rest of a matrix cancelled, and fails the jobs that sum the others up. So the earliest goes first. */
function causesFirst(checks: CheckResult[]): CheckResult[] {
  const causes = checks.filter((check) => check.job && hasFailedItself(check));
  causes.sort((a, b) => (a.job?.endedAt ?? 0) - (b.job?.endedAt ?? 0));
  return [...causes, ...checks.filter((check) => !causes.includes(check))];
}

/** A job that has failed after another may have a fault of its own, so it keeps a part of the room. */
async function failureLogOf(check: CheckResult, all: CheckResult[]): Promise<string> {
  const logOf = async ({ log, url, name }: CheckResult): Promise<string> =>
    paragraphs(printable(await log()).trim(), url) || `The check "${name}" gave no details.`;
  const first =
    check.job && causesFirst(all).find((other) => hasFailedItself(other) && other.job?.run === check.job?.run);
  if (!first || first.job === check.job) return failedLogTail(await logOf(check), LIMITS.tail);
  const own = hasFailedItself(check)
    ? failedLogTail(await logOf(check), Math.floor(LIMITS.tail / 3))
    : `The job "${check.name}" did not finish.`;
  const lead = paragraphs(own, `The job "${first.name}" had failed before it:`);
  return paragraphs(lead, failedLogTail(await logOf(first), LIMITS.tail - lead.length - 2));
}

/** A queue's failure, as the checks of the commit that it tried tell it. Null when none of them failed by itself. */
export async function ejectionBy(checks: CheckResult[]): Promise<MergeOutcome | null> {
  const failed = causesFirst(checks).find(hasFailedItself);
  return failed ? { kind: 'ejected', check: failed.name, log: await failureLogOf(failed, checks) } : null;
}

const GRAVITY = { failed: 0, pending: 1, passed: 2 };

/** One result for each name: the worst of those that share it. */
function worstByName<C extends Check>(checks: C[]): C[] {
  const worst = new Map<string, C>();
  for (const check of checks) {
    const other = worst.get(check.name);
    if (!other || GRAVITY[check.state] < GRAVITY[other.state]) worst.set(check.name, check);
  }
  return [...worst.values()];
}

type Note = (head: string, queue: string) => [mark: Mark, text: string];

// A code host's queue forgets a pull request that it throws out. These comments remember that its head was queued, so
// that a change which fails there is not queued for ever.
export const queueNotes: Record<'entered' | 'left' | 'failed', Note> = {
  entered: (head, queue) => [{ kind: 'queued', id: head }, `Jidoka added ${head} to the ${queue}.`],
  left: (head, queue) => [{ kind: 'dequeued', id: head }, `Jidoka took ${head} out of the ${queue}.`],
  failed: (head, queue) => [{ kind: 'dequeued', id: head }, `${head} failed in the ${queue}. Jidoka has read its log.`],
};

/** Whether the factory queued this head, and has not taken it out since. `thread` is in order of creation. */
export function hasQueued(thread: Pick<Comment, 'body' | 'ownAccount'>[], head: string): boolean {
  return thread.map(markOf).findLast((mark) => mark?.id === head)?.kind === 'queued';
}

export interface PullComment extends Comment {
  /** As access rules name its author. */
  account: string;
  writtenAt: number;
  commit?: string;
  edited: boolean;
  mayApprove(): Promise<boolean>;
}

export const pullCommandId = (comment: string): string => `pull-${comment}`;

/** The commands of people who may approve. Anyone with write access can edit a comment, so an edited one is not allowed. */
export async function commandsAmong(comments: PullComment[]): Promise<PullCommand[]> {
  const commands: PullCommand[] = [];
  for (const { comment, intent } of commandsIn(comments.toSorted((a, b) => a.writtenAt - b.writtenAt))) {
    const { id, author, account, writtenAt, commit, edited } = comment;
    if (await comment.mayApprove())
      commands.push({ id: pullCommandId(id), intent, author, account, writtenAt, commit, allowed: !edited, edited });
  }
  return commands;
}

const COURTESIES =
  /\b(lgtm|looks (good|great|fine)( to me)?|thanks?( you)?|thx|nice( work)?|great( work)?|good (job|work)|ship it|ok(ay)?|approved?)\b|:\w+:|\+1/gi;

/** Whether a review that only comments asks for anything. Feedback costs a turn, and "LGTM" is none. */
export const saysAnything = (text: string): boolean => /[\p{L}\p{N}?]/u.test(text.replace(COURTESIES, ''));
