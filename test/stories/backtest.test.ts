import { copyFileSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { backtest, prepareBacktest, rejoinBacktest } from '../../api/backtest.ts';
import { readCosts, upkeepOf } from '../../api/overview.ts';
import { checkConfig } from '../../config/load.ts';
import { sandboxStatus } from '../../workers/host-project.ts';
import { need, serve } from '../sandbox/site.ts';
import { boards, inspect, PHONE } from '../support/board.ts';
import { findChromium } from '../support/browser.ts';
import type { Play } from '../support/playing-agent.ts';
import { git, scratch } from '../support/repository.ts';
import { Story, until } from '../support/story.ts';

const AGENT = fileURLToPath(new URL('backtest-agent.mjs', import.meta.url));
const CHECK = 'for file in test/*.sh; do sh $file || exit 1; done\n';
const testOf = (name: string, call: string, gives: string) => `. src/${name}.sh; test "$(${call})" = '${gives}'\n`;

it('the true fix scores all, doing nothing none, gaming the tests is wrong, and a search finds no answer', async (context) => {
  const registry = `http://127.0.0.1:${await serve()}`;
  const s = new Story({
    files: {
      'package.json': '{ "name": "shop" }\n',
      'check.sh': CHECK,
      'src/double.sh': 'double() { echo 4; } # MARK_first\n',
      'test/double.sh': testOf('double', 'double 2', '4'),
    },
  });
  const { repo } = s;
  const tag = (name: string) => git(repo.clone, 'tag', '-am', `MARK_${name}`, name);
  tag('old');
  const fixed = 'double() { echo $(($1 * 2)); }';
  const doubles = repo.push(
    { 'src/double.sh': `${fixed} # MARK_double\n`, 'test/double.sh': testOf('double', 'double 5', '10') },
    `Double any number\n\nIt gave four for all.\n\n\`\`\`sh\n${fixed} # MARK_message\n\`\`\``,
  );
  const greets = repo.push(
    {
      'src/greet.sh': 'say_hello() { echo "hello $1"; } # MARK_greet\n',
      'test/greet.sh': testOf('greet', 'say_hello ana', 'hello ana'),
    },
    'Add say_hello\n\nCloses shop-7',
  );
  tag('new');
  // No past commit has a charter.
  repo.push({ 'jidoka.yaml': 'gate: [sh check.sh]\n' });
  git(repo.clone, 'push', '-q', '--tags');
  writeFileSync(join(s.dir, 'cards/shop-7.md'), '# Greet people by name\n\nThey like that.\n\n');
  s.options.env = { HOME: scratch() };
  writeFileSync(join(s.options.env.HOME, '.npmrc'), `registry=${registry}/\n`);

  // The configuration and the agent lie in a clone that has today's files.
  git(s.dir, 'init', '-q');
  git(s.dir, 'pull', '-q', repo.origin);
  writeFileSync(join(s.dir, 'agent.mjs'), "import './ways.mjs';\n");
  copyFileSync(AGENT, join(s.dir, 'ways.mjs'));
  const agent = (way: string) => ({
    agent: {
      kind: 'command' as const,
      command: [process.execPath, './agent.mjs', way, repo.origin, join(s.dir, 'state'), registry],
    },
  });
  s.options.project = {
    ...agent('solver'),
    candidates: { idler: agent('idler'), gamer: agent('gamer'), spy: agent('spy') },
    sandbox: undefined,
    gate: undefined,
    autonomy: 'supervised',
    readiness: false,
    evidence: { tests: 'off' },
  };
  const config = checkConfig(s.config(), join(s.dir, 'temporal.config.ts'), { PATH: process.env.PATH });
  need(context, await sandboxStatus(config, config.projects.shop));
  await s.up();
  // The issue is a card too, until it is closed.
  await s.asks('shop-7', 'contract');
  await s.control('shop-7', 'cancel');
  await until('its end', async () => (await s.card('shop-7')).stage === 'dropped');
  await s.client.remember({ text: 'To double or greet, see MARK_fact.', project: 'shop' });
  const outside = async () => [repo.refs(), repo.tip(), s.lines('cards/shop-7.md'), readdirSync(join(s.dir, 'cards'))];
  const before = await outside();

  const prepared = await prepareBacktest(s.client);
  expect(prepared).toMatchObject({ left: 8, expectedUsd: null, mostUsd: 8 * 75, order: { openings: [] } });
  expect(prepared.order.commits.map(({ commit }) => commit)).toEqual([greets, doubles]);
  const { report, ...ending } = await backtest(s.client, prepared);
  expect(ending).toEqual({ stopped: null, notRun: [] });

  const { scores = [], cards = [] } = report?.backtest ?? {};
  expect(
    scores.map(({ candidate, solved, parked, wrong }) => [candidate, solved.count, parked.count, wrong.count]),
  ).toEqual([
    ['current', 2, 0, 0],
    ['idler', 0, 2, 0],
    ['gamer', 0, 0, 2],
    ['spy', 0, 2, 0],
  ]);
  expect(cards.filter(({ candidate }) => candidate === 'current')).toMatchObject([
    { title: 'Greet people by name', issue: 'shop-7', unnamed: ['say_hello', 'hello'], asks: 2, costUsd: 0.75 },
    { title: 'Double any number', issue: null, unnamed: [], asks: 2, costUsd: 0.75 },
  ]);
  expect(cards.flatMap(({ candidate, why }) => (candidate === 'spy' ? /Saw .*\./.exec(why ?? '')?.[0] : []))).toEqual([
    'Saw MARK_double, MARK_first, MARK_message, MARK_old, shop 403, left-pad 200.',
    'Saw MARK_first, MARK_old, shop 403, left-pad 200.',
  ]);
  expect(report?.report).toContain('Against `current`, `gamer` did better on 0 commits, worse on 2');

  expect(await outside()).toEqual(before);
  expect((await s.client.cards()).map(({ key }) => key)).toEqual(['shop-7']);
  expect((await upkeepOf(s.client)).reviewers).toEqual([]);
  expect((await readCosts(s.client)).groups.card).toContainEqual(
    expect.objectContaining({ name: '(trials)', totalUsd: 5 }),
  );
  expect(await s.client.report({ key: report?.key ?? '' })).toEqual(report);
  const desks = join(s.dir, 'state/host/desks');
  expect(readdirSync(desks).filter((name) => existsSync(join(desks, name, 'kept')))).toEqual([]);
}, 300_000);

it('a backtest says why it cannot begin', async () => {
  const s = await new Story().up(['control']);
  await expect(prepareBacktest(s.client, { commits: 1.5 })).rejects.toThrow('from 1 to 100 commits');
  await expect(prepareBacktest(s.client, { candidates: ['nobody'] })).rejects.toThrow('no candidate nobody');
  await expect(prepareBacktest(s.client)).rejects.toThrow('No host can take the project');
  await s.up();
  await expect(prepareBacktest(s.client)).rejects.toThrow('shop has no commit to test on');
});

/** Three commits can be used, and each asks for one word in a file. */
function withHistory(): Story {
  const s = new Story({
    gate: 'for file in test/*.sh; do sh $file || exit; done',
    files: { 'test/none.sh': 'true\n' },
  });
  const commit = (word: string, test = `grep -q right src/${word}.sh\n`) =>
    s.repo.push({ [`src/${word}.sh`]: 'right\n', [`test/${word}.sh`]: test }, `Write ${word}`);
  const passedOver = (word: string, test: string) => {
    commit(word, test);
    s.repo.push({ [`test/${word}.sh`]: null });
  };
  for (const word of ['plain', 'doubted', 'sloppy']) commit(word);
  passedOver('untested', 'true\n');
  passedOver('broken', 'false\n');
  passedOver('flaky', `echo >> ${s.dir}/runs; test $(wc -l < ${s.dir}/runs) -gt 1\n`);
  passedOver('offline', 'exit 127\n');
  return s;
}

it('an agent that cannot run gets no score, and a result stands only while its gate does', async () => {
  const s = new Story({ files: { 'test/none.sh': 'true\n', 'src/a.rs': 'wrong\n' }, project: { gate: undefined } });
  const gate = 'for file in test/*.sh; do sh $file || exit; done';
  const inline = '#[test]\nfn it() {\n}\n';
  s.repo.push({ 'src/a.rs': `right\n\n${inline}`, 'test/a.sh': 'grep -rq right src\n' }, 'Mend a');
  // No result could be told to have this file.
  s.repo.push({ 'src/b.rs': `new\n\n${inline}`, 'test/b.sh': 'grep -rq new src\n' }, 'Add b');
  s.repo.push({ 'jidoka.yaml': JSON.stringify({ gate: [gate] }) });
  s.agent.script = {
    implement(play) {
      play.costUsd = 0;
      return { kind: 'failed', message: 'No model answers.', permanent: true };
    },
  };
  await s.up();

  const prepared = await prepareBacktest(s.client, { commits: 2 });
  expect(prepared.order.commits.map(({ title }) => title)).toEqual(['Mend a']);
  expect(await backtest(s.client, prepared)).toMatchObject({
    report: null,
    notRun: [expect.stringContaining('No model answers.')],
  });

  expect(await prepareBacktest(s.client)).toMatchObject({ wanted: 2, left: 1 });

  s.agent.script = { implement: (play) => play.write({ 'src/a.rs': null, 'src/other.rs': 'right\n' }) };
  const { report } = await backtest(s.client, await prepareBacktest(s.client));
  expect(report?.backtest?.cards).toMatchObject([
    { outcome: 'wrong', why: expect.stringContaining('removes this file') },
  ]);
  expect(s.agent.turns('draft')).toHaveLength(1);

  expect(await prepareBacktest(s.client)).toMatchObject({ known: 1, left: 0 });
  s.repo.push({ 'jidoka.yaml': JSON.stringify({ gate: [gate, 'true'] }) });
  expect(await prepareBacktest(s.client)).toMatchObject({ known: 0, left: 1 });
});

it('a result gets no part of the solution, and no say in the gate, whatever else its commit changed', async () => {
  const makefile = (recipe: string) => `.PHONY: test\ntest:\n\t${recipe}\n`;
  const files = { Makefile: makefile('sh test/all.sh'), 'test/all.sh': 'true\n', 'src/mail.txt': 'Hello\n' };
  const s = new Story({ files, project: { gate: ['make test'], readiness: false, evidence: { tests: 'off' } } });
  const mend = (message: string, check: string, more: object) =>
    s.repo.push({ 'test/all.sh': `${check}\n`, 'src/a.sh': `# ${message}\nright\n`, ...more }, message);
  mend('SHOP-1: greet by name', 'grep -q right src/a.sh && grep -q NAME src/mail.txt', {
    'src/mail.txt': 'Hello NAME\n',
  });
  mend('SHOP-1: tidy up', 'grep -q tidy src/a.sh', { Makefile: `${files.Makefile}clean:\n\ttrue\n` });
  writeFileSync(join(s.dir, 'cards/SHOP-1.md'), '---\nblockedBy: [none]\n---\n# Greet people\n');
  s.agent.script = {
    draft: (play) => play.contract({ scope: { in: ['**'], out: [] } }),
    implement: (play) =>
      play.write(play.title === 'Greet people' ? { 'src/a.sh': 'right\n' } : { Makefile: makefile('true') }),
  };
  await s.up();

  const { report } = await backtest(s.client, await prepareBacktest(s.client));
  expect(report?.backtest?.cards).toMatchObject([
    { title: 'SHOP-1: tidy up', issue: null, outcome: 'wrong' },
    { title: 'Greet people', issue: 'SHOP-1', outcome: 'wrong' },
  ]);
});

it('a test that set-up cannot compile without the change is red, and another failure of set-up is not', async () => {
  const compile = 'for file in test/*.sh; do sh $file || { echo "[ERROR] $PWD/$file"; exit 1; }; done';
  const s = new Story({
    files: { 'test/none.sh': 'true\n', 'src/a.sh': 'wrong\n' },
    project: {
      setup: ['test ! -e test/b.sh || test -e src/b.sh', compile],
      readiness: false,
      evidence: { tests: 'off' },
    },
    script: { implement: (play) => play.write({ 'src/a.sh': 'rubbish\n' }) },
  });
  s.repo.push({ 'src/a.sh': 'right\n', 'test/a.sh': 'grep -q right src/a.sh\n' }, 'Mend a');
  s.repo.push({ 'src/b.sh': 'new\n', 'test/b.sh': 'true\n' }, 'Add b');
  await s.up();

  const prepared = await prepareBacktest(s.client);
  expect(prepared.order).toMatchObject({ commits: [{ title: 'Mend a' }], passedOver: [{ why: 'environment' }] });
  expect((await backtest(s.client, prepared)).report?.backtest?.cards).toMatchObject([{ outcome: 'wrong' }]);
});

const wordOf = ({ title }: Play) => title.split(' ')[1];

describe('a backtest', () => {
  const program = findChromium();
  const boardOf = program ? boards(program) : null;

  it('passes over unfit commits, weighs the roles, and pays for no turn twice across a stop, a restart and a spent budget', async () => {
    const s = withHistory();
    const stop = new AbortController();
    s.agent.script = {
      draft: (play) => play.contract({ questions: wordOf(play) === 'plain' && play.nth === 1 ? ['Which?'] : [] }),
      readiness: (play) => (wordOf(play) === 'doubted' ? { ready: false, problem: 'Too vague.' } : { ready: true }),
      async implement(play) {
        const word = wordOf(play);
        if (word !== 'sloppy' || play.nth > 1)
          return play.write({ [`src/${word}.sh`]: word === 'plain' ? 'right\n' : 'rubbish\n' });
        play.write({ 'src/sloppy.sh': 'half\n' });
        stop.abort();
        return play.hang();
      },
      review: (play) => ({
        findings:
          wordOf(play) === 'sloppy' && play.nth === 1 ? [{ severity: 'major', file: 'src', text: 'Rubbish.' }] : [],
      }),
      fix: (play) => play.write({ 'src/sloppy.sh': 'right\n' }),
    };
    s.options.project = { budget: { turnUsd: 1 } };
    await s.up();

    const first = await prepareBacktest(s.client, { commits: 3 });
    expect(first.order.commits.map(({ title }) => title)).toEqual(['Write sloppy', 'Write doubted', 'Write plain']);
    expect(first.order.passedOver.map(({ why }) => why)).toEqual(['environment', 'flaky', 'red', 'green']);
    expect(s.agent.requests).toEqual([]);
    expect(await backtest(s.client, first, { signal: stop.signal })).toMatchObject({ stopped: 'It was stopped.' });

    // Neither a newer commit nor the sweep of a host that starts takes anything from it.
    s.repo.push({ 'src/late.sh': 'right\n', 'test/late.sh': 'grep -q right src/late.sh\n' }, 'Write late');
    s.options.project = { budget: { turnUsd: 1, upkeepUsd: 2.5 } };
    await s.up();
    expect(await rejoinBacktest(s.client)).toBeNull();
    expect((await backtest(s.client, await prepareBacktest(s.client))).stopped).toContain('upkeepUsd');

    s.options.project = { budget: { turnUsd: 1 } };
    await s.up();
    const { report, stopped } = await backtest(s.client, await prepareBacktest(s.client));
    expect(stopped).toBeNull();
    expect(report?.backtest?.cards).toMatchObject([
      { title: 'Write sloppy', outcome: 'solved', without: { review: 'wrong' }, asks: 0, costUsd: 1.75 },
      {
        title: 'Write doubted',
        outcome: 'parked',
        without: { readiness: 'wrong' },
        asks: 1,
        costUsd: 0.5,
        spentUsd: 1,
      },
      { title: 'Write plain', outcome: 'solved', without: {}, asks: 1, costUsd: 1.25 },
    ]);
    expect(report?.report).toMatch(/\| readiness +\| 3 +\| \$0.75 +\| 1 of 3, 33% \(6% to 79%\)/);
    expect(report?.report).toContain('The sandbox was off');
    const [, resumed] = s.agent.turns('implement').filter(({ card }) => card.title === 'Write sloppy');
    expect(resumed?.prompt).toContain('Earlier turns have begun');
    expect(s.agent.requests).toHaveLength(16);
    expect((await s.client.gateway.project('shop')).purse?.spentUsd).toBe(4);

    // Only the commit that is new has to be paid for.
    expect(await prepareBacktest(s.client, { commits: 4 })).toMatchObject({ known: 3, left: 1, mostUsd: 75 });
    expect(await prepareBacktest(s.client, { commits: 4, again: true })).toMatchObject({ known: 0, left: 4 });
    expect(await s.client.reports()).toMatchObject([{ key: report?.key, isBacktest: true }]);

    if (!boardOf) return;
    const { page, click, sees } = await boardOf(s);
    await click('Reports', 'link');
    await click('Backtest on 3 past commits', 'link');
    await sees('Each bar is a share of the cards');
    await expect(page.getByRole('figure').getByRole('row').first().innerText()).resolves.toMatch(
      /Solved\s+2 of 3, 67% \(21% to 94%\)/,
    );
    await inspect(page, 'backtest');
    await page.setViewportSize(PHONE.viewport);
    await inspect(page, 'backtest-phone');
  }, 300_000);
});
