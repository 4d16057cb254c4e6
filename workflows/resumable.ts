// No history is ever replayed by other code than that which wrote it. A run belongs to one build, and saves its state
// whenever that changes. Another build ends the run, and starts one of its own from the last checkpoint.
import type { UpdateDefinition } from '@temporalio/common';
import {
  ApplicationFailure,
  CancellationScope,
  type ConcludeActivationInput,
  condition,
  defaultPayloadConverter,
  getExternalWorkflowHandle,
  log,
  makeContinueAsNewFunc,
  patched,
  proxyLocalActivities,
  proxySinks,
  type SignalDefinition,
  type Sinks,
  setDefaultSignalHandler,
  setDefaultUpdateHandler,
  setHandler,
  upsertMemo,
  type WorkflowInboundCallsInterceptor,
  type WorkflowInterceptors,
  workflowInfo,
} from '@temporalio/workflow';
import { createDelta } from 'fossil-delta';
import { migrate } from '../domain/migrations/migrate.ts';
import { type Recorded, type Saved, type Signal, STATE_VERSION } from '../domain/migrations/versions.ts';
import { recordedFault } from './calls.ts';
import * as stored from './checkpoints.ts';
import { argumentsOf, enclose } from './envelope.ts';
import { refusingUnstartedTasks } from './unstarted-task.ts';

export interface UpgradeSinks extends Sinks {
  upgrade: { foreignRun(): void };
}

export interface UpgradeActivities {
  recover(run: stored.RunRef, results: Recorded[]): Promise<Saved>;
}

export type FirstRun = Omit<stored.JobState, 'input'> & { begunAt: number };

const NO_KEY = "It did not come with the factory's key.";

const { upgrade } = proxySinks<UpgradeSinks>();
// Local, so that the build which reads the old history is the one that goes on from it.
const { recover } = proxyLocalActivities<UpgradeActivities>({ startToCloseTimeout: '5 minutes' });

class RunState {
  handlers = new Map<string, (...args: unknown[]) => unknown>();
  queued: Signal[] = [];
  inherited: Recorded[] = [];
  unused: Recorded[] = [];
  readState: (() => unknown) | null = null;
  lastSaved = '';
  /** The last checkpoint that this worker wrote itself. The first after a replay is whole, and so relies on no other. */
  lastWritten = '';
}

/** All runs in a worker share one frozen copy of the modules, and each has its own `globalThis`. */
function own(): RunState {
  const globals = globalThis as { jidokaRun?: RunState };
  globals.jidokaRun ??= new RunState();
  return globals.jidokaRun;
}

/**
 * A workflow that any later build can take over. `body` sets its handlers with `on` and calls `keep`, both before its
 * first `await`. At every later `await`, starting again from the kept state has to be right.
 */
export function resumable<Start, State, Result>(
  initial: (start: Start) => State,
  body: (state: State) => Promise<Result>,
): (start: Start) => Promise<Result> {
  return async (input) => {
    claim(input);
    if (input === undefined && initial.length > 0) throw ApplicationFailure.nonRetryable(NO_KEY);
    setDefaultSignalHandler((name, ...args) => void own().queued.push({ name, args }));
    const { workflowId, workflowType: type } = workflowInfo();
    const carried = stored.isTakeover(input) ? await takeOver(input) : stored.isSaved(input) ? (input as Saved) : null;
    const saved = carried ?? { version: STATE_VERSION, type, state: initial(input) };
    const { state, results, signals, unsent } = migrate<State>(saved, workflowId);
    Object.assign(own(), { inherited: results, unused: [...results] });
    own().queued.unshift(...signals);
    for (const { to, name, args } of unsent) {
      const sending = CancellationScope.nonCancellable(() => getExternalWorkflowHandle(to).signal(name, ...args));
      sending.catch(() => {});
    }

    const scope = new CancellationScope();
    own().handlers.set(stored.CANCEL, () => scope.cancel());
    return scope.run(() => body(state));
  };
}

/** A workflow that runs once from start to end. Its calls have to depend only on its input and on earlier results. */
export function job<Input, Result>(
  body: (input: Input, first: FirstRun) => Promise<Result>,
): (input: Input) => Promise<Result> {
  function initial(input: Input): stored.JobState<Input> {
    const { runId, startTime } = workflowInfo();
    return { input, runId, startedAt: startTime.getTime(), begunAt: null };
  }
  return resumable(initial, (carried) => {
    const state = { ...carried, begunAt: carried.begunAt ?? Date.now() };
    keep(() => state);
    return body(state.input, state);
  });
}

/** `setHandler` for a signal or an update, which also gets those that an earlier run did not. */
export function on<Args extends unknown[]>(signal: SignalDefinition<Args>, handler: (...args: Args) => void): void;
export function on<Answer, Args extends unknown[]>(
  update: UpdateDefinition<Answer, Args>,
  handler: (...args: Args) => Answer | Promise<Answer>,
): void;
export function on(message: SignalDefinition | UpdateDefinition<unknown>, handler: () => void): void {
  own().handlers.set(message.name, handler);
  setHandler(message as SignalDefinition, handler);
}

/** Delivers the signals that have waited. From then on, no workflow task ends without saving a changed `state`. */
export function keep(state: () => unknown): void {
  own().readState = state;
  setDefaultSignalHandler(() => {});
  for (const { name, args } of own().queued.splice(0)) own().handlers.get(name)?.(...args);
}

export function goOnAsNew(type = workflowInfo().workflowType, state = own().readState?.()): Promise<never> {
  // Left to itself, the new run would show the first run's memo until a worker had begun it.
  const { memo } = workflowInfo();
  return makeContinueAsNewFunc({ memo, workflowType: type })({ version: STATE_VERSION, type, state } satisfies Saved);
}

/** Whether an earlier run has the answer to this call, so that it will not be made. */
export function isAnswered(name: string, args: unknown[]): boolean {
  return own().unused.some(({ key }) => key === stored.callKey(name, args));
}

export function interceptors(): WorkflowInterceptors {
  function answer<T>(name: string, args: unknown[], call: () => Promise<T>): Promise<T> {
    const key = own().unused.length > 0 && stored.callKey(name, args);
    const recorded = own().unused.find((result) => result.key === key);
    if (!recorded) return call();
    own().unused = own().unused.filter((result) => result !== recorded);
    return 'fault' in recorded ? Promise.reject(recordedFault(recorded.fault)) : Promise.resolve(recorded.value as T);
  }
  const outbound: WorkflowInterceptors['outbound'] = [
    {
      scheduleActivity(input, next) {
        // A result is encrypted for its activity's id, so no id may come again in a later run.
        const activityId = `${workflowInfo().runStartTime.getTime()}-${input.seq}`;
        return answer(input.activityType, input.args, () =>
          next({ ...input, options: { ...input.options, activityId } }),
        );
      },
      signalWorkflow: ({ signalName, args, ...input }, next) =>
        answer(signalName, args, () => next({ ...input, signalName, args: enclose(signalName, args) })),
      startChildWorkflowExecution(input, next) {
        const key = stored.callKey(stored.CHILD, [input.options.workflowId]);
        const child = own().unused.findLast((result) => result.key === key);
        if (!child || 'fault' in child) return next(input);
        const takeover: stored.Takeover = { takeOver: String(child.value), build: buildId() };
        return next({ ...input, options: { ...input.options, args: [takeover] } });
      },
    },
  ];
  const refuseUnstarted = refusingUnstartedTasks();
  const internals: WorkflowInterceptors['internals'] = [
    {
      activate(input, next) {
        refuseUnstarted(input);
        next(input);
      },
      concludeActivation({ commands }, next) {
        const concluded = next({ commands: [...checkpoint(), ...commands] });
        switchOffRandomStorage();
        return concluded;
      },
    },
  ];
  return { inbound: [OPENS_ENVELOPES], outbound, internals };
}

const received = (name: string, sent: unknown[]): unknown[] | null =>
  argumentsOf(name, sent, Reflect.get(globalThis, stored.KEY_REQUIRED_GLOBAL));

const OPENS_ENVELOPES: WorkflowInboundCallsInterceptor = {
  async handleSignal(input, next) {
    const args = received(input.signalName, input.args);
    if (args) return next({ ...input, args });
    log.warn(`A signal was ignored. ${NO_KEY}`);
  },
  validateUpdate(input, next) {
    const args = received(input.name, input.args);
    if (!args) throw ApplicationFailure.nonRetryable(NO_KEY);
    next({ ...input, args });
  },
  handleUpdate: (input, next) => next({ ...input, args: received(input.name, input.args) ?? [] }),
};

/**
 * The SDK gives each run that has interceptors an AsyncLocalStorage, for random streams that we do not use. Before Node 24
 * every new promise pays for each that is on, so among 2,000 cached runs a reply took over twice as long. The SDK
 * switches it on again when it needs it. test/temporal/light-workers.test.ts fails on an SDK that this was not read for.
 */
function switchOffRandomStorage(): void {
  Reflect.get(Object(globalThis), '__TEMPORAL_ACTIVATOR__')?.currentRandomStorage?.disable();
}

const buildId = (): string => String(Reflect.get(globalThis, stored.BUILD_GLOBAL));

/** A task that throws changes nothing, and Temporal keeps the run's signals meanwhile. */
function claim(input: unknown): void {
  const build = { id: buildId(), version: STATE_VERSION };
  const { continuedFromExecutionRunId } = workflowInfo();
  const readable = stored.isSaved(input) ? (input as Saved).version <= build.version : !continuedFromExecutionRunId;
  // On replay, `patched` is false unless the history has this build's mark.
  if (!(stored.isTakeover(input) ? input.build === build.id : readable) || !patched(`build-${build.id}`)) {
    upgrade.foreignRun();
    throw new Error(stored.FOREIGN_RUN);
  }
  upsertMemo({ build } satisfies stored.RunMemo);
}

function takeOver({ takeOver: runId, results = [] }: stored.Takeover): Promise<Saved> {
  setDefaultUpdateHandler(async (name, ...args) => {
    await condition(() => own().readState !== null);
    const handler = own().handlers.get(name);
    if (!handler) throw ApplicationFailure.nonRetryable(`There is no update ${name}.`);
    return handler(...args);
  });
  return CancellationScope.nonCancellable(() => recover({ workflowId: workflowInfo().workflowId, runId }, results));
}

/** The commands that save a changed state. A memo is all that a workflow can write in the same task as its calls. */
function checkpoint(): ConcludeActivationInput['commands'] {
  const run = own();
  if (!run.readState) return [];
  const { workflowType: type, unsafe } = workflowInfo();
  const results = stored.JOBS.includes(type) ? run.inherited : run.unused;
  const saved = JSON.stringify({ version: STATE_VERSION, type, state: run.readState(), results } satisfies Saved);
  if (saved === run.lastSaved) return [];
  run.lastSaved = saved;
  const bytes = (text: string): Uint8Array => new TextEncoder().encode(text);
  const delta = unsafe.isReplaying ? undefined : createDelta(bytes(run.lastWritten), bytes(saved));
  if (delta) run.lastWritten = saved;
  return [delta, undefined].map((value) => ({
    modifyWorkflowProperties: { upsertedMemo: { fields: { checkpoint: defaultPayloadConverter.toPayload(value) } } },
  }));
}
