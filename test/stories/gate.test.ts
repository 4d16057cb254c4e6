import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { receiptOf } from '../../api/records.ts';
import { git, writeFiles } from '../support/repository.ts';
import { Story, story, until } from '../support/story.ts';

const anywhere = (play) => play.contract({ scope: { in: ['**'], out: [] } });
const noChange = () => ({ status: 'no_change', reason: 'It is not the change.' });

it('a gate meets nothing that an earlier tree left, in its checkout or its temporary folder', async () => {
  const s = await story({
    files: { '.gitignore': 'build/\n', 'src/app.txt': 'fine\n' },
    project: { setup: ['mkdir -p build; cp -n src/app.txt build; cp -n src/app.txt "$TMPDIR"'] },
    gate: 'cat build/app.txt "$TMPDIR/app.txt" | grep -q fine && { ! test -f src/first || test -f src/second; }',
    script: {
      implement: (play) => play.write({ 'src/first': 'x' }),
      repair: (play) => (play.nth > 1 ? noChange() : play.write({ 'src/app.txt': 'broken\n', 'src/second': 'x' })),
    },
  });
  await s.parks(await s.add('Breaks the build in its repair'), 'gate_red');
});

it("a gate that has to rewrite the card's files is red, and one that rewrites the same without the card is not", async () => {
  const s = await story({
    files: { 'src/old.txt': 'broken\n', 'count.txt': '2\n' },
    gate: "date > README.md; ls src | wc -l | tr -d ' ' > count.txt; perl -pi -e s/broken/fine/ src/*.txt",
    script: {
      draft: anywhere,
      implement: (play) => play.write({ 'src/a.txt': 'broken\n' }),
      repair: (play) => play.write(play.nth === 1 ? { 'src/a.txt': 'fine\n' } : { 'count.txt': '3\n' }),
    },
  });
  await s.merges(await s.add('Needs the linter'));
  const blamed = s.agent.turns('repair').map(({ prompt }) => /because it rewrote (.*?), but/.exec(prompt)?.[1]);
  expect(blamed).toEqual(['`src/a.txt`', '`count.txt`']);
  expect(['src/a.txt', 'README.md'].map(s.repo.landed)).toEqual(['fine', 'A sample.']);
});

it('red and then green is flaky and buys no repair, unless only what the first run left made it green', async () => {
  const s = new Story({ project: { autonomy: 'approve-merge' }, script: { repair: noChange } });
  s.options.gate = `if test -f src/flaky; then ! mkdir ${s.dir}/once || { echo FAIL: race; seq 900; false; }; elif test -f src/cold; then ! mkdir warm; fi`;
  s.agent.script.implement = (play) => play.write({ [`src/${play.title}`]: 'x' });
  await s.up();
  const [flaky, cold] = [await s.add('flaky'), await s.add('cold')];
  await s.parks(cold, 'gate_red');
  const ask = await s.asks(flaky, 'merge');
  expect(ask.text).toContain('The gate is flaky');
  expect(s.roles(flaky)).not.toContain('repair');
  expect(s.agent.turns('review', flaky)[0].prompt).toMatch(/gate is flaky.*^FAIL: race$/ms);

  s.repo.push({ 'other.txt': 'The tree that lands is another.' });
  await s.approve(flaky);
  await s.merges(flaky, ask);
  const { facts } = await receiptOf(s.client, await s.card(flaky));
  expect(Object.fromEntries(facts).Gate).toContain('flaky');
});

it('a base that has gone red for a cause outside costs one repair that is told so, and clears itself', async () => {
  const s = new Story({ script: { repair: noChange } });
  const outage = join(s.dir, 'outage');
  s.options.gate = `test ! -e ${outage}`;
  await s.up();
  await s.merges(await s.add('Before'));
  writeFileSync(outage, '');
  const key = await s.add('During');
  const park = await s.parks(key, 'base_red');
  expect(s.agent.turns('repair').map(({ prompt }) => prompt)).toEqual([expect.stringContaining('on the base too')]);
  rmSync(outage);
  expect(await s.merges(key, park)).toMatchObject({ flaky: false });
  expect(s.agent.turns('repair')).toHaveLength(1);
});

it('a broken set-up parks one card before any turn, passes the ask on, and clears when it is mended', async () => {
  const s = new Story({ project: { budget: { turnUsd: 1, dayUsd: 4 } } });
  s.options.project = { ...s.options.project, setup: [`test -e ${s.dir}/registry || { echo NO-REGISTRY; false; }`] };
  await s.up();
  const keys = await Promise.all(['One', 'Two', 'Three'].map((title) => s.add(title)));
  const asking = (among) =>
    until('one ask, and the others waiting for it', async () => {
      const cards = await Promise.all(among.map(s.card));
      const [card, ...more] = cards.filter(({ ask }) => ask);
      const waiting = cards.filter(({ status }) => status.includes(`See ${card?.key}.`));
      return more.length === 0 && waiting.length === among.length - 1 ? card : null;
    });
  const first = await asking(keys);
  expect(first.ask).toMatchObject({ reason: 'base_red', text: expect.stringMatching(/^NO-REGISTRY$/m) });
  await s.control(first.key, 'cancel');
  const rest = keys.filter((key) => key !== first.key);
  await asking(rest);
  expect(s.roles()).toEqual([]);

  writeFileSync(join(s.dir, 'registry'), '');
  await until('the merges', () => s.repo.commits() === 3);
});

it('the drafter and the readiness check have what set-up made, and leave no trace', async () => {
  const s = new Story({ files: { '.gitignore': 'deps/\nout/\n' } });
  s.options.project = { setup: [`basename $PWD >> ${s.dir}/set-ups; mkdir deps; echo real > deps/tool`] };
  const seen = ({ request: { cwd } }) => [readFileSync(`${cwd}/deps/tool`, 'utf8'), existsSync(`${cwd}/out`)];
  const sights: unknown[] = [];
  const explore = (play, files, output) => {
    sights.push(seen(play));
    writeFiles(play.request.cwd, { 'out/log': 'x', 'src/try.txt': 'x', 'README.md': 'x', ...files });
    return output;
  };
  s.agent.script = {
    draft: (play) => explore(play, {}, play.contract()),
    readiness: (play) => explore(play, { 'deps/tool': 'patched' }, { ready: true }),
    implement: (play) => sights.push(seen(play)) && play.write({ 'src/a.txt': 'x' }),
  };
  await s.up();
  await s.merges(await s.add('Reproduce it'));
  expect(sights).toEqual(Array(3).fill(['real\n', false]));
  expect(git(s.repo.origin, 'show', '--name-only', '--format=')).toBe('src/a.txt');
  expect(s.lines('set-ups')).toEqual(['work', 'work', 'gate']);
});

it('a change to what checks the card is asked about first at every autonomy, also where only a newer base makes it one', async () => {
  const s = new Story({ files: { 'ci/check.sh': '! grep -rq broken src\n', 'ci/later.sh': 'true\n' } });
  const moved = join(s.dir, 'moved');
  s.options.gate = 'sh ci/check.sh';
  s.agent.script = {
    draft: anywhere,
    implement: (play) => play.write({ [`ci/${play.title}.sh`]: ':\n' }),
    review(play) {
      if (play.title === 'later' && !existsSync(moved)) s.repo.push({ 'ci/check.sh': 'sh ci/later.sh\n' });
      if (play.title === 'later') writeFileSync(moved, '');
      return { findings: [] };
    },
  };
  await s.up();
  for (const name of ['check', 'later']) {
    const key = await s.add(name);
    const ask = await s.asks(key, 'merge');
    expect(ask.text).toMatch(new RegExp(`Look closer:\n- The card changes its own checks.*: \`ci/${name}.sh\`\n`));
    await s.approve(key);
    await s.merges(key, ask);
  }
  expect(s.agent.turns('review')[0].prompt).toContain('It changes what checks it');
});

it('a card that skips a failing test waits for a person at every autonomy, and one that adds a test does not', async () => {
  const [test, skipped] = ["it('adds', adds);\n", "it.skip('adds', adds);\n"];
  const s = await story({
    files: { 'test/sum.test.js': test },
    gate: 'test ! -f src/broken.txt || grep -q skip test/sum.test.js',
    script: {
      draft: anywhere,
      implement: (play) =>
        play.write(play.title === 'Add' ? { 'test/more.test.js': skipped } : { 'src/broken.txt': 'x' }),
      repair: (play) => play.write({ 'test/sum.test.js': skipped }),
    },
  });
  await s.merges(await s.add('Add'));
  const key = await s.add('Break');
  const ask = await s.asks(key, 'merge');
  expect(ask.text).toMatch(/Look closer:\n- The card deletes or skips tests.*\n- `test\/sum.test.js` skips tests/);
  expect(s.repo.files()).not.toContain('src/broken.txt');
  await s.approve(key);
  await s.merges(key, ask);
});

it("a repair is told of a failure by paths that hold in its own checkout, and not by the gate's", async () => {
  const s = await story({
    gate: 'test ! -f src/a.txt || test -f src/b.txt || { echo "$PWD/src/a.txt:3: error: no tax"; exit 1; }',
    script: {
      implement: (play) => play.write({ 'src/a.txt': 'x' }),
      repair: (play) => play.write({ 'src/b.txt': 'x' }),
    },
  });
  await s.merges(await s.add('Add tax'));
  expect(s.agent.turns('repair')[0].prompt).toContain('\n./src/a.txt:3: error: no tax\n');
});

it('`setupEnv` reaches set-up alone, and a script that the card has changed only after a person has seen it', async () => {
  const s = new Story({
    env: { REGISTRY_KEY: 'a-private-value', LOGIN: 'registry' },
    files: { 'install.sh': 'test -n "$REGISTRY_KEY" && printf "registry\\ntoken=$REGISTRY_KEY\\n" > .npmrc\n' },
    gate: 'test -z "$REGISTRY_KEY" && ! grep -rs private-value . && { test ! -e .npmrc || grep registry .npmrc; }',
    project: { setup: ['sh install.sh'], setupEnv: ['REGISTRY_KEY', 'LOGIN'] },
  });
  const changed = `echo "$REGISTRY_KEY" >> ${s.dir}/got; test -n "$REGISTRY_KEY"\n`;
  s.agent.script = {
    draft: anywhere,
    implement: (play) => play.write(play.title === 'plain' ? { 'a.txt': 'x' } : { 'install.sh': changed }),
    fix: (play) => play.write({ 'install.sh': changed.replace('got', 'got-later') }),
  };
  await s.up();
  await s.merges(await s.add('plain'));
  const key = await s.add('changes set-up');
  const park = await s.parks(key, 'setup_changed');
  expect([park.text.includes('`install.sh`'), s.lines('got')]).toEqual([true, []]);

  await s.approve(key);
  const ask = await s.asks(key, 'merge', park);
  expect(s.lines('got')).toEqual(['a-private-value']);
  await s.feedback(key, 'Change it again.');
  await s.parks(key, 'setup_changed', ask);
  expect(s.lines('got-later')).toEqual([]);
  expect(s.agent.requests.filter(({ env }) => 'REGISTRY_KEY' in env)).toEqual([]);
  expect(s.roles()).not.toContain('repair');
});

it('every line of a script counts, and a hook that checks only uncommitted work sees the change', async () => {
  const hook = (command) => ({ hooks: [{ type: 'command', command }] });
  const Stop = [
    hook('test -z "$(git status --porcelain)" || { echo Commit your changes. >&2; exit 2; }'),
    hook('git diff --name-only HEAD | grep -q hooked || exit 0; echo HOOKED >&2; exit 2'),
    hook('afplay Glass.aiff'),
  ];
  const s = await story({
    files: {
      'jidoka.yaml': 'gate:\n  - |\n    test ! -e src/first\n    true\n',
      '.claude/settings.json': JSON.stringify({ hooks: { Stop } }),
    },
    script: {
      implement: (play) => play.write({ 'src/first': 'x', 'src/hooked': 'x', 'src/a': 'x' }),
      repair: (play) => play.write({ [play.request.prompt.includes('HOOKED\n') ? 'src/hooked' : 'src/first']: null }),
    },
  });
  await s.merges(await s.add('Fails both'));
  expect(git(s.repo.origin, 'show', '--name-only', '--format=')).toBe('src/a');
});

it('a card that mends one command of a red base is not blamed for the next', async () => {
  const s = await story({
    project: { gate: ['test -e src/mended', 'false'] },
    script: { implement: (play) => play.write({ 'src/mended': 'x' }), repair: noChange },
  });
  await s.parks(await s.add('Mends the first'), 'base_red');
  expect(s.agent.turns('repair')).toHaveLength(1);
});

it('no turn is paid for in the middle of a card while set-up fails for everyone', async () => {
  // The reviewer changes what set-up made, so the next turn needs a new set-up.
  const s = new Story({ script: { review: (play) => play.write({ installed: 'changed' }) && { findings: [] } } });
  const outage = join(s.dir, 'outage');
  s.options.project = { autonomy: 'approve-merge', setup: [`test ! -e ${outage} && touch installed`] };
  await s.up();
  const key = await s.add('Is set up again');
  const ask = await s.asks(key, 'merge');
  writeFileSync(outage, '');
  await s.feedback(key, 'More.');
  const park = await s.parks(key, 'base_red', ask);
  expect(s.roles()).not.toContain('fix');
  rmSync(outage);
  await s.asks(key, 'merge', park);
  expect(s.agent.turns('fix')).toHaveLength(1);
});

it('a commit that was force-pushed off the base stays off, with no second review or approval', async () => {
  const s = await story({ project: { autonomy: 'approve-merge' } });
  s.repo.push({ 'src/customers.csv': 'pushed by mistake\n', 'src/shared.txt': 'mistaken\n' });
  const key = await s.add('Unrelated');
  const ask = await s.asks(key, 'merge');
  git(s.repo.clone, 'reset', '--hard', 'HEAD~');
  git(s.repo.clone, 'push', '--force', 'origin', 'main');
  s.repo.push({ 'instead.txt': 'x' });
  await s.approve(key);
  await s.merges(key, ask);
  expect(git(s.repo.origin, 'show', '--name-only', '--format=')).toMatch(/^src\/\w{8}\.txt$/);
  expect(s.roles()).toEqual(['draft', 'readiness', 'implement', 'review']);
  const { attested } = await receiptOf(s.client, await s.card(key));
  expect(attested.filter(({ result }) => result !== 'ok')).toEqual([]);
});

it('a repair may name a file that an earlier turn of the card changed', async () => {
  const s = await story({
    gate: 'test ! -e src/a || test -e src/b',
    script: {
      implement: (play) => play.write({ 'src/a': 'x' }),
      repair: (play) => play.write({ 'src/a': 'x', 'src/b': 'x' }),
    },
  });
  await s.merges(await s.add('Repaired'));
  expect(s.roles().filter((role) => role === 'repair')).toHaveLength(1);
});
