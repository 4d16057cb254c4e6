// Makes the workers that stories start in their own process cheaper. Factories that run as processes stay as they are.
import { NativeConnection } from '@temporalio/worker';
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
