import { createControlActivities } from '../activities/tracker/activities.ts';
import type { ControlledProject } from '../activities/tracker/control.ts';
import type { ControlActivities, DigestActivities, UpkeepActivities } from '../activities/types.ts';
import { findBase } from '../adapters/local/git/remote.ts';
import { gitIn } from '../adapters/local/git/run.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { digestActivities, scheduleDigests } from './digest.ts';
import { lookUp, type Project, type Wiring } from './projects.ts';
import { Replaceable } from './replaceable.ts';
import type { Upgrade } from './temporal/upgrade.ts';
import { scheduleUpkeep, upkeepActivities } from './upkeep.ts';
import { type Reconfigurable, type Running, startWorker, workflowBundle } from './worker.ts';

/** Waiting cards beyond these hold no memory here, and are replayed when a message comes. */
const CACHED_WORKFLOWS = 200;

/** Runs the workflows, the poll, and the writes to tracker and chat. It keeps nothing, so any number may run. */
export async function startControl(
  wiring: Wiring,
  gateway: TemporalGateway,
  upgrade: Upgrade,
): Promise<Running & Reconfigurable> {
  const steps = new Replaceable({ activities: await activitiesFor(wiring, gateway) });
  const worker = await startWorker(wiring, {
    taskQueue: gateway.factory,
    workflowBundle: await workflowBundle(wiring),
    activities: { ...steps.activities, ...upgrade.activities },
    sinks: upgrade.sinks,
    maxCachedWorkflows: CACHED_WORKFLOWS,
    // The workflows of a killed worker wait this long before another may take them.
    stickyQueueScheduleToStartTimeout: '2s',
  });
  upgrade.superseded.then(worker.stop);
  try {
    await configure(wiring, gateway);
  } catch (error) {
    await worker.stop();
    throw error;
  }

  async function prepare(next: Wiring): Promise<() => Promise<void>> {
    const activities = await activitiesFor(next, gateway);
    return async () => {
      steps.replace({ activities });
      await configure(next, gateway);
      // A poll that is under way still has the old tracker.
      await Promise.all(next.projects.map(({ name }) => gateway.poll(name)));
    };
  }
  return { ...worker, prepare };
}

async function activitiesFor(
  wiring: Wiring,
  gateway: TemporalGateway,
): Promise<ControlActivities & DigestActivities & UpkeepActivities> {
  const { projects, artifacts, mask } = wiring;
  const controlled = await Promise.all(
    projects.map(async (project) => [project.name, await control(wiring, project)] as const),
  );
  return {
    ...createControlActivities({ project: lookUp(new Map(controlled)), artifacts, gateway, mask }),
    ...digestActivities(wiring, gateway),
    ...upkeepActivities(wiring, gateway),
  };
}

async function configure(wiring: Wiring, gateway: TemporalGateway): Promise<void> {
  for (const { name, policy } of wiring.projects) await gateway.configure(name, policy);
  await Promise.all([scheduleDigests(wiring, gateway.client, gateway.factory), scheduleUpkeep(wiring, gateway)]);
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
