import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, it } from 'vitest';
import { Repository, scratch, writeFiles } from '../support/repository.ts';

const canMount = !execaSync('unshare', ['-Urm', 'true'], { reject: false }).failed;

it.runIf(canMount).each([['doctor'], ['up'], ['add', 'One']])('`%s` names a full disk', async (...args) => {
  const dir = scratch();
  const shop = { repo: new Repository(dir).origin, gate: ['true'], sandbox: 'off' };
  const config = { stateDir: 'disk/state', api: { port: 0 }, projects: { shop } };
  writeFiles(dir, { 'temporal.config.ts': `export default ${JSON.stringify(config)};` });
  mkdirSync(join(dir, 'disk'));
  const onFullDisk = 'mount -t tmpfs -o size=4m none disk && { cat /dev/zero > disk/full 2> /dev/null; exec "$@"; }';
  const jidoka = [process.execPath, resolve('dist/cli/main.js'), ...args];
  const ran = await execa('unshare', ['-Urm', 'sh', '-c', onFullDisk, 'sh', ...jidoka], {
    cwd: dir,
    reject: false,
    all: true,
  });
  expect(ran).toMatchObject({
    exitCode: 1,
    all: expect.stringContaining(`The disk that holds ${dir}/disk/state is full.`),
  });
});
