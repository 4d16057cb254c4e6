import { chmodSync, existsSync, mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createWorkspaces } from '../../adapters/local/disk/workspaces.ts';
import { scratch } from '../support/repository.ts';

it('each checkout keeps a range of ports of its own, across a restart', () => {
  const dir = scratch();
  const ports = () => ['a', 'b'].flatMap((name) => ['work', 'gate'].map(createWorkspaces(dir).open(name).portBase));
  const first = ports();
  expect(new Set(first).size).toBe(4);
  expect(ports()).toEqual(first);
});

it('clearing a workspace removes even read-only folders and frees its ports, and keeps its notes', async () => {
  const root = scratch();
  const workspaces = createWorkspaces(root);
  const workspace = workspaces.open('a');
  const { dir, tmp } = await workspace.folders('work');
  const port = workspace.portBase('work');
  mkdirSync(dir);
  writeFileSync(join(dir, 'module'), '');
  chmodSync(dir, 0o500);
  await workspace.notes.set('turn', 1);

  await workspace.clear();
  expect([existsSync(dir), existsSync(tmp)]).toEqual([false, false]);
  await expect.poll(() => readdirSync(join(root, 'bin')), { timeout: 30_000 }).toEqual([]);
  expect(workspaces.open('b').portBase('work')).toBe(port);
  expect(await workspaces.list()).toMatchObject([{ name: 'a', hasCheckouts: false }]);
  await workspace.remove();
  expect(await workspaces.list()).toEqual([]);
});

it('a host that starts forgets the gate results of long ago', async () => {
  const dir = scratch();
  for (const name of ['old', 'new']) await createWorkspaces(dir).notes.set(name, name);
  utimesSync(join(dir, 'memory/old.json'), 0, 0);
  const { notes } = createWorkspaces(dir);
  expect([await notes.get('old'), await notes.get('new')]).toEqual([null, 'new']);
});
