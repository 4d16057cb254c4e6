import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { alive, PATIENTLY } from '../agents/turn.ts';
import { writeFiles } from '../support/repository.ts';
import { type Acts, Site, serve } from './site.ts';

it("a release command has the network and what is allowed for it, and nothing of the factory's", async (context) => {
  if (process.platform !== 'linux') context.skip('It looks into /proc.');
  const site = new Site();
  const { at } = site;
  const factory = spawn('sh', ['-c', 'trap "" USR1; exec sleep 300'], { env: site.factoryEnv });
  onTestFinished(() => void factory.kill());
  writeFiles(site.root, { 'elsewhere/kube': 'text', 'www/old': '', 'home/.ssh/deploy': 'text' });
  Object.assign(site.factoryEnv, { KUBECONFIG: at('elsewhere/kube'), ODD: at('state/temporal.db') });
  await serve(at('elsewhere/socket'));
  const own: Acts = {
    "reach the machine's network": ['connect', await serve()],
    'read a file that `releaseEnv` points at': ['read', at('elsewhere/kube')],
    'read what `releaseAllow` names': ['read', at('home/.ssh/deploy')],
    'write what `releaseAllow` names': ['write', at('www/made')],
  };
  const can: Acts = { ...own, 'write its checkout': ['write', join(site.cwd, 'made')] };
  const cannot: Acts = {
    'read the state folder': ['read', at('state/temporal.db')],
    'read .env': ['read', at('config/.env')],
    "read the user's keys": ['read', at('home/.ssh/id')],
    "read a key that the factory's variable points at": ['read', at('elsewhere/client.pem')],
    'read the rest of the disk': ['read', at('elsewhere/open')],
    "read the factory's variables": ['read', `/proc/${factory.pid}/environ`],
    "read through the factory's root": ['read', `/proc/${factory.pid}/root${at('state/temporal.db')}`],
    "open the factory's debugger": ['debug', factory.pid],
    'write the home': ['write', at('home/.bashrc')],
    "write the configuration's folder": ['write', at('config/made')],
    'reach a Unix socket': ['socket', at('elsewhere/socket')],
  };
  const acts = { ...can, ...cannot };
  const release = () => site.release('node attempts.mjs');

  expect(await site.attempt(acts, release)).toEqual(Object.keys(acts));
  const releaseAllow = { read: ['~/.ssh/deploy'], write: ['../www'] };
  await site.confine(context, { releaseEnv: ['KUBECONFIG', 'ODD'], releaseAllow });
  expect(await site.attempt(acts, release)).toEqual(Object.keys(can));
  expect(await site.attempt(own, () => site.run('node attempts.mjs'))).toEqual([]);
});

it('a server that a release starts outlives the command and the sandbox, and the next release can stop it', async (context) => {
  const project = { releaseAllow: { write: ['../cache'] } };
  const site = await new Site().confine(context, project);
  const [pidFile, portFile] = [site.at('cache/pid'), site.at('cache/port')];
  const listen = `listen(0, '127.0.0.1', function () { console.log(String(this.address().port)); })`;
  const server = `require('http').createServer((_, reply) => reply.end(process.env.TOKEN)).${listen}`;
  const env = { ...site.env, TOKEN: 'given' };
  await site.release(`node -e "${server}" >${portFile} 2>/dev/null & echo $! >${pidFile}`, { env });
  await site.sandbox?.close();
  await expect.poll(() => readFileSync(portFile, 'ascii'), PATIENTLY).toMatch(/^\d+\n$/);
  const port = Number(readFileSync(portFile, 'ascii'));
  await expect.poll(async () => (await fetch(`http://127.0.0.1:${port}`)).text(), PATIENTLY).toBe('given');

  await site.confine(context, project);
  expect(await site.release(`kill $(cat ${pidFile})`)).toMatchObject({ code: 0 });
  await expect.poll(() => alive(Number(readFileSync(pidFile, 'ascii'))), PATIENTLY).toBe(false);
});
