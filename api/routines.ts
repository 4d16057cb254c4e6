import { type ScheduleHandle, ScheduleNotFoundError } from '@temporalio/client';
import { NotFoundError, PermanentError } from '../domain/faults.ts';
import type { RoutineView } from '../domain/schemas/upkeep-view.ts';
import { upkeepStateOf } from '../domain/upkeep/state.ts';
import { ids } from '../workflows/messages.ts';
import type { JidokaClient } from './client.ts';

export const ROUTINE_ACTIONS = ['pause', 'resume', 'run'] as const;

const scheduleOf = ({ gateway }: JidokaClient, project: string, name: string): ScheduleHandle =>
  gateway.client.schedule.getHandle(ids.routine(gateway.factory, project, name));

async function viewOf(client: JidokaClient, project: string, name: string): Promise<RoutineView> {
  const [{ last, card }, schedule] = await Promise.all([
    upkeepStateOf(client.artifacts, project).routine(name).read(),
    scheduleOf(client, project, name)
      .describe()
      .catch((error) => (error instanceof ScheduleNotFoundError ? null : Promise.reject(error))),
  ]);
  const paused = schedule?.state.paused ? (schedule.state.note ?? 'It is paused.') : null;
  const nextAt = paused ? null : (schedule?.info.nextActionTimes[0]?.getTime() ?? null);
  return { project, name, paused, last, card, nextAt };
}

export function listRoutines(client: JidokaClient, project?: string): Promise<RoutineView[]> {
  const views = client
    .chosen(project)
    .flatMap(({ name, options }) => Object.keys(options.routines).map((routine) => viewOf(client, name, routine)));
  return Promise.all(views);
}

export async function controlRoutine(
  client: JidokaClient,
  { name, project }: { name: string; project?: string },
  action: (typeof ROUTINE_ACTIONS)[number],
  by: string,
): Promise<RoutineView> {
  const owners = client.chosen(project).filter(({ options }) => Object.hasOwn(options.routines, name));
  if (owners.length === 0) throw new NotFoundError(`There is no routine ${name}. \`jidoka routines\` lists them.`);
  const owner = client.project(owners.length === 1 ? owners[0]?.name : project).name;
  const schedule = scheduleOf(client, owner, name);
  const act = {
    pause: () => schedule.pause(`Paused by ${by}.`),
    resume: () => schedule.unpause(),
    run: () => schedule.trigger('SKIP'),
  };
  await act[action]().catch((error) => {
    throw error instanceof ScheduleNotFoundError
      ? new PermanentError(`${name} has no schedule yet. Restart \`jidoka up\`.`)
      : error;
  });
  return viewOf(client, owner, name);
}
