import { condition, sleep } from '@temporalio/workflow';
import type { HostActivities } from '../activities/types.ts';
import { backoff, type Policy } from '../domain/policy.ts';
import {
  deploymentFor,
  earlierFailure,
  NO_RELEASES,
  type ReleaseRequest,
  type Releases,
  wentLive,
  wentWrong,
  withRequest,
} from '../domain/release.ts';
import { paragraphs } from '../domain/text/markdown.ts';
import { anyHost, faultOf, historyIsLong, inform, onHost } from './calls.ts';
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
  let resumed = false;
  on(toRelease.resumed, () => {
    resumed = true;
  });
  on(toRelease.request, (request, latest) => {
    state = withRequest(state, request);
    policy = latest;
  });
  keep((): Carried => ({ state, policy, host }));

  async function answer(requests: ReleaseRequest[], failure: string | null): Promise<void> {
    state = failure ? wentWrong(state, requests, failure) : wentLive(state, requests);
    await Promise.all(requests.map((request) => inform(request, { kind: 'released', failure })));
  }

  /** Whatever was cut short, the first thing is to look at what is live. */
  async function round(activities: HostActivities, first: ReleaseRequest): Promise<void> {
    const { attempt, live } = state;
    if (attempt?.failure) {
      const rolledBack = await activities.rollBack(attempt.deployment);
      state = { ...state, attempt: null };
      return answer(attempt.requests, paragraphs(attempt.failure, rolledBack));
    }

    const { waiting, failed } = state;
    const commits = [...new Set([...waiting, ...failed].map(({ commit }) => commit).concat(live ?? []))];
    resumed = false;
    const status = await activities.liveStatus({
      project: first.project,
      log: first.log,
      commits,
      awaiting: attempt?.deployment.commit ?? null,
    });
    if (!status) return condition(() => resumed);
    state = { ...state, live: status.live ?? live, attempt: null };
    const isLive = ({ commit }: ReleaseRequest): boolean => status.contained.includes(commit);
    await answer([...waiting, ...failed].filter(isLive), null);

    const requests: ReleaseRequest[] = [];
    for (const request of waiting.filter((open) => !isLive(open))) {
      const failure = earlierFailure(state, request);
      if (failure) await answer([request], failure);
      else requests.push(request);
    }
    const deployment = deploymentFor(state, requests, status);
    if (!deployment) return;

    state = { ...state, attempt: { deployment, requests, failure: null } };
    const failure = await activities.deploy(deployment);
    state = failure
      ? { ...state, attempt: { deployment, requests, failure } }
      : { ...state, attempt: null, live: deployment.commit };
    const contained = status.inOrder.slice(0, status.inOrder.indexOf(deployment.commit) + 1);
    if (!failure) await answer([...requests, ...state.failed.filter(({ commit }) => contained.includes(commit))], null);
  }

  while (!historyIsLong()) {
    await condition(() => state.waiting.length > 0);
    const [first] = state.waiting;
    if (!first || !policy) continue;
    try {
      host = await anyHost({ project: first.project, policy }, host);
      await round(onHost(host, policy, 'Releasing.'), first);
      faults = 0;
    } catch (error) {
      const { kind, message } = faultOf(error);
      faults++;
      if (kind === 'permanent' || faults >= policy.retry.attempts) {
        faults = 0;
        // Left standing, a rollback could run days later, over whatever a person has put live by then.
        const { attempt } = state;
        state = { ...state, attempt: null };
        const unsure = attempt && 'Nothing was rolled back. Check what is live.';
        await answer(state.waiting, paragraphs(attempt?.failure, `The release could not continue: ${message}`, unsure));
      } else await sleep(backoff(policy, faults));
    }
  }
  await goOnAsNew();
}
