import { ApplicationFailure, condition, sleep } from '@temporalio/workflow';
import type { HostActivities } from '../activities/types.ts';
import { backoff, type Policy } from '../domain/policy.ts';
import {
  type Attempt,
  attemptFor,
  begun,
  cardsIn,
  deployed,
  earlierFailure,
  holdOn,
  NO_RELEASES,
  queryFor,
  type ReleaseRequest,
  type Releases,
  wentLive,
  wentWrong,
  withRequest,
} from '../domain/release.ts';
import { paragraphs } from '../domain/text/markdown.ts';
import { releaseText } from '../domain/text/release.ts';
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

async function run({ state: carried, policy, host }: Carried): Promise<void> {
  let state = { ...NO_RELEASES, ...carried };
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

  async function answer(requests: ReleaseRequest[], failure: string | null, undone: string[] = []): Promise<void> {
    state = failure ? wentWrong(state, requests, failure) : wentLive(state, requests);
    await Promise.all(
      requests.map((request) =>
        inform(request, { kind: 'released', failure, undone: undone.includes(request.commit) }),
      ),
    );
  }

  async function deploy(activities: HostActivities, attempt: Attempt, interrupted: boolean): Promise<void> {
    state = begun(state, attempt);
    const failure = await activities.deploy({ ...attempt.deployment, interrupted });
    if (failure === undefined) throw ApplicationFailure.retryable('No host gave the result of the release.');
    state = deployed(state, attempt, failure);
    if (!failure) await answer(cardsIn(state, attempt), null, attempt.undone);
  }

  async function rollBack(activities: HostActivities, attempt: Attempt): Promise<void> {
    state = { ...state, attempt: { ...attempt, rollbackBegun: true } };
    const result = await activities.rollBack({ ...attempt.deployment, interrupted: Boolean(attempt.rollbackBegun) });
    state = { ...state, attempt: null };
    await answer(attempt.requests, paragraphs(attempt.failure, result, releaseText.waysOn(state.suspects)));
  }

  /** What was cut short is finished first, even while the project is paused. */
  async function round(activities: HostActivities, first: ReleaseRequest): Promise<void> {
    if (state.attempt?.failure) return rollBack(activities, state.attempt);
    if (state.attempt) return deploy(activities, state.attempt, true);

    const { waiting, failed } = state;
    resumed = false;
    const status = await activities.liveStatus(queryFor(state, first));
    if (!status) return condition(() => resumed);
    if (status.turnedOff) {
      const cards = [...waiting, ...failed];
      state = { ...wentLive(state, cards), suspects: [] };
      await Promise.all(cards.map((card) => inform(card, { kind: 'released', failure: null, turnedOff: true })));
      return;
    }
    state = { ...state, live: status.live ?? state.live };
    const isLive = ({ commit }: ReleaseRequest): boolean => status.contained.includes(commit);
    await answer([...waiting, ...failed].filter(isLive), null);

    const requests: ReleaseRequest[] = [];
    for (const request of waiting.filter((open) => !isLive(open))) {
      const failure = earlierFailure(state, request);
      if (failure) await answer([request], failure);
      else requests.push(request);
    }
    const hold = holdOn(state, requests, status);
    if (hold) return answer(requests, hold);
    const attempt = attemptFor(state, requests, status);
    if (attempt) await deploy(activities, attempt, false);
  }

  while (!historyIsLong()) {
    await condition(() => state.waiting.length > 0);
    const [first] = state.waiting;
    if (!first || !policy) continue;
    try {
      // What a host has begun it finishes for as long as it answers, even while it is drained.
      if (!host || !state.attempt || faults > 0) host = await anyHost({ project: first.project, policy }, host);
      await round(onHost(host, policy, 'Releasing.'), first);
      faults = 0;
    } catch (error) {
      const { kind, message } = faultOf(error);
      if (kind === 'interrupted' && state.attempt)
        state = { ...state, attempt: { ...state.attempt, commandEndsBy: Date.now() + policy.timeouts.gate } };
      const awaitsHost =
        kind === 'interrupted' || (kind === 'hostLost' && Date.now() < (state.attempt?.commandEndsBy ?? 0));
      faults = awaitsHost ? 0 : faults + 1;
      if (kind === 'permanent' || faults >= policy.retry.attempts) {
        faults = 0;
        // Left standing, a rollback could run days later, over whatever a person has put live by then.
        const { attempt } = state;
        state = { ...state, attempt: null };
        const text = releaseText.givenUp(message, attempt);
        await answer(state.waiting, paragraphs(attempt?.failure, text, releaseText.waysOn(state.suspects)));
      } else await sleep(backoff(policy, faults));
    }
  }
  await goOnAsNew();
}
