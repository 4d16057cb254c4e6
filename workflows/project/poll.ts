import { CancellationScope, condition, getExternalWorkflowHandle, setHandler } from '@temporalio/workflow';
import { backoff } from '../../domain/policy.ts';
import { factory, historyIsLong, onWatch } from '../calls.ts';
import { ids, toProject, toRelease } from '../messages.ts';
import { on } from '../resumable.ts';
import type { Project } from './state.ts';

/** A poll that is resting hears within a second that it is to end. */
const HANDOVER = 3000;

export interface Poll {
  /** Ends once the history is long. */
  run(): Promise<void>;
  /** Starts a new pass at once, which also gives every card the project's settings, and wakes a paused release. */
  now(): void;
}

/** The project's one poll of its tracker and code host. */
export function pollFor(state: Project): Poll {
  let pollNow = false;
  let workerStarted = false;
  // An earlier run may have ended before it told of a resume.
  let wasPaused = true;
  function now(): void {
    pollNow = true;
    const paused = state.settings.paused !== 'no';
    const release = getExternalWorkflowHandle(ids.release(factory(), state.name));
    if (wasPaused && !paused) release.signal(toRelease.resumed).catch(() => {});
    wasPaused = paused;
  }
  on(toProject.poll, now);
  on(toProject.workerStarted, () => {
    workerStarted = true;
    now();
  });
  setHandler(toProject.cursor, () => state.cursor);

  /** False when it failed. */
  async function shift(): Promise<boolean> {
    const { name, settings, cursor } = state;
    const scope = new CancellationScope();
    let ending: 'done' | 'failed' | undefined;
    pollNow = workerStarted = false;
    scope
      .run(() => onWatch(settings.policy).watch({ project: name, settings, cursor }))
      .then(
        (read) => {
          if (state.cursor === cursor) state.cursor = read;
          ending = 'done';
        },
        () => {
          ending = 'failed';
        },
      );
    await condition(() => Boolean(ending) || pollNow || historyIsLong());
    scope.cancel();
    await condition(() => Boolean(ending) || workerStarted);
    // The worker that has started may be the one that was killed with this poll, and Temporal is slow to notice.
    if (!ending) await condition(() => Boolean(ending), HANDOVER);
    return ending !== 'failed';
  }

  async function run(): Promise<void> {
    now();
    for (let faults = 0; !historyIsLong(); ) {
      faults = (await shift()) ? 0 : faults + 1;
      // One fault is a lost worker. More are a project that has left the configuration.
      if (faults > 1) await condition(() => pollNow, backoff(state.settings.policy, faults - 1));
    }
  }
  return { run, now };
}
