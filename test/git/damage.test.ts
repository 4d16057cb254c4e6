import { execFileSync } from 'node:child_process';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createWorkspaces } from '../../adapters/local/disk/workspaces.ts';
import { scratch, writeFiles } from '../support/repository.ts';
import { checkedOut, hostOf, mirrorOf, pushWithLfs } from './checked-out.ts';

const sh = (cwd: string, script: string) => execFileSync('sh', ['-ec', script], { cwd });
const EMPTY = 'find objects -type f -exec chmod u+w {} + -exec truncate -s 0 {} +';

it.each([
  ['empty objects', EMPTY],
  ['objects that are cut off', EMPTY.replace('-s 0', '-s 20')],
  ['a ref of rubbish', 'for ref in $(find refs -type f); do echo rubbish > $ref; done'],
  ['no HEAD', ': > HEAD'],
  ['a broken configuration', 'echo "[core" > config'],
  ['no refs folder', 'rm -r refs'],
])('a mirror with %s is rebuilt, with the work that was pushed', async (_, damage) => {
  const { repo, dir, checkout, commit, mirror: before } = await checkedOut();
  writeFiles(checkout.dir, { work: 'Done.\n' });
  const work = await commit();
  await before.push(work, 'refs/jidoka/work/card/1');
  repo.push({ later: 'x' });
  sh(before.gitDir, damage);

  const mirror = mirrorOf({ url: repo.origin }, dir);
  const step = async () => {
    await mirror.checkout(checkout.dir).reset(work, (await mirror.fetchBase()).tip);
    return mirror.readFile(work, 'work');
  };
  const fault = await step().catch((error) => error);
  expect(await mirror.repair(fault)).toContain('has been rebuilt');
  expect(await step()).toBe('Done.\n');
});

it('a whole mirror is left alone, and a damaged one stays until the repository can be read', async () => {
  const { repo, mirror } = await checkedOut();
  renameSync(repo.origin, `${repo.origin}.away`);
  const fault = await mirror.fetchBase().catch((error) => error);
  expect(await mirror.repair(fault)).toBeNull();
  sh(mirror.gitDir, EMPTY);
  expect(await mirror.repair(fault)).toMatch(/is damaged .* not rebuilt yet/);
  renameSync(`${repo.origin}.away`, repo.origin);
  expect(await mirror.repair(fault)).toContain('has been rebuilt');
});

it("a checkout whose index and record are cut off keeps a turn's edits", async () => {
  const { checkout, changes, dir } = await checkedOut();
  writeFiles(checkout.dir, { edited: 'x' });
  sh(dir, 'truncate -s 30 work.index work.index.reset');
  expect(await changes()).toEqual(['added edited']);
});

it('an LFS object that is cut off is downloaded again', async () => {
  const { repo, dir, mirror, checkout } = await checkedOut({}, (repo) =>
    pushWithLfs(repo, { 'big.dat': 'Content.\n' }),
  );
  // Not in place: it is a hard link to the repository's own.
  sh(join(mirror.gitDir, 'lfs'), 'file=$(find objects -type f); rm $file; printf Con > $file');
  await checkout.remove();
  expect(readFileSync((await hostOf({ url: repo.origin }, dir)).at('big.dat'), 'utf8')).toBe('Content.\n');
});

it('a note or a range of ports that is cut off is passed over', async () => {
  const dir = scratch();
  const workspace = createWorkspaces(dir).open('card');
  await workspace.notes.set('turn', { id: '1-draft' });
  const port = workspace.portBase('work');
  writeFileSync(join(dir, 'desks/card/turn.json'), '{"id":"1-dr');
  writeFileSync(join(dir, 'ports/card.work'), '20');
  expect([await workspace.notes.get('turn'), workspace.portBase('work')]).toEqual([null, port]);
});
