// Makes the workers that stories start in their own process cheaper. Factories that run as processes stay as they are.
// This reaches into the SDK, so test/temporal/light-workers.test.ts fails on any other version of it.
// Four stories of pipeline.test.ts, which start five factories, took 27.7 s of CPU with this and 31.6 s without, on two
// shared cores. That is 0.8 s for each start, and the stories have about 150.
import { NativeConnection, Worker } from '@temporalio/worker';
import { globalHandlers } from '@temporalio/worker/lib/workflow/vm-shared';

// Workflows then run on the main thread, which spares each story a new one.
process.env.TEMPORAL_DEBUG = '1';
// The SDK's hooks serve only stack traces. On the main thread they would slow every promise and misplace a failed test's line.
globalHandlers.install = () => {};

// The SDK leaves a closed connection's AsyncLocalStorage on, and Node copies every one that is on into every new promise.
const { close } = NativeConnection.prototype;
NativeConnection.prototype.close = function () {
  return close.call(this).finally(() => this.callContextStorage.disable());
};

// Workers with the same bundle share its compiled code. Each workflow still has its own state, as within one worker.
const { getOrCreateBundle, createWorkflowCreator } = Worker;
const made = new Map();
const once = (key, make) => made.get(key) ?? made.set(key, make()).get(key);

Worker.getOrCreateBundle = (options, logger) => {
  const parse = () => getOrCreateBundle.call(Worker, options, logger);
  return options.workflowBundle?.code ? once(options.workflowBundle.code, parse) : parse();
};
Worker.createWorkflowCreator = (bundle, options, logger) =>
  once(bundle, async () => {
    // Debug mode's time limit is 49 days. Even so, Node would start a thread to watch each call into a workflow.
    const unwatched = { ...options, isolateExecutionTimeoutMs: undefined };
    const creator = await createWorkflowCreator.call(Worker, bundle, unwatched, logger);
    return Object.assign(creator, { destroy: async () => {} });
  });
