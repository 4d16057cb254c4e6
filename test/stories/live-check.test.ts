import { chmodSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { runLiveCheck } from '../../cli/doctor/live/check.ts';
import { planFor } from '../../cli/doctor/live/plan.ts';
import type { Observer } from '../../cli/doctor/live/steps.ts';
import { checkConfig } from '../../config/load.ts';
import type { Diagnosis } from '../../domain/ports/adapter.ts';
import { wire } from '../../workers/projects.ts';
import { findGitea } from '../gitea/program.ts';
import { GiteaRepository } from '../gitea/repository.ts';
import { GiteaServer } from '../gitea/server.ts';
import { startGithub } from '../github/connection.ts';
import { startGitlab } from '../gitlab/connection.ts';
import { FakeJira } from '../jira/fake.ts';
import { STATUSES } from '../jira/fake-project.ts';
import { FakeLinear } from '../linear/fake.ts';
import { FakeSlack } from '../slack/fake.ts';
import { ANA } from '../slack/fake-workspace.ts';
import { serve } from '../support/api.ts';
import { scratch, writeFiles } from '../support/repository.ts';
import { Story, until } from '../support/story.ts';

const gitea = await findGitea();
const machine = Object.fromEntries(
  ['PATH', 'HOME', 'XDG_CACHE_HOME', 'TEMPORAL_CLI_PATH'].map((name) => [name, process.env[name]]),
);

/** Checks the story's project, whether or not its factory is up. */
async function check(s: Story, { invite, report }: Partial<Observer> = {}) {
  const wiring = await wire(
    checkConfig(s.config(), join(s.dir, 'temporal.config.ts'), { ...machine, ...s.options.env }),
  );
  const lines: Diagnosis[] = [];
  await runLiveCheck(wiring, planFor(wiring.config, wiring.projects[0]), {
    signal: new AbortController().signal,
    invite,
    report(line) {
      lines.push(line);
      report?.(line);
    },
  });
  return lines;
}

const problems = (lines: Diagnosis[]) => lines.filter(({ level }) => level !== 'ok');
const textOf = (lines: Diagnosis[], subject: string) => lines.find((line) => line.subject === subject)?.text;

it.skipIf(!gitea)(
  'on a real Gitea it asks first, and leaves only a closed issue and pull request, after Ctrl-C too',
  { timeout: 300_000 },
  async () => {
    const server = await GiteaServer.start(gitea ?? '');
    onTestFinished(() => server.stop());
    const [dir, shop] = [scratch(), await GiteaRepository.create(server, true)];
    const trap = `touch ${dir}/ran`;
    const charter = { gate: [trap], release: [trap], health: [trap], commit: 'conventional' };
    await shop.api('POST /contents/jidoka.yaml', { content: btoa(JSON.stringify(charter)) });
    const real = await shop.file({ title: 'A real card', body: 'Leave me alone.' });
    const project = {
      ...{ repo: shop.repo, tracker: { kind: 'gitea' }, codeHost: { kind: 'gitea' }, sandbox: 'off' },
      agent: { kind: 'command', command: ['sh', '-c', trap] },
      routines: { often: { every: '1s', title: 'A routine' } },
      identity: { email: 'factory@example.com', signingKey: server.signingKey },
    };
    const config = { stateDir: 'state', temporal: { taskQueue: 'team' }, projects: { shop: project } };
    writeFiles(dir, { 'temporal.config.ts': `export default ${JSON.stringify(config)};` });
    mkdirSync(join(dir, 'tmp'));
    const env = { ...machine, ...shop.env, TMPDIR: join(dir, 'tmp'), TEMPORAL_NAMESPACE: 'team' };
    const doctor = (...args: string[]) =>
      execa(process.execPath, [resolve('dist/cli/main.js'), 'doctor', '--live', ...args], {
        ...{ cwd: dir, env, extendEnv: false, reject: false, all: true },
      });
    const standing = async () => ({
      refs: (await execa('git', ['ls-remote', shop.repo])).stdout
        .split('\n')
        .filter((ref) => !ref.includes('refs/pull/')),
      labels: await shop.api('GET /labels'),
      open: (await shop.api<{ number: number }[]>('GET /issues?state=open')).map(({ number }) => number),
      comments: await shop.comments(real),
      files: readdirSync(join(dir, 'tmp')).filter((name) => name.startsWith('jidoka-')),
    });
    const before = await standing();

    const unasked = await doctor();
    expect(unasked).toMatchObject({ exitCode: 2, stdout: expect.stringContaining('The branch jidoka/doctor-') });
    expect(await shop.api('GET /issues?state=all')).toHaveLength(1);

    const whole = await doctor('--yes', '--json');
    expect(whole.exitCode, whole.all).toBe(0);
    expect(problems(JSON.parse(whole.stdout))).toEqual([]);
    expect(await shop.api('GET /pulls?state=all')).toMatchObject([
      { merged: true, title: expect.stringMatching(/^\w+: jidoka live check/) },
    ]);
    expect(await standing()).toEqual(before);

    const interrupted = doctor('--yes');
    const opened = async () => (await shop.api<unknown[]>('GET /pulls?state=all')).length === 2;
    await until('the pull request', opened, 120, 50);
    interrupted.kill('SIGINT');
    expect(await interrupted).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('It was interrupted.') });
    expect(await standing()).toEqual(before);
    expect(['ran', 'state'].filter((name) => existsSync(join(dir, name)))).toEqual([]);
  },
);

it("on GitHub, Linear and Slack it hears a person's comments, and the team's running factory keeps its clicks and leaves the card alone", async () => {
  const [linear, slack] = await Promise.all([FakeLinear.start(), FakeSlack.start()]);
  onTestFinished(() => linear.stop());
  const s = new Story();
  const github = await startGithub(s.repo.origin);
  onTestFinished(() => s.factory?.stop());
  s.options.env = { ...linear.env(), ...github.env, ...slack.env };
  s.options.project = {
    ...{ repo: github.repo, tracker: linear.options, codeHost: { kind: 'github' }, chat: slack.options() },
    ...{ autonomy: 'supervised', poll: '1s' },
    pullRequest: { branch: 'feature/{key}', draft: true, labels: ['deploy'], reviewers: ['ana'] },
  };
  await serve(await s.up());
  await until('the socket', () => slack.connections === 1);
  const before = { refs: s.repo.refs(), tip: s.repo.tip() };

  let [real, sockets, shown] = ['', 0, ''];
  async function invite(request: string): Promise<void> {
    const [pull] = github.pulls.all();
    if (pull && request.includes('/pull/')) github.issues.comment(pull.number, '/jidoka approve');
    else {
      const { identifier, labels } = linear.issues[0];
      [sockets, shown] = [slack.connections, JSON.stringify(slack.messages)];
      await slack.click(await until('the ask', () => slack.offering('Approve the contract')), 'Approve the contract');
      // As an automation would that labels every new issue.
      linear.edit(identifier, { labels: [...labels, linear.label] });
      real = linear.file({ title: 'A real card' });
      await s.asks(real, 'contract');
      linear.comment(identifier, '/jidoka approve');
    }
    await new Promise(() => {});
  }
  const lines = await check(s, { invite });

  expect(problems(lines)).toEqual([]);
  expect(textOf(lines, 'contract approval')).toBe('Heard ana approve, in the tracker.');
  expect(textOf(lines, 'merge approval')).toBe('Heard ana approve, in the pull request.');
  expect(textOf(lines, 'change')).toContain('with a finding at its line');
  expect(textOf(lines, 'merge')).toContain('Merged into feature/doctor-');
  expect({ sockets, mentions: shown.includes('<@') }).toEqual({ sockets: 1, mentions: false });
  expect(slack.told(ANA)).toEqual([expect.stringContaining('so nothing was done')]);
  expect((await s.client.cards()).map(({ key }) => key)).toEqual([real]);
  expect(slack.showing('Jidoka live check')).toBeUndefined();
  expect(slack.threads()).toHaveLength(1);
  expect(linear.issues[0].state.type).toBe('completed');
  expect(github.issues.get(1).labels).toEqual([]);
  expect({ refs: s.repo.refs(), tip: s.repo.tip() }).toEqual(before);
});

it("on Jira and GitLab its card never matches the team's query, and it names a branch that it may not delete", async () => {
  const jira = await FakeJira.start();
  onTestFinished(() => jira.stop());
  const s = new Story();
  const gitlab = await startGitlab(s.repo.origin);
  s.options.env = { ...jira.env, ...gitlab.env };
  const tracker = { ...jira.options, jql: 'status = "To Do"' };
  s.options.project = { repo: gitlab.repo, tracker, codeHost: { kind: 'gitlab' } };
  const real = jira.file({ summary: 'A real card' });
  const hook =
    "#!/bin/sh\nif grep -E ' 0{40} refs/heads/jidoka/doctor-[0-9a-f]{8}$'; then echo Protected.; exit 1; fi\n";
  writeFiles(s.repo.origin, { 'hooks/pre-receive': hook });
  chmodSync(join(s.repo.origin, 'hooks/pre-receive'), 0o755);
  const teams = await (await wire(checkConfig(s.config(), join(s.dir, 'x.ts'), s.options.env))).projects[0].tracker();

  const offered: string[] = [];
  const lines = await check(s, {
    async invite() {
      jira.edit(jira.issues[1].key, { status: STATUSES.todo });
      offered.push(...(await teams.list()).map(({ key }) => key));
    },
  });

  const [left, ...others] = s.repo.refs().filter((ref) => ref !== 'refs/heads/main');
  expect(others).toEqual([]);
  expect(problems(lines)).toMatchObject([
    {
      subject: 'clean-up',
      text: expect.stringContaining('Protected.'),
      fix: expect.stringContaining(`--delete ${left}`),
    },
  ]);
  expect(offered).toEqual([real, real]);
  expect(gitlab.mergeRequests.all()).toMatchObject([{ state: 'merged' }]);
  expect(jira.issues.map(({ status }) => status)).toEqual([STATUSES.todo, STATUSES.done]);
  expect(jira.commentsOn(real)).toEqual([]);
  expect(s.repo.commits()).toBe(1);
});

it('a refused step is reported with its fix and cleaned up after, and a bad credential creates nothing', async () => {
  const slack = await FakeSlack.start();
  const s = new Story();
  const github = await startGithub(s.repo.origin);
  const kind = { kind: 'github' } as const;
  s.options.project = { repo: github.repo, tracker: kind, codeHost: kind, chat: slack.options() };
  s.options.env = { ...github.env, ...slack.env, SLACK_BOT_TOKEN: 'xoxb-revoked' };
  expect(await check(s)).toMatchObject([{ level: 'error', fix: expect.stringContaining('SLACK_BOT_TOKEN') }]);

  s.options.env = { ...github.env, ...slack.env };
  slack.errors['chat.postMessage'] = 'restricted_action';
  github.pulls.protection.approvals = 1;
  expect(problems(await check(s))).toMatchObject([
    { subject: 'chat', text: expect.stringContaining('restricted_action'), fix: expect.stringContaining('post') },
    { subject: 'merge', text: expect.stringMatching(/approv|review/i), fix: expect.stringContaining('rule') },
  ]);
  expect([1, 2].map((number) => github.issues.get(number).state)).toEqual(['closed', 'closed']);
  expect([...github.issues.labels.keys()]).toEqual([]);
  expect(s.repo.refs()).toEqual(['refs/heads/main']);
});
