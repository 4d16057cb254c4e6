import { chmodSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { expect, it } from 'vitest';
import { isWithin } from '../../adapters/local/sandbox/paths.ts';
import { secretsIn, systemFolders } from '../../adapters/local/sandbox/system.ts';
import { scratch, writeFiles } from '../support/repository.ts';
import { Site } from './site.ts';

function link(site: Site, path: string, target: string): void {
  mkdirSync(dirname(site.at(path)), { recursive: true });
  symlinkSync(target, site.at(path));
}

function program(site: Site, path: string, script: string): void {
  writeFiles(site.root, { [path]: `#!/bin/sh\n${script}\n` });
  chmodSync(site.at(path), 0o755);
}

it('a toolchain anywhere on the PATH works, also through links, and nothing beside it can be read', async (context) => {
  const site = new Site();
  const { at } = site;
  program(site, 'tools/cmake-3/bin/tool-a', `cat ${at('tools/cmake/share/modules')}`);
  program(site, 'tools/maven/bin/tool-b', `cat ${at('tools/maven/conf/settings')}`);
  program(site, 'tools/rbenv/shims/tool-c', `cat ${at('tools/rbenv/versions/3/ruby')}`);
  writeFiles(site.root, {
    'tools/cmake-3/share/modules': 'a ',
    'tools/maven/boot/loader': '',
    'tools/maven/conf/settings': 'b ',
    'tools/rbenv/versions/3/ruby': 'c ',
    'tools/jdk/release': 'd ',
    'wheels/left.whl': 'e',
    'tools/notes': 'SECRET',
    'tools/cmake-3/.env': 'SECRET',
    'elsewhere/token': 'SECRET',
  });
  link(site, 'tools/cmake', 'cmake-3');
  link(site, 'alternatives/tool-b', at('tools/maven/bin/tool-b'));
  link(site, 'local/bin/tool-b', '../../alternatives/tool-b');
  link(site, 'local/bin/no-program', at('elsewhere/token'));
  // `/bin` has a `boot` beside it, as Maven's has.
  const PATH = [at('tools/cmake/bin'), at('local/bin'), at('tools/rbenv/shims'), '/', '/bin', process.env.PATH];
  const variables = { PATH: PATH.join(':'), JAVA_HOME: at('tools/jdk'), PIP_FIND_LINKS: at('wheels') };
  for (const env of [site.env, site.factoryEnv]) Object.assign(env, variables);
  await site.confine(context);

  const work = 'tool-a && tool-b && tool-c && cat $JAVA_HOME/release $PIP_FIND_LINKS/left.whl';
  expect(await site.run(work)).toMatchObject({ code: 0, tail: 'a b c d e' });
  expect((await site.run(`grep -Rsl SECRET ${site.root}`)).stdout).toBe('');
});

it("the system's folders are there without their secrets, and no other folder is", async (context) => {
  if (process.platform !== 'linux') context.skip('These are the folders of Linux.');
  const site = await new Site().confine(context);
  const found = 'for path in /etc/passwd /etc/shadow /var/log /boot; do [ -f $path -o -d $path ] && echo $path; done';

  expect((await site.run(found)).stdout).toBe('/etc/passwd\n');
  expect((await site.run('mkdir /made')).tail).toContain('Read-only');
});

it('a folder that may be written stays so below one that may be read', async (context) => {
  const site = await new Site().confine(context, { allow: { read: ['..'], write: ['../cache'] } });
  const { at } = site;
  const worked = await site.attempt(
    {
      read: ['read', at('elsewhere/open')],
      write: ['write', at('cache/made')],
      'write the checkout': ['write', `${site.cwd}/made`],
      ...{
        state: ['read', at('state/temporal.db')],
        home: ['read', at('home/.ssh/id')],
        env: ['read', at('config/.env')],
      },
    },
    () => site.run('node attempts.mjs'),
  );

  expect(worked).toEqual(['read', 'write', 'write the checkout']);
});

it('a secret among settings is what not everyone may read, or what is named as one', () => {
  const etc = scratch();
  const modes = { passwd: 0o644, shadow: 0o640, 'ssh/host': 0o600, 'ssh/host.pub': 0o644, 'ssl/private/a': 0o644 };
  const named = ['app/.env', 'app/prod.env', 'app/tls.key', 'secrets/db'];
  writeFiles(etc, Object.fromEntries([...Object.keys(modes), ...named].map((path) => [path, ''])));
  for (const [path, mode] of Object.entries({ ...modes, 'ssl/private': 0o711 })) chmodSync(`${etc}/${path}`, mode);
  const found = secretsIn(etc, 'settings').map((path) => relative(etc, path));

  expect(found.sort()).toEqual([
    'app/.env',
    'app/prod.env',
    'app/tls.key',
    'secrets',
    'shadow',
    'ssh/host',
    'ssl/private',
  ]);
});

it("a toolchain's own settings are no secret", () => {
  const usr = scratch();
  writeFiles(usr, { 'local/go/go.env': '', 'src/app/.env': '' });

  expect(secretsIn(usr, 'software')).toEqual([`${usr}/src/app/.env`]);
});

it.each(['/Users/ana', '/System/Volumes/Data/Users/ana', '/Library/Keychains', '/Volumes/Backup', '/private/var/root'])(
  'on macOS, %s is no system folder',
  (path) => {
    expect(isWithin(path, systemFolders('darwin'))).toBe(false);
  },
);
