import { createHash } from 'node:crypto';
import type { DataConverter } from '@temporalio/common';
import { NativeConnection } from '@temporalio/worker';
import { BUILD_GLOBAL } from '../../workflows/checkpoints.ts';
import { dataConverterFor } from './data-converter.ts';
import { PLAIN_FAILURES } from './failure-converter.ts';
import { locateTemporal, reach, type TemporalSettings } from './location.ts';

export interface WorkerConnection {
  connection: NativeConnection;
  namespace: string;
  dataConverter: DataConverter;
}

/** To spread into `Worker.create`. Close `connection` when its workers have stopped. */
export async function connectWorker(settings: TemporalSettings): Promise<WorkerConnection> {
  const location = await locateTemporal(settings);
  const dataConverter = dataConverterFor(settings);
  const connection = await reach(location, (address) => NativeConnection.connect({ ...location.credentials, address }));
  return { connection, namespace: location.namespace, dataConverter };
}

export interface WorkflowBundle {
  code: string;
  /** Changes with any line of the workflows, of the rules or of the libraries that they use. */
  build: string;
}

/** One bundle serves with and without encryption. Without, its failures stay readable in the Temporal UI. */
export function workflowBundleFor(code: string, options: TemporalSettings['options']): WorkflowBundle {
  const program = code.slice(0, code.lastIndexOf('\n//# sourceMappingURL='));
  const build = createHash('sha256').update(program).digest('hex').slice(0, 16);
  const plain = options.encryptionKeyEnv ? '' : `globalThis.${PLAIN_FAILURES} = true;`;
  // The first line is the SDK's own mark. No line is added, so that the source map still fits.
  return { code: code.replace('\n', `\nglobalThis.${BUILD_GLOBAL} = '${build}';${plain}`), build };
}
