import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { messageOf } from '../domain/faults.ts';
import { FOREIGN_RUN, UNSTARTED_TASK } from '../workflows/checkpoints.ts';
import { logger } from './logger.ts';
import { LOOPBACK } from './temporal/embedded-record.ts';
import { findFreePorts } from './temporal/free-ports.ts';

/** Temporal logs each failed activity. The card's own story tells of that, in better words. */
const TOLD_ELSEWHERE =
  /^Activity (failed|completed as cancelled)|^Activity not found on completion|^No workflows registered/;
const ON_PURPOSE = [FOREIGN_RUN, UNSTARTED_TASK];

let installed: { metricsAt: string | null } | undefined;

/** The SDK has an exporter of its own. It stays on loopback, and our `/metrics` takes in what it serves. */
export async function sdkMetricsAddress(): Promise<string> {
  return `${LOOPBACK}:${(await findFreePorts({ port: 0 })).port}`;
}

export const sdkMetricsUrl = (): string | null =>
  installed?.metricsAt ? `http://${installed.metricsAt}/metrics` : null;

/** Sends the SDK's logs to ours, and leaves the process's signals to the command. */
export function installRuntime(metricsAt: string | null = null): void {
  if (installed) return;
  installed = { metricsAt };
  const conventional = { countersTotalSuffix: true, unitSuffix: true, useSecondsForDurations: true };
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('WARN', ({ level, message, meta = {} }) => {
      const ours = meta.sdkComponent === 'workflow' || meta.sdkComponent === 'activity';
      const expected = TOLD_ELSEWHERE.test(message) || ON_PURPOSE.some((text) => messageOf(meta.error).includes(text));
      const quiet = expected || (meta.sdkComponent === 'core' && level !== 'ERROR');
      const text = ours || !meta.error ? message : `${message}: ${messageOf(meta.error)}`;
      logger[quiet ? 'debug' : level === 'ERROR' ? 'error' : 'warn']({ workflowId: meta.workflowId }, text);
    }),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' }), forward: {} },
      metrics: metricsAt ? { prometheus: { bindAddress: metricsAt, ...conventional } } : undefined,
    },
  });
}
