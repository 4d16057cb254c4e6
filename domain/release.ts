// What a project has released, and which cards wait for that.
import type { CardId } from './work-item/names.ts';

const FAILURES_KEPT = 200;

/** A landed card's request to be live. */
export interface ReleaseRequest extends CardId {
  commit: string;
  /** A person asked, so a commit that has failed is tried again. */
  again: boolean;
  log: string;
}

export interface StatusQuery {
  project: string;
  log: string;
  commits: string[];
  /** A release that was cut short, and may yet turn out well. It is given time to. */
  awaiting: string | null;
}

export interface LiveStatus {
  /** What a passing health check reports. */
  live: string | null;
  /** The query's commits that it contains. */
  contained: string[];
  /** The query's commits, the oldest first. */
  inOrder: string[];
}

/** Putting `commit` live in place of `previous`, or the way back from that. */
export interface Deployment {
  project: string;
  log: string;
  commit: string;
  previous: string | null;
}

export interface Releases {
  waiting: ReleaseRequest[];
  /** Cards that are parked on a failure. Any later release that contains them lets them go. */
  failed: (ReleaseRequest & { text: string })[];
  /** The last commit that was seen live and well. */
  live: string | null;
  /** The release under way. With a `failure`, it is being rolled back. */
  attempt: { deployment: Deployment; requests: ReleaseRequest[]; failure: string | null } | null;
}

export const NO_RELEASES: Releases = { waiting: [], failed: [], live: null, attempt: null };

const without = <T extends ReleaseRequest>(requests: T[], gone: ReleaseRequest[]): T[] =>
  requests.filter((request) => !gone.some(({ key }) => key === request.key));

export const withRequest = (state: Releases, request: ReleaseRequest): Releases => ({
  ...state,
  waiting: [...without(state.waiting, [request]), request],
});

export function wentLive(state: Releases, requests: ReleaseRequest[]): Releases {
  return { ...state, waiting: without(state.waiting, requests), failed: without(state.failed, requests) };
}

export function wentWrong(state: Releases, requests: ReleaseRequest[], text: string): Releases {
  const failed = [...without(state.failed, requests), ...requests.map((request) => ({ ...request, text }))];
  return { ...state, waiting: without(state.waiting, requests), failed: failed.slice(-FAILURES_KEPT) };
}

/** Why a request is refused without a try: its commit has failed, and nobody has asked for it again. */
export const earlierFailure = ({ failed }: Releases, { commit, again }: ReleaseRequest): string | undefined =>
  again ? undefined : failed.find((known) => known.commit === commit)?.text;

/** One release serves all who wait. It is never older than what was last live. */
export function deploymentFor(
  { live }: Releases,
  requests: ReleaseRequest[],
  { inOrder }: LiveStatus,
): Deployment | null {
  const commit = inOrder.findLast((known) => known === live || requests.some((request) => request.commit === known));
  const last = requests.at(-1);
  return commit && last ? { project: last.project, log: last.log, commit, previous: live } : null;
}
