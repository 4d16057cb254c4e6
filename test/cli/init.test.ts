import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import { checkConfig, loadConfig } from '../../config/load.ts';
import { sandboxStatus } from '../../workers/host-project.ts';
import { KEY, scripted } from '../agents/turn.ts';
import { need } from '../sandbox/site.ts';
import { git, Repository, scratch, writeFiles } from '../support/repository.ts';

const BIN = resolve('dist/cli/main.js');
const FAILS_MIDWAY = 'seq 900; echo FAIL: tax; seq 900; exit 1\n';

async function cloneWith(context, files, more = {}) {
  const dir = scratch();
  const repo = new Repository(dir, files);
  const file = join(repo.clone, 'temporal.config.ts');
  const passed = ['PATH', 'HOME', 'XDG_CACHE_HOME', 'TEMPORAL_CLI_PATH'].map((name) => [name, process.env[name]]);
  const env = { ...Object.fromEntries(passed), XDG_DATA_HOME: join(dir, 'data'), ...more };
  const config = checkConfig({ stateDir: dir, projects: { shop: { repo: '.' } } }, file, env);
  need(context, await sandboxStatus(config, config.projects.shop));
  const cli = (...args: string[]) =>
    execa(process.execPath, [BIN, ...args], { cwd: repo.clone, env, extendEnv: false, reject: false, stdin: 'ignore' });
  return { repo, file, cli, project: async () => (await loadConfig(file, {})).projects.clone };
}

it('init takes the gate that notices broken source, and doctor runs it, names what is wrong, and can leave it out', async (context) => {
  const model = await scripted(() => []);
  const { repo, cli, project } = await cloneWith(
    context,
    {
      '.gitlab-ci.yml': 'test:\n  script: [sh ci/test.sh, sh ci/lint.sh]\n',
      'ci/test.sh': 'node --check src/big.js\n',
      'ci/lint.sh': 'no-such-linter\n',
      Makefile: 'test:\n\ttrue\n',
      'src/big.js': 'module.exports = "the larger";\n',
      'src/small.js': 'exports.a = 1;\n',
    },
    { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: KEY },
  );
  const init = await cli('init');
  expect(init.stderr).toContain('$ sh ci/test.sh');
  expect(init.stdout).toMatch(
    /Left out +sh ci\/lint.sh.*as it should, with a deliberate error in `src\/big.js`.*green with a deliberate error in `src\/small.js`/s,
  );
  expect((await project()).gate).toEqual(['sh ci/test.sh']);
  writeFiles(repo.clone, { '.env': 'A=1\n' });
  expect(git(repo.clone, 'status', '--porcelain')).toBe('?? temporal.config.ts');
  expect(await cli('doctor')).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('the gate pass on') });

  repo.push({ 'ci/test.sh': 'no-such-runner\n', '.nvmrc': '4\n' });
  expect(await cli('doctor')).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/\.nvmrc asks for Node 4, and this host has.*`no-such-runner` is not installed/s),
  });
  expect((await cli('doctor', '--quick')).exitCode).toBe(0);

  repo.push({
    'jidoka.yaml': 'setup: sh install.sh\ngate: make test\n',
    'install.sh': 'echo The lock is stale; seq 9999; exit 1\n',
  });
  expect((await cli('doctor')).stdout).toMatch(/fails on the base.*The lock is stale.*9999/s);

  repo.push({ 'install.sh': FAILS_MIDWAY });
  expect((await cli('doctor')).stdout).toContain('FAIL: tax');
  expect(model.requests).toEqual([]);
});

it('init shows the failure of a gate that is red on the base, wherever in its output that lies', async (context) => {
  const { cli } = await cloneWith(context, {
    '.gitlab-ci.yml': 'test:\n  script: sh ci/test.sh\n',
    'ci/test.sh': FAILS_MIDWAY,
  });
  const { stdout, stderr } = await cli('init');
  expect(stdout + stderr).toMatch(/fails on the base.*FAIL: tax/s);
});

it('where rules find nothing, init offers the agent, which runs commands under its cap and is held to the same proof', async (context) => {
  const model = await scripted(({ nth }) => [
    step.bash('echo tried > src/a.js; cat src/a.js'),
    step.output({ setup: [], gate: [nth === 1 ? 'true' : 'node --check src/a.js'] }),
  ]);
  const env = { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: KEY };
  const { file, cli, project } = await cloneWith(context, { 'src/a.js': 'exports.a = 1;\n' }, env);
  expect((await cli('init')).stdout).toMatch(/No gate was found.*at most \$5.00, run `jidoka init --agent`/s);
  const written = readFileSync(file, 'utf8');
  expect(model.requests).toEqual([]);

  expect(await cli('init', '--agent')).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('stays green') });
  expect(readFileSync(file, 'utf8')).toBe(written);
  expect(await cli('init', '--agent', '2')).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('at most $2.00'),
  });
  expect((await project()).gate).toEqual(['node --check src/a.js']);
});

it("init goes by the remote's default branch, says that a charter is not pushed, and writes nothing when it is stopped", async (context) => {
  const { repo, file, cli, project } = await cloneWith(context, { Makefile: 'test:\n\tsleep 600\n' });
  const running = cli('init');
  running.stderr.on('data', (text) => String(text).includes('$ make test') && running.kill('SIGINT'));
  expect([(await running).exitCode, existsSync(file)]).toEqual([1, false]);

  git(repo.clone, 'checkout', '-b', 'feature');
  writeFiles(repo.clone, { 'jidoka.yaml': 'gate: make test\n' });
  git(repo.clone, 'add', '.');
  git(repo.clone, 'push', 'origin', 'feature');
  git(repo.clone, 'update-ref', '--no-deref', '-d', 'refs/remotes/origin/HEAD');
  expect((await cli('init')).stdout).toContain('jidoka.yaml is not on main');
  expect((await project()).base).toBe('main');
});

it("init finds the gate that a charter leaves out, and tries it after the charter's own set-up", async (context) => {
  const { cli, project } = await cloneWith(context, {
    'jidoka.yaml': 'image: false\nsetup: touch ready\n',
    '.gitignore': 'ready\n',
    Makefile: 'test:\n\ttest -e ready && node --check src/a.js\n',
    'src/a.js': 'exports.a = 1;\n',
  });
  expect((await cli('init')).stdout).toContain('pass on the base');
  expect(await project()).toMatchObject({ setup: ['touch ready'], gate: ['make test'] });
});

const WITH_A_GATE = { Makefile: 'test:\n\tnode --check src/a.js\n', 'src/a.js': 'exports.a = 1;\n' };

it("init runs pre-commit from the project's virtual environment when the host has none that works", async (context) => {
  const { cli, project } = await cloneWith(context, {
    'jidoka.yaml': 'setup: mkdir -p .venv/bin && install tools/pre-commit .venv/bin\n',
    '.gitignore': '.venv\n',
    ...WITH_A_GATE,
    '.pre-commit-config.yaml': 'Only the program in .venv reads this.\n',
    'tools/pre-commit': '#!/bin/sh\ntest "$1" = run\n',
  });
  await cli('init');
  expect((await project()).preCommit).toEqual(['.venv/bin/pre-commit run']);
});

it('init finds the convention of the commits, keeps the hook that works, and names the one that does not', async (context) => {
  const { cli, project } = await cloneWith(context, {
    ...WITH_A_GATE,
    '.releaserc': '{}',
    '.husky/commit-msg': 'grep -q "^fix: " "$1"\n',
    '.husky/pre-commit': 'no-such-linter\n',
  });
  expect((await cli('init')).stdout).toMatch(
    /Commits +conventional\n +Hooks .*commit-msg.*\n +Left out .*pre-commit \(`no-such-linter` is not installed\)/,
  );
  const { commit, commitCheck, preCommit } = await project();
  expect([commit, commitCheck, preCommit]).toEqual([
    'conventional',
    [expect.stringContaining('.husky/commit-msg')],
    undefined,
  ]);
});
