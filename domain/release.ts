// What a project has released, which cards wait for that, and what holds releases back.
import type { RedBase } from './policy.ts';
import { releaseText } from './text/release.ts';
import type { CardId } from './work-item/names.ts';

const FAILURES_KEPT = 200;

/** A landed card's request to be live. */
export interface ReleaseRequest extends CardId {
  commit: string;
  /** A person asked, so a commit that has failed is tried again. */
  again: boolean;
  /** The commit landed without Jidoka's gate, and fails it. */
  red?: boolean;
  /** The commit that the card was filed to revert or to mend, or its start. */
  mends?: string | null;
  /** What to tell a card whose earlier run was lost, with all that was known of its release. */
  lost?: string;
  log: string;
}

export interface StatusQuery {
  project: string;
  log: string;
  commits: string[];
  /** As in `Releases`. */
  live: string | null;
  unfinished: string[];
  /** The tip of the base counts as one of the commits. */
  withTip: boolean;
}

export interface LiveStatus {
  /** What a passing health check reports, unless its release is unfinished. */
  live: string | null;
  /** The query's commits that it contains. */
  contained: string[];
  /** The query's commits, the oldest first. */
  inOrder: string[];
  /** Those of which nothing is left in the newest. */
  undone?: string[];
  /** The tip of the base, if the query has `withTip`. */
  tip?: string;
  /** That tip fails the gate. */
  redTip?: RedBase | null;
  /** The base's charter has no `release` any more, so nothing was looked at. */
  turnedOff?: boolean;
}

/** Putting `commit` live in place of `previous`, or the way back from that. */
export interface Deployment {
  project: string;
  log: string;
  commit: string;
  previous: string | null;
}

export interface DeployOrder extends Deployment {
  /** It was ordered before, and no answer came. */
  interrupted: boolean;
}

export interface DeployFailure {
  text: string;
  /** Its commands ran, so the commit may be to blame. */
  ran: boolean;
}

/** The release under way. With a `failure`, it is being rolled back. */
export interface Attempt {
  deployment: Deployment;
  requests: ReleaseRequest[];
  /** The commits of waiting and parked cards that it brings, and those of them that a later one undoes. */
  brings?: string[];
  undone?: string[];
  failure: string | null;
  rollbackBegun?: boolean;
  /** Its host was stopped, and a command may run there until this time. */
  commandEndsBy?: number;
}

export type Suspect = Pick<ReleaseRequest, 'key' | 'commit'>;

export interface Releases {
  waiting: ReleaseRequest[];
  /** Cards that are parked on a failure. Any later release that contains them lets them go. */
  failed: (ReleaseRequest & { text: string })[];
  /** The last commit that was seen live and well. */
  live: string | null;
  /** Commits whose release began and did not run to its end. That a health check reports one proves nothing. */
  unfinished: string[];
  /** The cards that were new in the last failed release. They are still on the base, so they hold releases. */
  suspects: Suspect[];
  attempt: Attempt | null;
}

export const NO_RELEASES: Releases = {
  waiting: [],
  failed: [],
  live: null,
  unfinished: [],
  suspects: [],
  attempt: null,
};

const without = <T extends Suspect>(cards: T[], gone: Suspect[]): T[] =>
  cards.filter((card) => !gone.some(({ key }) => key === card.key));

export function withRequest(state: Releases, request: ReleaseRequest): Releases {
  const { key, commit, lost } = request;
  // That release may have stopped halfway or been rolled back, so it counts as failed.
  const known = lost
    ? {
        ...wentWrong(state, [request], lost),
        unfinished: [...new Set([...state.unfinished, commit])],
        suspects: [...without(state.suspects, [request]), { key, commit }],
      }
    : state;
  const wasRed = state.failed.some((earlier) => earlier.key === key && earlier.red);
  return { ...known, waiting: [...without(state.waiting, [request]), wasRed ? { ...request, red: true } : request] };
}

export function wentLive(state: Releases, requests: ReleaseRequest[]): Releases {
  const { waiting, failed, suspects } = state;
  return {
    ...state,
    waiting: without(waiting, requests),
    failed: without(failed, requests),
    suspects: without(suspects, requests),
  };
}

export function wentWrong(state: Releases, requests: ReleaseRequest[], text: string): Releases {
  const failed = [...without(state.failed, requests), ...requests.map((request) => ({ ...request, text }))];
  return { ...state, waiting: without(state.waiting, requests), failed: failed.slice(-FAILURES_KEPT) };
}

export function queryFor({ waiting, failed, live, unfinished }: Releases, first: ReleaseRequest): StatusQuery {
  const commits = [...new Set([...waiting, ...failed].map(({ commit }) => commit).concat(live ?? []))];
  // A person may have pushed a fix, which the card's own commit lacks.
  const withTip = waiting.some(({ again }) => again) || [...waiting, ...failed].some(({ red }) => red);
  return { project: first.project, log: first.log, commits, live, unfinished, withTip };
}

/** Why a request is refused without a try: its commit has failed, and nobody has asked for it again. */
export const earlierFailure = ({ failed }: Releases, { commit, again }: ReleaseRequest): string | undefined =>
  again ? undefined : failed.find((known) => known.commit === commit)?.text;

/**
 * Why these requests are not released, or null. Of several suspects any one may be to blame, so a change to one of them
 * is worth a try.
 */
export function holdOn(
  { suspects }: Releases,
  requests: ReleaseRequest[],
  { undone = [], redTip }: LiveStatus,
): string | null {
  if (redTip) return releaseText.redTip(redTip, suspects);
  const isDealtWith = ({ commit }: Suspect): boolean =>
    undone.includes(commit) || requests.some(({ mends }) => mends && commit.startsWith(mends));
  const lifted = suspects.length === 0 || suspects.some(isDealtWith) || requests.some(({ again }) => again);
  return lifted ? null : releaseText.held(suspects);
}

/** One release serves all who wait. It is never older than what was last live. */
export function attemptFor(state: Releases, requests: ReleaseRequest[], status: LiveStatus): Attempt | null {
  const { live, suspects } = state;
  const { inOrder, undone, tip } = status;
  const isWanted = (commit: string): boolean =>
    suspects.length > 0 || commit === live || commit === tip || requests.some((request) => request.commit === commit);
  const commit = inOrder.findLast(isWanted);
  const last = requests.at(-1);
  if (!commit || !last) return null;
  const deployment = { project: last.project, log: last.log, commit, previous: live };
  const brings = inOrder.slice(0, inOrder.indexOf(commit) + 1);
  return { deployment, requests, brings, undone: commit === inOrder.at(-1) ? undone : [], failure: null };
}

/** The cards that an attempt puts live: those that asked for it, and the parked ones that it contains. */
export function cardsIn({ failed }: Releases, { requests, brings = [] }: Attempt): ReleaseRequest[] {
  return [...without(failed, requests).filter(({ commit }) => brings.includes(commit)), ...requests];
}

export function begun(state: Releases, attempt: Attempt): Releases {
  const unfinished = [...new Set([...state.unfinished, attempt.deployment.commit])].slice(-FAILURES_KEPT);
  return { ...state, attempt, unfinished };
}

export function deployed(state: Releases, attempt: Attempt, failure: DeployFailure | null): Releases {
  if (!failure) return { ...state, attempt: null, live: attempt.deployment.commit, unfinished: [], suspects: [] };
  const blamed = cardsIn(state, attempt).filter(({ commit }) => !attempt.undone?.includes(commit));
  const suspects = failure.ran ? blamed.map(({ key, commit }) => ({ key, commit })) : state.suspects;
  return { ...state, suspects, attempt: { ...attempt, failure: failure.text } };
}

/** A file before a change, after it, and now. Null where there is none. */
export type Versions = [before: string | null, after: string | null, now: string | null];

/** Whether nothing is left of a change to a text: the lines that it added are gone, or else those it removed are back. */
export function isTakenBack(versions: Versions): boolean {
  // The file may have been moved, with the change in it.
  if (versions[0] !== null && versions[2] === null) return false;
  const [before, after, now] = versions.map(linesIn) as [Lines, Lines, Lines];
  const count = (lines: Lines, line: string): number => lines.get(line) ?? 0;
  const added = [...after.keys()].filter((line) => count(after, line) > count(before, line));
  if (added.length > 0) return added.every((line) => count(now, line) <= count(before, line));
  const removed = [...before.keys()].filter((line) => count(before, line) > count(after, line));
  return removed.length > 0 && removed.every((line) => count(now, line) >= count(before, line));
}

type Lines = Map<string, number>;

/** How often each line is there. A formatter's spaces and quotes make no other line. */
function linesIn(text: string | null): Lines {
  const lines: Lines = new Map();
  for (const line of (text ?? '').replace(/[^\S\n]|["']/g, '').split('\n')) {
    if (line) lines.set(line, (lines.get(line) ?? 0) + 1);
  }
  return lines;
}
