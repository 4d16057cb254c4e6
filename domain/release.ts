// What a project has released, and which cards wait for that.
import type { CardId } from './work-item/names.ts';

const FAILURES_KEPT = 200;

/** A landed card's request to be live. */
export interface Wish extends CardId {
  commit: string;
  /** A person asked, so a commit that has failed is tried again. */
  again: boolean;
  log: string;
}

export interface SurveyOrder {
  project: string;
  log: string;
  commits: string[];
  /** A release that was cut short, and may yet turn out well. It is given time to. */
  awaiting: string | null;
}

export interface Survey {
  /** What a passing health check reports. */
  live: string | null;
  /** The order's commits that it contains. */
  contained: string[];
  /** The order's commits, the oldest first. */
  inOrder: string[];
}

/** Putting `commit` live in place of `previous`, or the way back from that. */
export interface Move {
  project: string;
  log: string;
  commit: string;
  previous: string | null;
}

export interface Releases {
  waiting: Wish[];
  /** Cards that are parked on a failure. Any later release that contains them lets them go. */
  failed: (Wish & { text: string })[];
  /** The last commit that was seen live and well. */
  live: string | null;
  /** The release under way. With a `failure`, it is being rolled back. */
  attempt: { move: Move; wishes: Wish[]; failure: string | null } | null;
}

export const NO_RELEASES: Releases = { waiting: [], failed: [], live: null, attempt: null };

const without = <T extends Wish>(wishes: T[], gone: Wish[]): T[] =>
  wishes.filter((wish) => !gone.some(({ key }) => key === wish.key));

export const wished = (state: Releases, wish: Wish): Releases => ({
  ...state,
  waiting: [...without(state.waiting, [wish]), wish],
});

export function wentLive(state: Releases, wishes: Wish[]): Releases {
  return { ...state, waiting: without(state.waiting, wishes), failed: without(state.failed, wishes) };
}

export function wentWrong(state: Releases, wishes: Wish[], text: string): Releases {
  const failed = [...without(state.failed, wishes), ...wishes.map((wish) => ({ ...wish, text }))];
  return { ...state, waiting: without(state.waiting, wishes), failed: failed.slice(-FAILURES_KEPT) };
}

/** Why a wish is refused without a try: its commit has failed, and nobody has asked for it again. */
export const earlierFailure = ({ failed }: Releases, { commit, again }: Wish): string | undefined =>
  again ? undefined : failed.find((known) => known.commit === commit)?.text;

/** One release serves all who wait. It is never older than what was last live. */
export function moveFor({ live }: Releases, wishes: Wish[], { inOrder }: Survey): Move | null {
  const commit = inOrder.findLast((known) => known === live || wishes.some((wish) => wish.commit === known));
  const last = wishes.at(-1);
  return commit && last ? { project: last.project, log: last.log, commit, previous: live } : null;
}
