import { expect, it } from 'vitest';
import { diagnoseArtifacts } from '../../domain/overview/damaged.ts';
import type { Artifacts } from '../../domain/ports/artifacts.ts';

const FOLDERS = [
  'cards',
  'trials',
  'trial-cards',
  'backtests',
  'upkeep',
  'rulings',
  'reports',
  'facts',
  'requesters',
  'dossiers',
];

it.each(FOLDERS)('doctor names an artifact in %s that was cut off', async (folder) => {
  const ref = `${folder}/a.json`;
  const artifacts = {
    list: async (prefix: string) => (ref.startsWith(prefix) ? [ref] : []),
    read: async () => Buffer.from('{"id":'),
  } as unknown as Artifacts;
  expect(await diagnoseArtifacts(artifacts)).toMatchObject([{ level: 'warning', text: expect.stringContaining(ref) }]);
});
