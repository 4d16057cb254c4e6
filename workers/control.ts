import { createControlActivities } from '../activities/control/activities.ts';
import type { ControlledProject } from '../activities/control/control.ts';
import { findBase } from '../adapters/git/remote.ts';
import { gitIn } from '../adapters/git/run.ts';
import type { TemporalSwitchboard } from '../workflows/switchboard.ts';
import { digestActivities, scheduleDigests } from './digest.ts';
import { lookUp, type Project, type Wiring } from './projects.ts';
import type { Upgrade } from './temporal/upgrade.ts';
import { scheduleUpkeep, upkeepActivities } from './upkeep.ts';
import { type Running, startWorker, workflowBundle } from './worker.ts';

/** Waiting cards beyond these hold no memory here, and are replayed when a message comes. */
const CACHED_WORKFLOWS = 200;

/** Runs the workflows, the poll, and the writes to tracker and chat. It keeps nothing, so any number may run. */
export async function startControl(
  wiring: Wiring,
  switchboard: TemporalSwitchboard,
  upgrade: Upgrade,
): Promise<Running> {
  const { projects, artifacts, mask } = wiring;
  const controlled = await Promise.all(
    projects.map(async (project) => [project.name, await control(wiring, project)] as const),
  );
  const worker = await startWorker(wiring, {
    taskQueue: switchboard.factory,
    workflowBundle: await workflowBundle(wiring),
    activities: {
      ...createControlActivities({ project: lookUp(new Map(controlled)), artifacts, switchboard, mask }),
      ...digestActivities(wiring, switchboard),
      ...upkeepActivities(wiring, switchboard),
      ...upgrade.activities,
    },
    sinks: upgrade.sinks,
    maxCachedWorkflows: CACHED_WORKFLOWS,
    // The workflows of a killed worker wait this long before another may take them.
    stickyQueueScheduleToStartTimeout: '2s',
  });
  upgrade.superseded.then(worker.stop);
  try {
    for (const { name, policy } of projects) await switchboard.configure(name, policy);
    await Promise.all([
      scheduleDigests(wiring, switchboard.client, switchboard.factory),
      scheduleUpkeep(wiring, switchboard),
    ]);
  } catch (error) {
    await worker.stop();
    throw error;
  }
  return worker;
}

async function control({ config }: Wiring, project: Project): Promise<ControlledProject> {
  const codeHost = await project.codeHost();
  let { base } = project.options;
  return {
    tracker: await project.tracker(),
    codeHost,
    chat: await project.chat(),
    baseBranch: async () => (base ??= (await findBase(gitIn(config.env), await codeHost.remote())).branch),
  };
}
