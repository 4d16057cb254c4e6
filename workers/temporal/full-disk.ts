import { fullDisk } from '../../adapters/local/disk/space.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { PermanentError } from '../../domain/faults.ts';
import { locateTemporal } from './location.ts';

/** On a full disk the embedded server keeps trying to write, and its callers would wait for minutes and not learn why. */
export async function refuseFullDisk(config: LoadedConfig): Promise<void> {
  const full = fullDisk(config, [config.stateDir]);
  if (full && (await locateTemporal(config)).embedded) throw new PermanentError(full);
}
