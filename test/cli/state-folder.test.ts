import { cpSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { defaultStateDir, noteOwner } from '../../config/state-folder.ts';
import { scratch } from '../support/repository.ts';

it('the default state folder follows a folder that moves, and no copy of it', () => {
  const root = scratch();
  const [data, shop, store, copy] = ['data', 'shop', 'store', 'copy'].map((name) => join(root, name));
  const run = (dir: string) => {
    mkdirSync(dir, { recursive: true });
    const stateDir = defaultStateDir(dir, data);
    noteOwner({ dir, stateDir }, data);
    return stateDir;
  };
  const first = run(shop);
  renameSync(shop, store);
  expect(run(store)).toBe(first);

  cpSync(store, copy, { recursive: true });
  expect(new Set([first, run(copy), run(shop)]).size).toBe(3);
  // As a fresh clone in its place.
  rmSync(store, { recursive: true });
  expect(run(store)).toBe(first);
});
