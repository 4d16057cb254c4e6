import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import which from 'which';
import { step } from '../../adapters/agents/scripted-model/script.ts';
import { diagnose } from '../../cli/doctor/doctor.ts';
import { checkConfig } from '../../config/load.ts';
import { sandboxStatus } from '../../workers/host-project.ts';
import { CLEAN, KEY, scripted } from '../agents/turn.ts';
import { need, serve } from '../sandbox/site.ts';
import { git, Repository } from '../support/repository.ts';
import { Story, until } from '../support/story.ts';

/** Tells the test's server who ran, and whether the factory's state was in sight. */
const CHECK_IN = `const [, , port, state, who] = process.argv;
const seen = (await import('node:fs')).existsSync(state + '/host/id');
await fetch('http://127.0.0.1:' + port + '/' + who + (seen ? '-unconfined' : ''));`;

const warnings = async (s: Story) => (await s.client.hosts()).flatMap((host) => host.warnings);

it('a card goes from draft to release with Claude Code and every command in the sandbox', async (context) => {
  const heard: string[] = [];
  const port = await serve(undefined, (url) => heard.push(url.slice(1)));
  const s = new Story({ env: { ANTHROPIC_API_KEY: KEY } });
  const checkIn = (who: string) => `node check-in.mjs ${port} ${s.dir}/state ${who}`;
  const library = new Repository(join(s.dir, 'library'));
  git(s.repo.clone, '-c', 'protocol.file.allow=always', 'submodule', 'add', library.origin, 'library');
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: checkIn('hook') }] }] };
  s.repo.push({ 'check-in.mjs': CHECK_IN, '.claude/settings.json': JSON.stringify({ hooks }) });

  const acceptance = [{ text: 'It greets.', check: `${checkIn('check')} && test -f src/hello.txt` }];
  const work = 'git -C library log --oneline && echo hello > src/hello.txt && git add -A && git commit -m Greet';
  const steps = {
    draft: [step.output({ outcome: 'It greets.', acceptance, scope: { in: ['src/**'], out: [] }, questions: [] })],
    readiness: [step.output({ ready: true })],
    implement: [
      step.bash(`${work} && ${checkIn('agent')}`),
      step.output({ status: 'done', summary: 'Greets.', files: ['src/hello.txt'] }),
    ],
    review: [step.read('src/hello.txt'), step.output(CLEAN)],
  };
  const model = await scripted(({ role }) => steps[role]);
  s.options.project = {
    sandbox: undefined,
    allow: { ports: [port] },
    agent: { kind: 'claude-code', baseUrl: model.url },
    setup: [checkIn('setup')],
    gate: ['test -z "$(git status --porcelain)"', checkIn('gate')],
    teardown: [checkIn('teardown')],
    release: [checkIn('release'), 'echo $JIDOKA_COMMIT > live'],
    health: [checkIn('health'), 'cat live'],
  };
  const config = checkConfig(s.config(), join(s.dir, 'temporal.config.ts'), { PATH: process.env.PATH });
  need(context, await sandboxStatus(config, config.projects.shop));
  await s.up();
  const before = s.repo.files();
  await s.merges(await s.add('Greet'));

  expect(s.repo.files().sort()).toEqual([...before, 'src/hello.txt'].sort());
  await until('teardown', () => heard.includes('teardown'));
  expect([...new Set(heard)].sort()).toEqual([
    'agent',
    'check',
    'gate',
    'health',
    'hook',
    'release',
    'setup',
    'teardown',
  ]);

  expect(await warnings(s)).toEqual([expect.stringMatching(/Claude Code [\d.]+ has not passed a probe.*--probe/)]);
  const found = await diagnose(s.wiring, { probe: true, quick: true, progress() {} });
  expect(found.filter(({ level }) => level !== 'ok')).toEqual([]);
  expect(found.filter(({ subject }) => subject.includes('Claude Code'))).toHaveLength(6);
  await until('the warning going', async () => (await warnings(s)).length === 0);
});

it('with no sandbox, a factory refuses to start and says what to install', async ({ skip }) => {
  if (process.platform !== 'linux') skip('macOS always has one.');
  const s = new Story({ project: { sandbox: undefined, autonomy: 'supervised' } });
  mkdirSync(join(s.dir, 'bin'));
  symlinkSync(await which('git'), join(s.dir, 'bin/git'));
  s.options.env = { PATH: join(s.dir, 'bin') };

  await expect(s.up()).rejects.toThrow(/shop: There is no sandbox.*sudo apt install .*bubblewrap/);
});
