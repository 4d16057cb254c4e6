import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { git, writeFiles } from '../support/repository.ts';
import { story, until } from '../support/story.ts';

it('a supervised card merges after two approvals, four turns and one gate run', async () => {
  const s = await story({
    base: 'trunk',
    project: { autonomy: 'supervised' },
    script: { implement: (play) => play.write({ 'src/a.txt': 'hello\n' }, 'PRIVATE-REASONING') },
  });
  const key = await s.add('Add a greeting');
  const contract = await s.asks(key, 'contract');
  await s.approve(key);
  const merge = await s.asks(key, 'merge', contract);
  expect(s.repo.commits()).toBe(1);
  await s.approve(key);

  expect(await s.merges(key, merge)).toMatchObject({ mergedCommit: s.repo.tip(), costUsd: 1 });
  expect(s.repo.landed('src/a.txt')).toBe('hello');
  expect(s.roles()).toEqual(['draft', 'readiness', 'implement', 'review']);
  expect(s.agent.turns('review')[0].prompt).not.toContain('PRIVATE-REASONING');
  expect(s.gateRuns()).toBe(1);
  expect(existsSync(s.agent.turns('implement')[0].cwd)).toBe(false);
  expect(s.repo.refs().filter((ref) => !ref.startsWith('refs/notes/'))).toEqual(['refs/heads/trunk']);
  expect(readFileSync(`${s.dir}/cards/${key}.md`, 'utf8')).toContain('Jidoka: done');
});

it('a question waits through polls and a restart, spends nothing, and its answer reaches every later turn', async () => {
  const question = { status: 'needs_input', question: 'Which colour?' };
  const s = await story({
    script: {
      implement: (play) =>
        play.nth === 1 ? play.write({ 'src/half.txt': 'x' }) && question : play.write({ 'src/a.txt': 'x' }),
    },
  });
  const key = await s.add('Paint it');
  const ask = await s.asks(key, 'question');
  await until('the question on the card', () => s.lines(`cards/${key}.md`).join().includes('Which colour?'));
  await s.up();
  expect(await s.card(key)).toMatchObject({ ask, costUsd: 0.75 });
  await s.answer(key, 'Ultramarine');
  await s.merges(key, ask);
  expect(s.agent.requests.slice(3).map(({ role, prompt }) => [role, prompt.includes('Ultramarine')])).toEqual([
    ['implement', true],
    ['review', true],
  ]);
  expect(s.repo.files()).toContain('src/half.txt');
});

it('a red gate, a blocking finding and a conflict are each mended, and the gate reads its log from the end', async () => {
  const s = await story({
    gate: 'test -f src/fixed.txt || { yes noise | head -c 3000000; echo MISSING-$((6*7)); exit 1; }',
    project: { autonomy: 'approve-merge' },
    script: {
      implement: (play) => play.write({ 'src/shared.txt': 'card\n' }),
      repair: (play) => play.write({ 'src/fixed.txt': 'x' }),
      review: ({ nth }) => ({
        findings: nth === 1 ? [{ severity: 'major', file: 'src/shared.txt', text: 'Too terse.' }] : [],
      }),
      resolve: (play) =>
        play.nth === 1 ? play.write({ 'src/other.txt': 'x' }) : play.write({ 'src/shared.txt': 'both\n' }),
    },
  });
  const key = await s.add('Eventful work');
  const first = await s.asks(key, 'merge');
  s.repo.push({ 'src/shared.txt': 'person\n' });
  await s.approve(key);
  const second = await s.asks(key, 'merge', first);
  expect((await s.reply(key, { kind: 'approve' }, first.id)).status).toBe('refused');
  expect(await s.client.diff({ key })).toContain('+both');
  await s.approve(key);
  await s.merges(key, second);

  expect(s.roles().join(' ')).toBe('draft readiness implement repair review fix review resolve resolve review');
  const [repair] = s.agent.turns('repair');
  expect(repair.prompt).toContain('MISSING-42');
  expect(repair.prompt.length).toBeLessThan(20_000);
  const log = (await s.details(key)).story.find(({ text }) => text === 'Running the gate.')?.log ?? '';
  expect((await s.client.artifacts.read(log))?.length).toBeGreaterThan(3_000_000);
  expect(s.agent.turns('fix')[0].prompt).toContain('Too terse.');
  expect(s.agent.turns('resolve')[1].prompt).toContain('Conflict markers are left');
  expect(s.repo.landed('src/shared.txt')).toBe('both');
});

it('an edit of the card redrafts on the same branch, and feedback after the merge files a follow-up', async () => {
  const s = await story({
    project: { autonomy: 'approve-merge' },
    script: { implement: (play) => play.write({ [`src/part-${play.nth}.txt`]: play.title }) },
  });
  writeFiles(s.dir, { 'cards/two-parts.md': '# One part\n' });
  const first = await s.asks('two-parts', 'merge');
  writeFiles(s.dir, { 'cards/two-parts.md': '# Two parts\n' });
  const second = await s.asks('two-parts', 'merge', first);
  await s.approve('two-parts');
  await s.merges('two-parts', second);
  expect(s.repo.files()).toEqual(expect.arrayContaining(['src/part-1.txt', 'src/part-2.txt']));

  // An editor that had the file open saves over its ending.
  writeFiles(s.dir, { 'cards/two-parts.md': '# Two parts\n' });
  await until('the ending to be restored', () => s.lines('cards/two-parts.md').join().includes('Jidoka: done'));
  await s.feedback('two-parts', 'And a third.');
  const followUp = await until('the follow-up', () => s.agent.turns('draft')[2]);
  expect(followUp.card).toMatchObject({ title: 'Follow-up: Two parts', body: expect.stringContaining('And a third.') });
});

it('an edit of the card stops the turn that works to the old text, and keeps its files', async () => {
  const s = await story({
    script: {
      implement(play) {
        const claim = play.write({ [`src/part-${play.nth}.txt`]: play.title });
        return play.nth === 1 ? play.hang() : claim;
      },
    },
  });
  writeFiles(s.dir, { 'cards/parts.md': '# One part\n' });
  await until('the turn', () => s.roles().includes('implement'));
  writeFiles(s.dir, { 'cards/parts.md': '# Two parts\n' });
  await s.merges('parts');
  expect(s.repo.files()).toEqual(expect.arrayContaining(['src/part-1.txt', 'src/part-2.txt']));
});

it('15 cards with odd titles all land, and leave no worktree and no ref', async () => {
  const s = await story();
  const odd = ['日本語のカード', '🎉', '`touch pwned` $(touch pwned)', '../..', '@everyone Fixes #1', '--force'];
  const titles = [...odd, ...Array.from({ length: 9 }, (_, n) => `Card ${n}`)];
  const keys = await Promise.all(titles.map((title) => s.add(title)));
  for (const key of keys) await s.merges(key);
  expect(s.repo.commits()).toBe(16);
  expect(s.repo.files()).toHaveLength(17);
  const subjects = git(s.repo.origin, 'log', '--format=%s');
  expect(subjects).toContain('`touch pwned` $(touch pwned)');
  expect(subjects).not.toMatch(/@everyone|Fixes #1/);
  expect(readdirSync(`${s.dir}/state/host/worktrees`)).toEqual([]);
  expect(s.repo.refs().filter((ref) => !ref.startsWith('refs/notes/'))).toEqual(['refs/heads/main']);
}, 240_000);

it('blockers order cards, and a cycle, an unknown key or a bad card stops only itself', async () => {
  const s = await story();
  const card = (front: string) => `---\n${front}\n---\nDo it.\n`;
  writeFiles(`${s.dir}/cards`, {
    'first.md': card('priority: 4'),
    'second.md': card('blockedBy: [first]'),
    'hen.md': card('blockedBy: [egg]'),
    'egg.md': card('blockedBy: [hen]'),
    'lost.md': card('blockedBy: [nowhere]'),
    'bad.md': card('priority: [oops'),
  });
  await s.merges('second');
  const order = s.agent.requests.map(({ role, card }) => `${card.key} ${role}`);
  expect(order.indexOf('second readiness')).toBeGreaterThan(order.indexOf('first review'));
  expect((await s.parks('hen', 'failed')).text).toContain('`hen` → `egg` → `hen`');
  expect((await s.parks('bad', 'failed')).text).toContain('bad.md');
  const lost = await s.parks('lost', 'failed');
  expect(lost.text).toContain('`nowhere`');
  expect(new Set(s.agent.requests.map(({ card }) => card.key))).toEqual(new Set(['first', 'second']));

  writeFiles(`${s.dir}/cards`, { 'lost.md': 'Do it.\n', 'egg.md': null });
  await s.merges('lost', lost);
  await until('the deleted card to drop', async () => (await s.card('egg')).stage === 'dropped');
});
