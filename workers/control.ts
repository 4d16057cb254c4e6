import { createControlActivities } from '../activities/tracker/activities.ts';
import type { ControlledProject } from '../activities/tracker/control.ts';
import type { ControlActivities, UpkeepActivities } from '../activities/types.ts';
import { createUpkeepActivities } from '../activities/upkeep/activities.ts';
import { listRefs } from '../adapters/local/git/remote.ts';
import { gitIn } from '../adapters/local/git/run.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { ids } from '../workflows/messages.ts';
import { accountFor } from './agent-registry.ts';
import { baseBranchOf, defaultBranch } from './base-branch.ts';
import { sharedQueueName } from './merge-queues.ts';
import { lookUp, type Project, type Wiring } from './projects.ts';
import { noteNames, refuseRenames } from './renames.ts';
import { ensureSchedules } from './schedules.ts';
import type { Upgrade } from './temporal/upgrade.ts';
import { type Reconfigurable, Replaceable, type Running, startWorker, workflowBundle } from './worker.ts';

/** A reply to a card beyond these takes twice as long, since the card is replayed first. */
const CACHED_WORKFLOWS = 2500;

/** Runs the workflows, the poll, and the writes to tracker and chat. It keeps nothing, so any number may run. */
export async function startControl(
  wiring: Wiring,
  gateway: TemporalGateway,
  upgrade: Upgrade,
): Promise<Running & Reconfigurable> {
  const steps = new Replaceable({ activities: await activitiesFor(wiring, gateway) });
  // First, so that a merge queue knows of every queue that it replaces before it lands anything.
  await configure(wiring, gateway);
  const worker = await startWorker(wiring, {
    taskQueue: gateway.factory,
    workflowBundle: await workflowBundle(wiring),
    activities: { ...steps.activities, ...upgrade.activities },
    sinks: upgrade.sinks,
    maxCachedWorkflows: CACHED_WORKFLOWS,
    // One thread runs them all. After a restart each is replayed first, and a task that waits here for ten seconds times out.
    maxConcurrentWorkflowTaskExecutions: 10,
    // The workflows of a killed worker wait this long before another may take them.
    stickyQueueScheduleToStartTimeout: '2s',
  });
  upgrade.superseded.then(worker.stop);

  async function prepare(next: Wiring): Promise<() => Promise<void>> {
    await refuseRenames(next, gateway);
    const activities = await activitiesFor(next, gateway);
    return async () => {
      steps.replace({ activities });
      await configure(next, gateway);
    };
  }
  return { ...worker, prepare };
}

async function activitiesFor(wiring: Wiring, gateway: TemporalGateway): Promise<ControlActivities & UpkeepActivities> {
  const { projects, artifacts, mask } = wiring;
  const opened = await Promise.all(
    projects.map(async (project) => [project.name, await controlled(wiring, project)] as const),
  );
  const control = {
    projects: projects.map(({ name }) => name),
    project: lookUp(new Map(opened)),
    artifacts,
    gateway,
    mask,
  };
  const pauseRoutine = (project: string, name: string, why: string): Promise<void> =>
    gateway.client.schedule.getHandle(ids.routine(gateway.factory, project, name)).pause(why);
  return { ...createControlActivities(control), ...createUpkeepActivities({ ...control, pauseRoutine }) };
}

async function configure(wiring: Wiring, gateway: TemporalGateway): Promise<void> {
  const branches = wiring.projects.map(({ options }) => options);
  const configured = wiring.projects.map(async (project) => {
    const landing = await sharedQueueName(project.options, branches, () => defaultBranch(wiring.config, project));
    await gateway.configure(project.name, { ...project.policy, landing });
  });
  await Promise.all(configured);
  // A control worker needs no disk, so it runs where it cannot write too.
  await noteNames(wiring).catch(() => {});
  await ensureSchedules(wiring, gateway);
}

async function controlled(wiring: Wiring, project: Project): Promise<ControlledProject> {
  return {
    ...project.options,
    policy: project.policy,
    tracker: await project.tracker(),
    codeHost: await project.codeHost(),
    chat: await project.chat(),
    accountFor: (role, name) => accountFor(project.options, role, name),
    baseBranch: () => baseBranchOf(wiring.config, project),
    listRefs: async (folders) => listRefs(gitIn(wiring.config.env), await (await project.codeHost()).remote(), folders),
    standsOnBase: project.standsOnBase,
  };
}
