import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { listenOnLoopback } from '../../adapters/http/loopback.ts';
import { lacks } from '../support/programs.ts';
import { git, Repository, scratch, writeFiles } from '../support/repository.ts';
import { SSHD, startSshd } from '../support/sshd.ts';
import { addSubmodule, checkedOut, hostOf } from './checked-out.ts';

const authorization = 'Basic YTpi';

/** A repository whose submodule has these settings, and that submodule's own. */
function withLibrary(settings: (library: Repository) => string) {
  const [repo, library] = [new Repository(scratch()), new Repository(scratch(), { 'lib.c': 'int x;' })];
  addSubmodule(repo, library);
  repo.push({ '.gitmodules': `[submodule "lib"]\npath = vendor/lib\n${settings(library)}\n` });
  return { repo, library };
}

/** Serves each repository's files at its path, to whoever has the credential. */
async function served(...repositories: Repository[]) {
  for (const { origin } of repositories) git(origin, 'update-server-info');
  const server = createServer(({ url = '', headers }, response) => {
    const path = url.replace(/\?.*/, '');
    const allowed =
      headers.authorization === authorization && repositories.some(({ origin }) => path.startsWith(origin));
    if (allowed && existsSync(path)) response.end(readFileSync(path));
    else response.writeHead(allowed ? 404 : 403).end();
  });
  const { url, close } = await listenOnLoopback(server);
  onTestFinished(close);
  return { url: url + repositories[0].origin, authorization };
}

describe("a submodule with an SSH address on its parent's server", () => {
  it.each(['git@127.0.0.1:', 'ssh://git@127.0.0.1:2222'])("is fetched with the parent's token: %s", async (start) => {
    const { repo, library } = withLibrary(({ origin }) => `url = ${start}${origin}`);
    const { at } = await hostOf(await served(repo, library), scratch(), { GIT_SSH_COMMAND: 'false' });
    expect(readFileSync(at('vendor/lib/lib.c'), 'utf8')).toBe('int x;');
  });

  it.skipIf(lacks(SSHD))('is fetched over SSH where that token does not open it', async () => {
    const { username, env } = await startSshd();
    const { repo } = withLibrary(({ origin }) => `url = ${username}@127.0.0.1:${origin}`);
    const { at } = await hostOf(await served(repo), scratch(), env);
    expect(readFileSync(at('vendor/lib/lib.c'), 'utf8')).toBe('int x;');
  });
});

it('a submodule with `update = none` stays empty, and pinned', async () => {
  const { repo } = withLibrary(({ origin }) => `url = ${join(origin, 'gone')}\nupdate = none`);
  const { at, changes } = await hostOf({ url: repo.origin });
  expect([readdirSync(at('vendor/lib')), await changes()]).toEqual([[], []]);
});

async function withSubmodule() {
  const library = new Repository(scratch(), { '.gitignore': '*.o\n' });
  git(library.origin, 'tag', 'v2', 'main');
  const host = await checkedOut({}, (repo) => addSubmodule(repo, library));
  const edits = async (products: string[] = []) =>
    (await host.mirror.checkout(host.checkout.dir).snapshot(host.tip, products, [])).inSubmodules;
  return { ...host, library, edits, lib: host.at('vendor/lib') };
}

it('an edit in a submodule is named, claimed or not, committed there or not', async () => {
  const { lib, edits, inside, changes } = await withSubmodule();
  expect(git(lib, 'describe', '--tags')).toBe('v2');
  writeFiles(lib, { 'built.o': 'x', 'by-set-up': 'x' });
  expect(await edits(['vendor/lib/by-set-up'])).toEqual([]);
  writeFiles(lib, { 'README.md': 'edited', 'by-set-up': null, 'new.c': 'x' });
  expect(await edits()).toEqual(['vendor/lib/README.md', 'vendor/lib/new.c']);
  git(lib, 'commit', '-am', 'Only here');
  inside('commit', '-am', 'Move the submodule');
  expect([await edits(), await changes()]).toEqual([['vendor/lib', 'vendor/lib/README.md', 'vendor/lib/new.c'], []]);
});

it('a submodule can be moved to a commit that its remote has, or removed', async () => {
  const { lib, library, edits, inside, changes } = await withSubmodule();
  library.push({ 'README.md': 'newer' });
  git(lib, 'pull', 'origin', 'main');
  inside('add', 'vendor/lib');
  expect(readFileSync(join(lib, 'README.md'), 'utf8')).toBe('newer');
  expect([await edits(), await changes()]).toEqual([[], ['modified vendor/lib']]);
  inside('rm', '-f', 'vendor/lib');
  expect([await edits(), await changes()]).toEqual([[], ['modified .gitmodules', 'deleted vendor/lib']]);
});
