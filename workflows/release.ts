import { condition, sleep } from '@temporalio/workflow';
import type { HostActivities } from '../activities/types.ts';
import { backoff, type Policy } from '../domain/policy.ts';
import {
  earlierFailure,
  moveFor,
  NO_RELEASES,
  type Releases,
  type Wish,
  wentLive,
  wentWrong,
  wished,
} from '../domain/release.ts';
import { paragraphs } from '../domain/text/markdown.ts';
import { anyHost, faultOf, historyIsLong, inform, onControl, onHost } from './calls.ts';
import { toRelease } from './messages.ts';
import { goOnAsNew, keep, on, resumable } from './resumable.ts';

interface Carried {
  state: Releases;
  policy: Policy | null;
  /** Where the last release ran, and so where the next should. */
  host: string | null;
}

/** A project's releases: one at a time, and only forwards. */
export const release = resumable((): Carried => ({ state: NO_RELEASES, policy: null, host: null }), run);

async function run({ state, policy, host }: Carried): Promise<void> {
  let faults = 0;
  on(toRelease.wish, (wish, latest) => {
    state = wished(state, wish);
    policy = latest;
  });
  keep((): Carried => ({ state, policy, host }));

  async function answer(wishes: Wish[], failure: string | null): Promise<void> {
    state = failure ? wentWrong(state, wishes, failure) : wentLive(state, wishes);
    await Promise.all(wishes.map((wish) => inform(wish, { kind: 'released', failure })));
  }

  /** Whatever was cut short, the first thing is to look at what is live. */
  async function round(activities: HostActivities, first: Wish, policy: Policy): Promise<void> {
    const { attempt, live } = state;
    if (attempt?.failure) {
      const rolledBack = await activities.rollBack(attempt.move);
      state = { ...state, attempt: null };
      return answer(attempt.wishes, paragraphs(attempt.failure, rolledBack));
    }

    const { waiting, failed } = state;
    const commits = [...new Set([...waiting, ...failed].map(({ commit }) => commit).concat(live ?? []))];
    const survey = await activities.survey({
      project: first.project,
      log: first.log,
      commits,
      awaiting: attempt?.move.commit ?? null,
    });
    if (!survey) return waitOutPause(first.project, policy);
    state = { ...state, live: survey.live ?? live, attempt: null };
    const isLive = ({ commit }: Wish): boolean => survey.contained.includes(commit);
    await answer([...waiting, ...failed].filter(isLive), null);

    const wishes: Wish[] = [];
    for (const wish of waiting.filter((open) => !isLive(open))) {
      const failure = earlierFailure(state, wish);
      if (failure) await answer([wish], failure);
      else wishes.push(wish);
    }
    const move = moveFor(state, wishes, survey);
    if (!move) return;

    state = { ...state, attempt: { move, wishes, failure: null } };
    const failure = await activities.deploy(move);
    state = failure ? { ...state, attempt: { move, wishes, failure } } : { ...state, attempt: null, live: move.commit };
    const contained = survey.inOrder.slice(0, survey.inOrder.indexOf(move.commit) + 1);
    if (!failure) await answer([...wishes, ...state.failed.filter(({ commit }) => contained.includes(commit))], null);
  }

  while (!historyIsLong()) {
    await condition(() => state.waiting.length > 0);
    const [first] = state.waiting;
    if (!first || !policy) continue;
    try {
      host = await anyHost({ project: first.project, policy }, host);
      await round(onHost(host, policy, 'Releasing.'), first, policy);
      faults = 0;
    } catch (error) {
      const { kind, message } = faultOf(error);
      faults++;
      if (kind === 'permanent' || faults >= policy.retry.attempts) {
        faults = 0;
        // Left standing, a rollback could run days later, over whatever a person has put live by then.
        const { attempt } = state;
        state = { ...state, attempt: null };
        const unsure = attempt && 'Nothing was rolled back. Look at what is live.';
        await answer(state.waiting, paragraphs(attempt?.failure, `The release could not go on: ${message}`, unsure));
      } else await sleep(backoff(policy, faults));
    }
  }
  await goOnAsNew();
}

/** Workers are often stopped during a pause, so that is no fault of the release. */
async function waitOutPause(project: string, policy: Policy): Promise<void> {
  for (;;) {
    try {
      return await onControl(policy, 'Waiting out a pause.').awaitResume(project);
    } catch {
      await sleep(policy.retry.backoff);
    }
  }
}
