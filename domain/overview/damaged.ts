import PQueue from 'p-queue';
import type { Diagnosis } from '../ports/adapter.ts';
import { type Artifacts, DamagedError, readJson } from '../ports/artifacts.ts';
import { plural } from '../text/markdown.ts';

const PREFIXES = [
  'cards/',
  'trials/',
  'upkeep/',
  'rulings/',
  'reports/',
  'facts/',
  'requesters/',
  'dossiers/',
  'trial-cards/',
  'backtests/',
];
const READS_AT_ONCE = 16;
const NAMED = 10;

/** Reads the factory's own JSON artifacts, and names those that are damaged. */
export async function diagnoseArtifacts(artifacts: Artifacts): Promise<Diagnosis[]> {
  const refs = (await Promise.all(PREFIXES.map((prefix) => artifacts.list(prefix)))).flat();
  const ifDamaged = (ref: string) => (): Promise<string[]> =>
    readJson(artifacts, ref).then(
      () => [],
      (error: unknown) => (error instanceof DamagedError ? [ref] : Promise.reject(error)),
    );
  const reads = refs.filter((ref) => ref.endsWith('.json')).map(ifDamaged);
  const damaged = (await new PQueue({ concurrency: READS_AT_ONCE }).addAll(reads)).flat();
  if (damaged.length === 0) return [];
  const text = [`${plural(damaged.length, 'artifact')} cannot be read:`, ...damaged.slice(0, NAMED)].join('\n');
  return [{ level: 'warning', subject: 'artifacts', text, fix: 'Restore each from a backup, or delete it.' }];
}
