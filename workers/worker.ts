import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { Worker, type WorkerOptions } from '@temporalio/worker';
import type { Wiring } from './projects.ts';
import { temporalSettings } from './temporal/location.ts';
import { connectWorker, type WorkflowBundle, workflowBundleFor } from './temporal/worker-connection.ts';

/** A part of the factory that runs until it is stopped. */
export interface Running {
  stop(): Promise<void>;
  /** Resolves if it stops by itself. */
  crashed: Promise<Error>;
}

export interface Reconfigurable {
  /** Throws where it cannot run on this configuration. Nothing changes until the returned function is called. */
  prepare(wiring: Wiring): Promise<() => Promise<void>>;
}

export async function workflowBundle({ config }: Wiring): Promise<WorkflowBundle> {
  const file = createRequire(import.meta.url).resolve('#workflow-bundle');
  return workflowBundleFor(await readFile(file, 'utf8'), config.temporal);
}

export async function startWorker({ config }: Wiring, options: WorkerOptions): Promise<Running> {
  const connected = await connectWorker(temporalSettings(config));
  const worker = await Worker.create({
    ...connected,
    // A cancel reaches an activity only as fast as its heartbeats leave.
    maxHeartbeatThrottleInterval: '500ms',
    defaultHeartbeatThrottleInterval: '500ms',
    // Stopping cancels what runs. A turn then reports what it spent, and costs no attempt.
    shutdownGraceTime: 1,
    shutdownForceTime: '15s',
    ...options,
  });
  let stopping = false;
  const ended = worker.run().then(
    () => new Error('A worker stopped.'),
    (error: Error) => error,
  );
  return {
    crashed: ended.then((error) => (stopping ? new Promise(() => {}) : error)),
    async stop() {
      stopping = true;
      if (worker.getState() === 'RUNNING') worker.shutdown();
      await ended;
      await connected.connection.close().catch(() => {});
    },
  };
}
