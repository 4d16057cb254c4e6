import { randomUUID } from 'node:crypto';
import {
  encodeScheduleOverlapPolicy,
  type ScheduleHandle,
  ScheduleNotFoundError,
  WorkflowExecutionAlreadyStartedError,
} from '@temporalio/client';
import { v5 as uuidFrom } from 'uuid';
import { nameOf } from '../domain/access/identity.ts';
import { NotFoundError, PermanentError, UsageError } from '../domain/faults.ts';
import type { Rehearsed, RoutineView } from '../domain/schemas/upkeep-view.ts';
import { durationText } from '../domain/text/markdown.ts';
import { DAY } from '../domain/time.ts';
import { readEvents } from '../domain/upkeep/events.ts';
import { fireOf } from '../domain/upkeep/fire.ts';
import { rehearse } from '../domain/upkeep/reactions.ts';
import { readInputs } from '../domain/upkeep/routine-inputs.ts';
import { upkeepStateOf } from '../domain/upkeep/state.ts';
import { fill } from '../domain/upkeep/template.ts';
import { ids } from '../workflows/messages.ts';
import type { JidokaClient } from './client.ts';

export const ROUTINE_ACTIONS = ['pause', 'resume', 'run'] as const;

const scheduleOf = ({ gateway }: JidokaClient, project: string, name: string): ScheduleHandle =>
  gateway.client.schedule.getHandle(ids.routine(gateway.factory, project, name));

async function viewOf(client: JidokaClient, project: string, name: string): Promise<RoutineView> {
  const [{ last, card, cards = card ? [card] : [] }, schedule] = await Promise.all([
    upkeepStateOf(client.artifacts, project).routine(name).read(),
    scheduleOf(client, project, name)
      .describe()
      .catch((error) => (error instanceof ScheduleNotFoundError ? null : Promise.reject(error))),
  ]);
  const paused = schedule?.state.paused ? (schedule.state.note ?? 'It is paused.') : null;
  const nextAt = paused ? null : (schedule?.info.nextActionTimes[0]?.getTime() ?? null);
  const { cron, every, timeZone, on, inputs = {} } = client.project(project).options.routines[name] ?? {};
  const when = cron ? `${cron} (${timeZone})` : every ? `every ${durationText(every)}` : 'by hand';
  return {
    project,
    name,
    schedule: on ? `on ${on.event}${on.enabled ? '' : ' (not enabled)'}` : when,
    reacts: Boolean(on),
    inputs,
    paused,
    last,
    card,
    cards,
    nextAt,
  };
}

export async function listRoutines(client: JidokaClient, project?: string): Promise<RoutineView[]> {
  const views = client
    .chosen(project)
    .flatMap(({ name, options }) => Object.keys(options.routines).map((routine) => viewOf(client, name, routine)));
  return Promise.all(views);
}

export interface WantedRun {
  name: string;
  project?: string;
  inputs?: Record<string, unknown>;
  /** Sending the same id again files nothing more. */
  id?: string;
}

async function run(
  client: JidokaClient,
  project: string,
  { name, inputs = {}, id = randomUUID() }: WantedRun,
): Promise<void> {
  const { options, policy } = client.project(project);
  const routine = options.routines[name];
  const values = readInputs(name, routine?.inputs ?? {}, inputs);
  if (await client.gateway.isPaused(project))
    throw new PermanentError(`${project} is paused, so its routines do not run. Run \`jidoka resume\` first.`);
  const schedule = scheduleOf(client, project, name);
  const { client: temporal, factory } = client.gateway;
  const { info } = await schedule.describe();
  if (!routine?.inputs) {
    // Temporal takes a request of one id once. The SDK's `trigger` makes up a new id each time.
    await temporal.workflowService.patchSchedule({
      namespace: temporal.options.namespace,
      identity: temporal.options.identity,
      scheduleId: schedule.scheduleId,
      requestId: uuidFrom(id, uuidFrom.URL),
      patch: { triggerImmediately: { overlapPolicy: encodeScheduleOverlapPolicy('SKIP') } },
    });
    return;
  }

  // A schedule's trigger carries nothing, so this run is started beside it.
  const busy = new PermanentError(`${name} is running. Try again in a moment.`);
  if (info.runningActions.length > 0) throw busy;
  const { account } = client.sender;
  const fire = {
    ...fireOf({ project, policy }, name, routine, values),
    byHand: { id, requesters: account ? [account] : [] },
  };
  await temporal.workflow
    .start('routine', { workflowId: `${schedule.scheduleId}/by-hand`, taskQueue: factory, args: [fire] })
    .catch((error) => Promise.reject(error instanceof WorkflowExecutionAlreadyStartedError ? busy : error));
}

function ownerOf(client: JidokaClient, { name, project }: WantedRun): string {
  const owners = client.chosen(project).filter(({ options }) => Object.hasOwn(options.routines, name));
  if (owners.length === 0) throw new NotFoundError(`There is no routine ${name}. \`jidoka routines\` lists them.`);
  return client.project(owners.length === 1 ? owners[0]?.name : project).name;
}

export async function controlRoutine(
  client: JidokaClient,
  wanted: WantedRun,
  action: (typeof ROUTINE_ACTIONS)[number],
): Promise<RoutineView> {
  const { name } = wanted;
  if (action !== 'run' && wanted.inputs) throw new UsageError('Only `run` takes inputs.');
  const owner = ownerOf(client, wanted);
  client.require('operate', owner);
  const schedule = scheduleOf(client, owner, name);
  const act = {
    pause: () => schedule.pause(`Paused by ${nameOf(client.sender)}.`),
    resume: () => schedule.unpause(),
    run: () => run(client, owner, wanted),
  };
  await act[action]().catch((error) => {
    throw error instanceof ScheduleNotFoundError
      ? new PermanentError(`${name} has no schedule yet. Restart \`jidoka up\`.`)
      : error;
  });
  return viewOf(client, owner, name);
}

/** What a routine would have filed for past events. It runs no `when`, and changes nothing. */
export async function tryRoutine(client: JidokaClient, wanted: WantedRun, days: number): Promise<Rehearsed[]> {
  const project = ownerOf(client, wanted);
  const routine = client.project(project).options.routines[wanted.name];
  if (!routine?.on) throw new UsageError(`${wanted.name} has no \`on\`, so there are no events to try it on.`);
  const events = await readEvents(client.artifacts, project, wanted.name, routine.on.event);
  return rehearse(routine.on, events, Date.now() - days * DAY).map(({ event, stopped }) => {
    const { at, key } = event;
    return { at, key, ...fill(routine, { at, output: '…', event }), stopped };
  });
}
