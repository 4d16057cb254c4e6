// What GitHub, Gitea and GitLab do alike with pull requests.
import { setTimeout as sleep } from 'node:timers/promises';
import { tail } from '../../domain/limits.ts';
import type { Check, PullRequest, PullRequests } from '../../domain/ports/code-host.ts';
import { paragraphs, printable } from '../../domain/text/markdown.ts';
import { type Comment, type Mark, markOf } from '../trackers/comments.ts';
import { Details } from './details.ts';

/** The pauses, in milliseconds, while a code host works out what a push did to a pull request. */
export const PAUSES = [100, 200, 400, 800, 1500, 3000, 5000, 5000];

export type Proposal = Parameters<PullRequests['ensureOpen']>[0];

interface Listed extends Pick<PullRequest, 'number' | 'url' | 'state' | 'head'> {
  branch: string | null;
  baseBranch: string;
  updatedAt: number;
  /** The count of its comments, where one may leave `updatedAt` as it was. */
  notes?: number;
}

/** A check, with the way to its log. */
export interface CheckResult extends Check {
  log(): Promise<string>;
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
  /** Gives it the proposal's text and base, unless it has them. */
  ensureEdited(pull: Pull, proposal: Proposal): Promise<void>;
  tip(branch: string): Promise<string>;
  /** Adds a pull request's reviews. One reader serves one operation, and may remember who may approve. */
  reviewReader(): (pull: Pull) => Promise<PullRequest>;
  /** The latest result of each check. Names may repeat. */
  checks(commit: string): Promise<CheckResult[]>;
}

type Shared = Pick<PullRequests, 'ensureOpen' | 'read' | 'readAll' | 'checks' | 'failureLog'>;

export function pullRequestsOf<Pull extends Listed>(source: PullSource<Pull>): Shared {
  const details = new Details<PullRequest>(source.unsettledFor);
  const results = async (commit: string) => worstByName(await source.checks(commit));

  async function read(number: number, withReviews = source.reviewReader()): Promise<PullRequest> {
    const pull = await source.read(number);
    if (pull) return withReviews(pull);
    return { number, url: source.listUrl, state: 'closed', head: '', mergedCommit: null, reviews: [] };
  }

  async function find({ branch, baseBranch }: Proposal): Promise<Pull | undefined> {
    const pulls = (await source.listOpen(branch)).filter((pull) => pull.branch === branch);
    return pulls.find((pull) => pull.baseBranch === baseBranch) ?? pulls[0];
  }

  return {
    async ensureOpen(proposal) {
      let pull: Pull =
        (await find(proposal)) ??
        // The reply may have been lost, or another worker may have been quicker.
        (await source.create(proposal).catch(async (error) => (await find(proposal)) ?? Promise.reject(error)));
      await source.ensureEdited(pull, proposal);
      // A pull request shows a push a moment later. Until then its head would pass for somebody else's push.
      for (const pause of PAUSES) {
        if (pull.state !== 'open' || pull.head === (await source.tip(proposal.branch)))
          return source.reviewReader()(pull);
        await sleep(pause);
        pull = (await source.read(pull.number)) ?? pull;
      }
      throw new Error(`${pull.url} does not show the latest push to ${proposal.branch} yet.`);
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
            stamp: pull ? `${pull.updatedAt} ${pull.head} ${pull.notes}` : 'not open',
            read: () => (pull ? withReviews(pull) : read(number, withReviews)),
          };
        }),
      );
    },

    checks: async (commit) => (await results(commit)).map(({ name, state, url }) => ({ name, state, url })),

    async failureLog(commit, name) {
      const check = (await results(commit)).find((result) => result.name === name);
      if (!check) return `${source.vendor} has no check "${name}" on ${commit}.`;
      const text = paragraphs(printable(await check.log()).trim(), check.url);
      return tail(text || `The check "${name}" gave no details.`);
    },
  };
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
export const queueNotes: Record<'entered' | 'left', Note> = {
  entered: (head, queue) => [{ kind: 'queued', id: head }, `Jidoka added ${head} to the ${queue}.`],
  left: (head, queue) => [{ kind: 'dequeued', id: head }, `Jidoka took ${head} out of the ${queue}.`],
};

/** Whether the factory queued this head, and has not taken it out since. `thread` is in order of creation. */
export function hasQueued(thread: Pick<Comment, 'body' | 'ownAccount'>[], head: string): boolean {
  return thread.map(markOf).findLast((mark) => mark?.id === head)?.kind === 'queued';
}
