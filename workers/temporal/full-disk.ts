// On a full disk the embedded server keeps trying to write, and its callers would wait and not learn why.
import type { WorkflowClientInterceptor } from '@temporalio/client';
import { fullDisk } from '../../adapters/local/disk/space.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { locateTemporal } from './location.ts';

function refuseIfFull(config: LoadedConfig): void {
  const full = fullDisk(config, [config.stateDir]);
  if (full) throw new Error(full);
}

/** For a command, before it has changed anything. */
export async function refuseFullDisk(config: LoadedConfig): Promise<void> {
  if ((await locateTemporal(config)).embedded) refuseIfFull(config);
}

/** For a client of the embedded server that lives long, as the API's does. */
export function writesOnlyWithRoom(config: LoadedConfig): WorkflowClientInterceptor {
  async function checked<Input, Output>(input: Input, next: (input: Input) => Promise<Output>): Promise<Output> {
    refuseIfFull(config);
    return next(input);
  }
  return { startWithDetails: checked, signal: checked, signalWithStart: checked };
}
