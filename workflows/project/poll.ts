import { CancellationScope, condition, setHandler } from '@temporalio/workflow';
import { historyIsLong, onControl } from '../calls.ts';
import { toProject } from '../messages.ts';
import { on } from '../resumable.ts';
import type { Project } from './state.ts';

export interface Poll {
  /** Ends once the history is long. */
  run(): Promise<void>;
  /** Starts a new pass at once, which also gives every card the project's settings. */
  now(): void;
}

/** The project's one poll of its tracker and code host. */
export function pollFor(state: Project): Poll {
  let pollNow = false;
  const now = (): void => {
    pollNow = true;
  };
  on(toProject.poll, now);
  setHandler(toProject.cursor, () => state.cursor);

  async function run(): Promise<void> {
    while (!historyIsLong()) {
      const { name, settings, cursor } = state;
      const scope = new CancellationScope();
      let over = false;
      pollNow = false;
      const watching = scope
        .run(() => onControl(settings.policy, 'Watching the tracker.').watch({ project: name, settings, cursor }))
        .finally(() => {
          over = true;
        });
      const [watched] = await Promise.allSettled([
        watching,
        condition(() => over || pollNow || historyIsLong()).then(() => scope.cancel()),
      ]);
      if (watched.status === 'fulfilled') state.cursor = watched.value;
      else await condition(() => pollNow, Math.min(settings.policy.poll, settings.policy.retry.backoff));
    }
  }
  return { run, now };
}
