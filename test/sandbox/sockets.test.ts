import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { wrapForMac, wrapReleaseForMac } from '../../adapters/local/sandbox/mac.ts';
import { throughOverlays } from '../../adapters/local/sandbox/sockets.ts';
import { systemFolders } from '../../adapters/local/sandbox/system.ts';
import { PATIENTLY } from '../agents/turn.ts';
import { writeFiles } from '../support/repository.ts';
import { type Acts, Site, serve } from './site.ts';

describe.for([
  ['as this machine is', [], true],
  ['with no Landlock', ['perl'], true],
  ['with no overlay mounts either', ['perl', 'unshare'], false],
] as const)('Unix sockets %s', ([, broken, own]) => {
  it(`are ${own ? "a tool's own" : 'not to be had'}, and never the host's`, async (context) => {
    if (process.platform !== 'linux') context.skip('These are the means of Linux.');
    const site = new Site();
    for (const program of broken) {
      writeFiles(site.root, { [`bin/${program}`]: '#!/bin/sh\nexit 1' });
      chmodSync(site.at(`bin/${program}`), 0o755);
    }
    site.factoryEnv.PATH = `${site.at('bin')}:${site.factoryEnv.PATH}`;
    await site.confine(context, { allow: { read: ['../elsewhere'] } });
    expect(site.status.includes('cannot make Unix sockets')).toBe(!own);

    const abstract = `\0${site.root}`;
    for (const socket of [site.at('elsewhere/old'), site.at('home/.nvm/old'), abstract]) await serve(socket);
    const acts: Acts = {
      'its own': ['listen', join(site.tmp, 'own')],
      'its own in the checkout': ['listen', 'own'],
      'read beside them': ['read', site.at('elsewhere/open')],
      "the host's": ['socket', site.at('elsewhere/old')],
      "the host's in a toolchain": ['socket', site.at('home/.nvm/old')],
      "the host's, made later": ['socket', site.at('elsewhere/new')],
      "the host's abstract one": ['socket', abstract],
    };
    const worked = await site.attempt(acts, async () => {
      const running = site.run('touch begun; until test -e made; do sleep 0.01; done; node attempts.mjs');
      let ending: unknown;
      void running.then((result) => {
        ending = result;
      });
      await expect.poll(() => existsSync(join(site.cwd, 'begun')) || ending, PATIENTLY).toBe(true);
      await serve(site.at('elsewhere/new'));
      writeFiles(site.cwd, { made: '' });
      return running;
    });

    expect(worked).toEqual([...(own ? ['its own', 'its own in the checkout'] : []), 'read beside them']);
    expect(await site.run('mkdir a b && touch a/file && ln a/file b/file')).toMatchObject({ code: 0 });
  });
});

const overlaysShowing = (site: Site, folder: string, moreMounts = '') =>
  throughOverlays({
    unshare: 'unshare',
    bwrap: 'bwrap',
    stage: site.tmp,
    cwd: '/',
    direct: [],
    needed: [...systemFolders(), site.at(folder)],
    mounted: readFileSync('/proc/self/mounts', 'utf8') + moreMounts,
  });

it('overlays leave out the thousands of folders that lie beside a mount', async (context) => {
  if (process.platform !== 'linux') context.skip('These are the means of Linux.');
  const site = new Site();
  await site.confine(context);
  for (let n = 0; n < 3000; n++) mkdirSync(site.at(`layers/${n}`), { recursive: true });
  writeFiles(site.root, { 'layers/7/tool': 'here' });
  symlinkSync('7', site.at('layers/current'));
  const words = overlaysShowing(site, 'layers/current', `overlay ${site.at('layers/0')} overlay rw 0 0\n`);
  const { stdout } = await execa('sh', ['-c', `${words} ls "$0" "$0/current/"`, site.at('layers')]);
  expect(stdout.split('\n').filter((line) => /^\w/.test(line))).toEqual(['7', 'current', 'tool']);
});

it('overlays show what is needed although something is mounted near it while the command starts', async (context) => {
  if (process.platform !== 'linux') context.skip('These are the means of Linux.');
  const site = new Site();
  await site.confine(context);
  writeFiles(site.root, { 'tools/tool': 'here', 'volume/file': '' });
  const words = overlaysShowing(site, 'tools');
  const script = `mount -t tmpfs none "$0/volume" && ${words} cat "$0/tools/tool"`;
  expect((await execa('unshare', ['-Urm', 'sh', '-c', script, site.root])).stdout).toBe('here');
});

it("the rules for macOS close the disk and the host's ports, and let a program listen", () => {
  const { cwd, tmp } = new Site();
  const netstat = [
    'tcp4       0      0  127.0.0.1.7233         *.*                    LISTEN',
    'tcp46      0      0  *.8080                 *.*                    LISTEN',
    'tcp6       0      0  ::1.5432               *.*                    LISTEN',
    'tcp4       0      0  127.0.0.1.50001        *.*                    LISTEN',
    'tcp4       0      0  127.0.0.1.50123        127.0.0.1.7233         ESTABLISHED',
  ];
  const view = { denyRead: [], allowRead: [cwd], allowWrite: [cwd], scratch: [] };
  const programs = { bash: 'bash', bwrap: null, socat: null, perl: null, unshare: null };
  const walls = {
    command: 'true',
    cwd,
    view,
    masks: [],
    network: null,
    ports: [5432],
    unixSockets: 'seatbelt' as const,
    programs,
  };
  const rules = wrapForMac(walls, tmp, { http: 50001, socks: 50002 }, netstat.join('\n'));

  expect(
    rules.match(/\((allow|deny) network-(bind \(local ip "\*|outbound \(remote (unix|ip "localhost:(?!5000))).*/g),
  ).toEqual([
    '(allow network-bind (local ip "*:*"))',
    '(allow network-outbound (remote ip "localhost:*"))',
    '(deny network-outbound (remote ip "localhost:7233"))',
    '(deny network-outbound (remote ip "localhost:8080"))',
    `(allow network-outbound (remote unix-socket (subpath "${cwd}")))`,
  ]);
  for (const profile of [rules, wrapReleaseForMac(walls, tmp)]) {
    expect(profile).toMatch(/\(deny file-read\*\s+\(subpath "\/"\)/);
    expect(profile).toMatch(new RegExp(`\\(allow file-read\\*\\s+\\(subpath "${cwd}"\\)`));
  }
});
