import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { identify } from '../../adapters/local/shell/process-table.ts';
import { loadConfig } from '../../config/load.ts';
import { git, Repository, scratch, writeFiles } from '../support/repository.ts';
import { until } from '../support/story.ts';

const BIN = resolve('dist/cli/main.js');
const env = Object.fromEntries(
  ['PATH', 'HOME', 'XDG_CACHE_HOME', 'TEMPORAL_CLI_PATH'].map((name) => [name, process.env[name]]),
);

/** It hangs in its first implement turn, and says something that would steer a terminal. */
const AGENT = `
import fs from 'node:fs';
const { role } = JSON.parse(fs.readFileSync(0, 'utf8'));
const pidFile = new URL('agent.pid', import.meta.url);
console.log('\\x1b[2Jthinking as ' + role);
if (role === 'implement' && !fs.existsSync(pidFile)) {
  fs.writeFileSync(pidFile, String(process.pid));
  await new Promise((resolve) => setTimeout(resolve, 600_000));
}
if (role === 'implement') fs.writeFileSync('src/a.txt', 'hello\\n');
const output = {
  draft: { outcome: 'It greets.\\x1b]0;title\\x07', acceptance: [], scope: { in: ['src'], out: [] }, questions: [] },
  readiness: { ready: true },
  implement: { status: 'done', summary: 'Greeted.', files: ['src/a.txt'] },
  review: { findings: [] },
}[role];
console.log(JSON.stringify({ output, costUsd: 0.25 }));
`;

function workplace(shop: object = {}) {
  const dir = scratch();
  const repo = new Repository(dir);
  const agent = { kind: 'command', command: [process.execPath, './agent.mjs'] };
  const project = {
    repo: 'origin.git',
    agent,
    gate: ['true'],
    sandbox: 'off',
    retry: { backoff: '100ms' },
    timeouts: { host: '6s' },
    ...shop,
  };
  const config = { stateDir: 'state', api: { port: 0 }, projects: { shop: project } };
  mkdirSync(join(dir, 'cards'));
  writeFiles(dir, { 'temporal.config.ts': `export default ${JSON.stringify(config)};`, 'agent.mjs': AGENT });
  const cli = (...args: string[]) =>
    execa(process.execPath, [BIN, ...args], { cwd: dir, env, extendEnv: false, reject: false, stdin: 'ignore' });

  async function up() {
    const running = cli('up');
    onTestFinished(async () => {
      running.kill('SIGTERM');
      await running;
    });
    let said = '';
    for (const stream of [running.stdout, running.stderr]) stream.on('data', (text) => (said += text));
    await until('`up` to be ready', () => /^ready/m.test(said) || running.exitCode !== null);
    expect(said).toMatch(/^ready.*http:/m);
    return { running, said: () => said };
  }

  // The file is there, and empty, before the pid is written to it.
  const pidFile = join(dir, 'agent.pid');
  const hangingAgent = () => until('the turn', () => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
  return { dir, repo, cli, up, hangingAgent };
}

it('a person carries a card through the commands, across a kill of the factory in mid-turn', async () => {
  const { dir, repo, cli, up, hangingAgent } = workplace();
  const { running } = await up();
  expect(await cli('up')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('already running') });
  const { key } = JSON.parse((await cli('add', 'Greet', '--json')).stdout);
  async function asks(kind: string, words: string) {
    await until(`the ${kind} ask`, () => readFileSync(`${dir}/cards/${key}.md`, 'utf8').includes(words));
    const { ask } = JSON.parse((await cli('status', key, '--json')).stdout);
    expect(ask.kind).toBe(kind);
    return ask;
  }

  const { id } = await asks('contract', 'Approve this contract?');
  const status = (await cli('status', key)).stdout;
  expect(status.split('\n')[0]).toBe(
    `${key}: Waiting for approval of the contract. Next: jidoka approve ${key} --ask ${id}`,
  );
  expect(await cli('approve', key, 'nothing')).toMatchObject({
    exitCode: 1,
    stdout: `${key}: Contract approved.`,
    stderr: expect.stringContaining('no card nothing'),
  });

  const orphan = await hangingAgent();
  running.kill('SIGKILL');
  await until('the kill', () => !identify(running.pid ?? 0));
  expect(identify(orphan)).not.toBeNull();
  const second = await up();
  expect(identify(orphan)).toBeNull();

  await asks('merge', 'jidoka diff');
  expect((await cli('diff', key)).stdout).toContain('+hello');
  await cli('approve', key);
  const logs = (await cli('logs', key, '-f')).stdout;
  expect(logs).toMatch(/thinking as draft.*The host stopped during the turn.*Merged as/s);
  expect(logs + status).not.toContain('\x1b');
  expect(repo.landed('src/a.txt')).toBe('hello');

  writeFiles(dir, { 'state/host/packages/former/a': 'x' });
  expect((await cli('clean', '--dry-run')).stdout).toMatch(/cache +former: packages +\d+ KB.*would free/s);
  expect(JSON.parse((await cli('clean', '--json')).stdout).items).toContainEqual(
    expect.objectContaining({ kind: 'cache' }),
  );
  expect(await cli('clean')).toMatchObject({ exitCode: 0, stdout: 'There is nothing to free.' });

  second.running.kill('SIGTERM');
  expect((await second.running).exitCode).toBe(0);
  expect(await cli('status')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('jidoka up') });
}, 240_000);

it('`run` starts a factory of its own, and stops at an ask when nobody is at the terminal', async () => {
  const { stdout, exitCode } = await workplace().cli('run', 'Greet');
  expect(stdout).toMatch(/thinking as draft.*Approve this contract\?.*Next: jidoka approve/s);
  expect(exitCode).toBe(1);
});

it('a saved configuration takes effect with no restart and no turn lost, and a bad one changes nothing', async () => {
  const { dir, repo, cli, up, hangingAgent } = workplace({ autonomy: 'lights-out' });
  const file = join(dir, 'temporal.config.ts');
  const first = JSON.parse(readFileSync(file, 'utf8').slice('export default '.length, -1));
  const { said } = await up();
  async function save(files: Record<string, string>, words: RegExp) {
    const seen = said().length;
    writeFiles(dir, files);
    await until(String(words), () => words.test(said().slice(seen)));
  }
  const configured = (changes: object) => ({
    'temporal.config.ts': `export default ${JSON.stringify({ ...first, ...changes })};`,
  });
  const { key } = JSON.parse((await cli('add', 'Greet', '--json')).stdout);
  const agent = await hangingAgent();

  await save({ 'temporal.config.ts': 'export default {' }, /refused.*cannot be loaded/);
  expect(await cli('status', key)).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('last good') });
  await save(configured({ projects: { shop: { ...first.projects.shop, base: 'mian' } } }), /refused.*no branch mian/);
  await save(configured({ projects: { shop: { ...first.projects.shop, gate: undefined } } }), /refused.*no gate/);
  const shop = { ...first.projects.shop, setup: ['test "$KEY" = new'], setupEnv: ['KEY'], autonomy: 'approve-merge' };
  const other = { ...first.projects.shop, tracker: { kind: 'files', dir: 'more' } };
  await save(
    configured({ api: { port: 1 }, stateDir: 'elsewhere', projects: { shop, other } }),
    /until a restart: stateDir, api\./,
  );
  await save({ '.env': 'KEY=old' }, /in effect/);
  await save({ '.env': 'KEY=new' }, /in effect/);
  expect(identify(agent)).not.toBeNull();

  process.kill(agent, 'SIGKILL');
  await until('the merge ask', () => readFileSync(`${dir}/cards/${key}.md`, 'utf8').includes('approval of the merge'));
  writeFiles(dir, { 'more/a.md': 'Greet too.' });
  await until("the new project's merge", () => repo.commits() === 2);
});

it('usage and configuration errors exit 2, and doctor names what is wrong', async () => {
  const { cli } = workplace({ gate: undefined, agent: { kind: 'command', command: ['no-such-agent'] } });
  expect(await cli('up')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('projects.shop: This project has no gate'),
  });
  expect((await cli('retry', 'a', '--budget', 'lots')).exitCode).toBe(2);
  const missing = await cli('status', '--config', join(scratch(), 'none.ts'), '--json');
  expect([missing.exitCode, JSON.parse(missing.stdout).error]).toEqual([2, expect.stringContaining('jidoka init')]);
  expect(await cli('add', '--quiet is broken')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('`--`') });
  expect(await cli('doctor')).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/ok +shop, repository.*error +shop, gate.*no-such-agent was not found.*Fix:/s),
  });
});

it('init writes the vendors that are named, in a file that loads, and nothing for a wrong one', async () => {
  const { repo } = workplace();
  git(repo.clone, 'remote', 'set-url', 'origin', 'git@gitlab.example.com:acme/web/shop.git');
  const init = (...args: string[]) =>
    execa(process.execPath, [BIN, 'init', ...args], { cwd: repo.clone, env, extendEnv: false, reject: false });
  expect(await init('--slack', '#general', '--slack-approver', 'U01AB')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("channel's id"),
  });
  const { stdout } = await init(
    '--tracker',
    'jira:https://acme.atlassian.net/browse/SHOP-12',
    '--slack',
    'C01AB',
    '--slack-approver',
    'U01AB',
  );
  expect(stdout).toContain('JIRA_EMAIL, JIRA_API_TOKEN, GITLAB_TOKEN, SLACK_BOT_TOKEN');
  expect((await loadConfig(join(repo.clone, 'temporal.config.ts'))).projects.clone).toMatchObject({
    tracker: { kind: 'jira', url: 'https://acme.atlassian.net', project: 'SHOP' },
    codeHost: { kind: 'gitlab' },
    chat: { channel: 'C01AB', approvers: ['U01AB'] },
  });
});

it("init keeps a new folder of cards out of git's reach, and doctor names what would be passed over", async () => {
  const { dir, repo, cli } = workplace({ agent: { kind: 'command', command: ['sh', './none.sh'] } });
  await execa(process.execPath, [BIN, 'init'], { cwd: repo.clone, env, extendEnv: false });
  writeFiles(repo.clone, { 'cards/a.md': 'Greet.' });
  git(repo.clone, 'stash', '-u');
  expect(existsSync(join(repo.clone, 'cards/a.md'))).toBe(true);

  repo.push({ 'Jidoka.yml': 'gate: [make]' });
  writeFiles(dir, { 'cards/b.md.txt': '', 'cards/more/c.md': '' });
  const { stdout } = await cli('doctor');
  expect(stdout).toMatch(/has Jidoka.yml.*b.md.txt, more.*none.sh does not exist/s);
});

it('a short command loads no worker and no vendor SDK', async () => {
  const { dir } = workplace({ agent: { kind: 'claude-code' } });
  const hooks = `export const load = (url, context, next) => (require('fs').writeSync(2, url + '\\n'), next(url, context));`;
  writeFiles(dir, {
    'hooks.mjs': `import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);\n${hooks}`,
    'spy.mjs': "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);",
  });
  const { stderr } = await execa(process.execPath, ['--import', './spy.mjs', BIN, 'status'], {
    cwd: dir,
    env,
    extendEnv: false,
    reject: false,
  });
  const files = stderr.match(/^file:.*/gm) ?? [];
  // A bundle names each file that it holds in a comment.
  const bundled = files.flatMap((url) => readFileSync(new URL(url), 'utf8').match(/^\/\/ .*node_modules\/.*/gm) ?? []);
  const loaded = [...files, ...bundled].join('\n');
  expect(loaded).toContain('@temporalio/client');
  expect(loaded).not.toMatch(/@temporalio\/worker|@anthropic-ai|@octokit|@linear|@slack|@openai|@secretlint/);
});

it('the demo shows a question and a repair, and ends with what was merged', async () => {
  const { stdout, stderr, exitCode } = await workplace().cli('demo', '--auto');
  expect(stderr).not.toContain('--probe');
  expect(stdout).toMatch(/scripted.*Approve this contract.*A question.*The gate is red.*Repairing.*Reviewing/s);
  expect([exitCode, stdout.split('\n').at(-1)]).toEqual([0, expect.stringMatching(/^Merged ".+" into main as \w+\.$/)]);
}, 240_000);

it('a signal asks to stop although a library listens for the exit too', async () => {
  const script = `
    import { askedToStop } from '${resolve('build/cli/commands/parts.js')}';
    import { execa } from 'execa';
    const asked = askedToStop();
    const child = execa('sleep', ['60'], { reject: false });
    process.kill(process.pid, 'SIGTERM');
    await asked;
    child.kill();
    await child;
    console.log('stopped in order');`;
  const ran = await execa(process.execPath, ['--input-type=module', '-e', script], { reject: false });
  expect(ran).toMatchObject({ exitCode: 0, stdout: 'stopped in order' });
});
