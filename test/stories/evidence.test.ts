import { createHash } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { identify } from '../../adapters/local/shell/process-table.ts';
import { readJson } from '../../domain/ports/artifacts.ts';
import { receiptRef } from '../../domain/receipts/receipt.ts';
import { githubStory } from '../github/story.ts';
import { serve } from '../support/api.ts';
import { accessibilityFaults, findChromium, launch, openBoard } from '../support/browser.ts';
import { BUILDERS, blueprint, filePlan, planned } from '../support/plans.ts';
import type { Play } from '../support/playing-agent.ts';
import { ProcessFactory } from '../support/process-factory.ts';
import { Story, story, until } from '../support/story.ts';

const FILES = {
  'src/fee.js': 'exports.fee = () => 5;\n',
  'test/fee.test.js': "require('assert').equal(require('../src/fee.js').fee(1), 5);\n",
};
const FEE = 'exports.fee = (total) => {\n  if (total >= 50) return 0;\n  return 5;\n};\n';
const CHECK = `node -p "require('./src/fee.js').fee(80)" | grep -x 0`;
const TESTS = 'for test in test/*.js; do node "$test" || exit 1; done';

/** A gate that does this first when the probe runs it. */
const gateWith = (inProbe: string, card = '') => `case $PWD in */${card}*-probe/*) ${inProbe};; esac; ${TESTS}`;
const draft = (play: Play) =>
  play.contract({ scope: { in: ['**'], out: [] }, acceptance: [{ text: 'Large orders ship free.', check: CHECK }] });
const writing = (test: string) => (play: Play) =>
  play.write({ 'src/fee.js': FEE, 'test/free.test.js': `const { fee } = require('../src/fee.js');\n${test}\n` });

it('a test that checks nothing is caught, in the ask, by the reviewer, on the board and in the receipt', async () => {
  const s = await story({
    files: FILES,
    // The probe waits for the ask, so that its findings come late.
    gate: gateWith('until [ -f "$HOME/asked" ]; do sleep 0.05; done'),
    project: { autonomy: 'approve-merge', evidence: { explain: 'always' } },
    script: {
      draft,
      implement: writing('fee(80);'),
      explain: (play) => ({ explanation: `It waives the fee. History: ${play.git('log', '--all', '--format=%s')}` }),
      review: (play) => ({
        findings: play.nth === 1 ? [] : [{ severity: 'major', file: 'test/free.test.js', text: 'It asserts nothing.' }],
      }),
    },
  });
  const key = await s.add('Free shipping');
  const ask = await s.asks(key, 'merge');
  expect(ask.text).toMatch(/Red on the base, green now: Large orders.*still running.*It waives the fee/s);
  expect(s.agent.turns('explain')[0].prompt + (await s.details(key)).evidence?.explanation).not.toMatch(
    /shipping|ship free/,
  );
  expect(s.agent.turns('review')[0].prompt).toContain('It waives the fee.');

  writeFileSync(join(s.dir, 'asked'), '');
  const later = await until('the second look', async () => {
    const now = (await s.card(key)).ask;
    return now?.text.includes('It asserts nothing.') ? now : null;
  });
  expect(later.id).toBe(ask.id);
  for (const text of [later.text, s.agent.turns('review')[1].prompt])
    expect(text).toMatch(/`test\/free.test.js` pass on the old source.*No test fails when `src\/fee.js:2`/s);

  const program = findChromium();
  if (program) {
    const browser = await launch(program);
    onTestFinished(() => browser.close());
    const viewport = { width: 375, height: 740 };
    const { page, faults } = await openBoard(browser, await (await serve(s)).signInLink('ana'), { viewport });
    await page.getByRole('link', { name: 'Free shipping' }).click();
    await page.getByText('Survived').first().waitFor();
    await page.getByText('Red on the base, green now').click();
    await page.getByRole('figure', { name: 'On the base' }).getByText('It exited with code 1.').waitFor();
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: join(process.env.SCREENSHOTS, 'evidence.png'), fullPage: true });
    expect([...faults, ...(await accessibilityFaults(page))]).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth <= innerWidth')).toBe(true);
  }

  expect((await s.reply(key, { kind: 'approve' }, ask.id)).status).not.toBe('refused');
  await s.merges(key, ask);
  const { life } = await s.card(key);
  const envelope = await readJson<{ payload: string }>(s.wiring.artifacts, receiptRef({ project: 'shop', key }, life));
  const { evidence, gate } = JSON.parse(Buffer.from(envelope?.payload ?? '', 'base64').toString()).predicate;
  expect(evidence).toMatchObject({
    tree: gate.tree,
    tests: { finished: true, failOnOldSource: false },
    explained: true,
  });
  const stored = (await s.wiring.artifacts.read(evidence.ref)) ?? '';
  expect(createHash('sha256').update(stored).digest('hex')).toBe(evidence.sha256);
});

it('a probe that hangs gives its slot to a gate, and leaves nothing when its card merges', async () => {
  const s = await story({
    files: FILES,
    gate: gateWith('echo $$ >> "$HOME/probes"; exec sleep 100'),
    config: { host: { gates: 1 } },
    project: { autonomy: 'approve-merge' },
    script: { draft, implement: writing('process.exit(fee(50));') },
  });
  const key = await s.add('Free shipping');
  const ask = await s.asks(key, 'merge');
  await until('the probe', () => s.lines('probes').length > 0);
  // The queue has to gate the moved base, in the one slot.
  s.repo.push({ 'README.md': 'Moved on.\n' });
  await s.approve(key);
  await s.merges(key, ask);
  for (const pid of s.lines('probes')) expect(identify(Number(pid))).toBeNull();
  for (const folder of ['worktrees', 'desks', 'ports'])
    expect(readdirSync(join(s.dir, 'state/host', folder))).toEqual([]);
  expect((await s.details(key)).evidence?.probe).toMatchObject({ pending: false, ended: null });
});

it('a blocking probe lets sound tests merge by themselves, and stops at its time limit', async () => {
  const s = await story({
    files: FILES,
    gate: gateWith('sleep 100', 'slow'),
    project: { evidence: { tests: 'block' } },
    script: { draft, implement: writing('process.exit(fee(50));') },
  });
  const sound = await s.add('Sound');
  await s.merges(sound);
  const { oldSource, mutants = [] } = (await s.details(sound)).evidence?.probe ?? {};
  expect([oldSource?.failure?.name, ...mutants.map(({ caughtBy }) => caughtBy)]).toEqual(
    Array(4).fill(expect.stringContaining(TESTS)),
  );

  s.options.project = { evidence: { tests: 'block', timeLimit: '2s' } };
  s.agent.script = { implement: (play) => play.write({ 'src/more.js': 'exports.more = 1;\n' }) };
  await s.up();
  expect((await s.asks(await s.add('Slow'), 'merge')).text).toMatch(/does not pass the test probe.*time ?limit/is);
});

it.each([
  ['names the test has seen it fail', '$test', 'done'],
  ['fails for another reason says nothing', 'offline', 'failed'],
])('a set-up that compiles the tests and %s', async (_, error, ended) => {
  const s = await story({
    files: FILES,
    gate: TESTS,
    project: {
      setup: [
        `for test in test/*.js; do node $test 2>/dev/null || { echo "[ERROR] ${error} src/fee.js"; exit 1; }; done`,
      ],
      autonomy: 'approve-merge',
      evidence: { tests: 'block' },
    },
    script: { draft, implement: writing('process.exit(fee(50));') },
  });
  const key = await s.add('Free shipping');
  await s.asks(key, 'merge');
  const { probe } = (await s.details(key)).evidence;
  expect([probe.ended, Boolean(probe.oldSource?.failure), probe.mutants.length]).toEqual([ended, ended === 'done', 3]);
});

it('late evidence reaches the pull request, and a cancel ends the probe', async () => {
  const { s, file, pullOf, ended } = await githubStory({
    // The run on the old source waits for the ask, and the first broken line hangs.
    gate: gateWith(
      `until [ -f "$HOME/asked" ]; do sleep 0.05; done; grep -q total src/fee.js && echo $$ >> "$HOME/probes" && exec sleep 100`,
    ),
    project: { autonomy: 'approve-merge' },
    script: { draft, implement: writing('fee(80);') },
  });
  s.repo.push(FILES);
  await s.up();
  const key = file('Free shipping');
  const ask = await s.asks(key, 'merge');
  writeFileSync(join(s.dir, 'asked'), '');
  await until('the new description', async () => (await pullOf(key)).body.includes('pass on the old source too'));
  expect((await pullOf(key)).body).toMatch(/Red on the base, green now.*On the base:.*code 1.*Now:/s);
  expect((await s.card(key)).ask?.id).toBe(ask.id);

  const pid = await until('the next run', () => s.lines('probes')[0]);
  await s.control(key, 'cancel');
  await ended(key);
  expect(identify(Number(pid))).toBeNull();
  expect(readdirSync(join(s.dir, 'state/host/worktrees'))).toEqual([]);
});

it("explains each card that may be a plan's last merge, and no other", async () => {
  const explain = () => ({ explanation: 'It adds a file.' });
  const plan = () => blueprint([planned('a'), planned('b'), planned('c', ['a'])]);
  const s = await story({ project: { evidence: { explain: 'plans' } }, script: { ...BUILDERS, plan, explain } });
  await s.merges(await filePlan(s));
  expect(
    s.agent
      .turns('explain')
      .map(({ card }) => card.key[0])
      .sort(),
  ).toEqual(['b', 'c']);
});

it('a merged pull request does not say that the probe still runs, and a clean revert gets one too', async () => {
  const { s, file, pullOf, ended } = await githubStory({
    gate: gateWith('exec sleep 100'),
    script: { draft, implement: writing('fee(80);') },
  });
  s.repo.push(FILES);
  await s.up();
  const before = s.repo.files();
  const key = file('Free shipping');
  await ended(key);
  expect((await pullOf(key)).body).toContain('The card ended before the test probe did.');

  const revert = await s.client.revert({ key });
  // It deletes a test, so it asks at any autonomy.
  const ask = await s.asks(revert.key, 'merge');
  await s.approve(revert.key);
  expect(await s.merges(revert.key, ask)).toMatchObject({
    mergedCommit: s.repo.tip(),
    pullRequest: expect.any(String),
  });
  expect([s.repo.files(), s.roles(revert.key)]).toEqual([before, []]);
  expect((await pullOf(revert.key)).title).toBe('Revert: Free shipping');
});

it('a host that is killed during the probe ends what that left running, and probes again', async () => {
  const s = new Story({
    files: FILES,
    gate: gateWith('[ -f "$HOME/probes" ] || { echo $$ > "$HOME/probes"; exec sleep 100; }'),
    config: { artifacts: { kind: 'folder', dir: 'shared' }, host: { id: 'one' }, stateDir: 'one' },
    project: { evidence: { tests: 'block' }, timeouts: { host: '3s' } },
    script: { draft },
  });
  const hosts = new ProcessFactory(s.dir, s.config());
  onTestFinished(() => hosts.close());
  // The turns need the host in this process, and the kill needs one in another. The probe waits while its card is paused.
  s.agent.script.implement = async (play) => {
    await s.control(play.request.card.key, 'pause');
    return writing('process.exit(fee(50));')(play);
  };
  await s.up();
  const key = await s.add('Free shipping');
  await until('the pause', async () => (await s.card(key)).status.startsWith('Paused'));
  await s.up(['control']);
  await hosts.start('host', 'one');
  await s.control(key, 'resume');
  const pid = Number(await until('the probe', () => s.lines('probes')[0]));
  await hosts.kill('one');

  await s.up();
  await s.merges(key);
  expect((await s.details(key)).evidence?.probe).toMatchObject({ ended: 'done', oldSource: { failure: {} } });
  expect(identify(pid)).toBeNull();
  expect(s.roles()).toEqual(['draft', 'readiness', 'implement', 'review']);
  expect(readdirSync(join(s.dir, 'one/host/worktrees'))).toEqual([]);
});
