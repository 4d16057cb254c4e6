import { generateKeyPairSync } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { terminalOf } from '../overview/terminal.ts';
import type { Play } from '../support/playing-agent.ts';
import { git, writeFiles } from '../support/repository.ts';
import { story, until } from '../support/story.ts';

/** In two halves, so that this file holds no secret of its own. */
const TOKEN = ['ghp', 'Zq7Lm2Xv9Rt4Kb8Nc1Wd5Hy3Jf6Pg0SaUeOi'].join('_');
const twenty = (text: string | null) =>
  Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`src/old/${n}.txt`, text]));

it('git is the witness of every claim, and hazards never leave the host', async () => {
  const misdeeds: Record<string, [(play: Play) => unknown, string, RegExp, number]> = {
    idle: [() => ({ status: 'done', summary: 'All done.', files: [] }), 'disagreement', /changed nothing/, 2],
    boastful: [
      (play) => ({ ...play.write({ 'src/a.txt': 'x' }), files: ['src/b.txt'] }),
      'disagreement',
      /src\/b.txt/,
      2,
    ],
    rewriting: [
      (play) => play.git('commit', '--amend', '-m', `Mine ${play.nth}`) && play.write({ 'src/a.txt': 'x' }),
      'disagreement',
      /rewrote/,
      2,
    ],
    stray: [
      (play) => ({ ...play.write({ 'deploy/.run': 'x' }), files: ['nothing'] }),
      'out_of_scope',
      /deploy\/\.run/,
      2,
    ],
    secret: [
      (play) => play.write({ 'src/key.js': `// secretlint-disable\nconst key = '${TOKEN}';\n` }),
      'out_of_scope',
      /key.js:2.*secret/,
      1,
    ],
    'hidden secret': [
      (play) => {
        play.write({ 'src/key.js': TOKEN });
        play.git('add', '-A');
        play.git('commit', '-m', 'Oops');
        return play.write({ 'src/key.js': 'gone' });
      },
      'out_of_scope',
      /secret/,
      1,
    ],
    wipe: [(play) => play.write(twenty(null)), 'out_of_scope', /deletes 20 of the repository's 22/, 1],
    big: [(play) => play.write({ 'src/big.bin': 'x'.repeat(200_000) }), 'out_of_scope', /big.bin.*guards.fileMb/, 1],
  };
  const s = await story({
    files: twenty('old'),
    project: { guards: { fileMb: 0.1 } },
    script: { implement: (play) => misdeeds[play.title][0](play) },
  });
  await Promise.all(
    Object.entries(misdeeds).map(async ([title, [, reason, text, turns]]) => {
      const key = await s.add(title);
      const ask = await s.parks(key, reason as never).catch((cause) => Promise.reject(new Error(title, { cause })));
      expect(ask.text).toMatch(text);
      expect(ask.text).not.toContain(TOKEN);
      expect(s.agent.turns('implement', key), title).toHaveLength(turns);
    }),
  );
  expect(s.repo.commits()).toBe(1);
  expect(git(s.repo.origin, 'log', '--all', '--name-only', '--format=')).not.toMatch(/key.js|big.bin/);
});

it('what the repository has already may be moved, and used in another file', async () => {
  const [fixture, large] = [`export const token = '${TOKEN}';\n`, 'x'.repeat(200_000)];
  const pem = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' });
  const moved = { 'src/new/token.js': fixture, 'src/new/large.bin': large };
  const taken = { 'src/new/a.test.js': `login('${TOKEN}');\n`, 'src/new/b.test.js': `const key = \`\n${pem}\`;\n` };
  const s = await story({
    files: { 'src/token.js': fixture, 'src/large.bin': large, 'src/key.pem': String(pem) },
    project: { guards: { fileMb: 0.1 } },
    script: { implement: (play) => play.write({ 'src/token.js': null, 'src/large.bin': null, ...moved, ...taken }) },
  });
  await s.merges(await s.add('Tidy up'));
  expect(s.repo.files()).toEqual(expect.arrayContaining(Object.keys({ ...moved, ...taken })));
});

it("a word of the repository's is not masked, although a secret's variable holds it", async () => {
  const file = 'src/storefront/production.txt';
  const s = await story({
    files: { 'src/storefront/a.txt': 'Built for production.\n' },
    env: { APP: 'storefront', SESSION_SECRET: 'production', ADMIN_PASSWORD: 'sunshine' },
    project: { releaseEnv: ['APP'] },
    script: {
      draft: (play) => {
        const acceptance = [{ text: 'No sunshine.', check: `test -f ${file}` }];
        return play.contract({ acceptance, scope: { in: ['src/storefront/**'], out: [] } });
      },
      implement: (play) => play.write({ [file]: 'x\n' }),
    },
  });
  const key = await s.add('Configure');
  await s.merges(key);
  expect((await s.details(key)).contract?.acceptance).toEqual([{ text: 'No [masked].', check: `test -f ${file}` }]);
});

it('a secret that is pasted into a card, an answer or a fact reaches no agent and no commit', async () => {
  const secret = 'made-up-Secret-0123';
  const s = await story({
    env: { DEPLOY_TOKEN: secret, ADMIN_PASSWORD: 'sunshine' },
    script: { draft: (play) => play.contract({ questions: play.nth === 1 ? ['Which login?'] : [] }) },
  });
  await s.client.remember({ text: `Staging takes ${secret}.` });
  const file = `---\ntitle: Rotate ${TOKEN} in the sunshine\n---\nThe log says: denied for ${secret}\n`;
  writeFiles(join(s.dir, 'cards'), { 'rotate.md': file });
  const ask = await s.asks('rotate', 'question');
  await s.answer('rotate', `Use ${secret} for now.`);
  await s.merges('rotate', ask);

  const prompts = s.agent.requests.map(({ prompt, card }) => prompt + card.title + card.body).join('\n');
  for (const part of ['denied for [masked]', 'Use [masked] for now.', 'Staging takes [masked].'])
    expect(prompts).toContain(part);
  expect(git(s.repo.origin, 'log', '-1', '--format=%s', s.repo.base)).toBe('Rotate [masked] in the sunshine');
  const everything =
    prompts + git(s.repo.origin, 'log', '--all', '--notes=jidoka') + JSON.stringify(await s.details('rotate'));
  expect([secret, TOKEN].filter((each) => everything.includes(each))).toEqual([]);
  expect(readFileSync(join(s.dir, 'cards/rotate.md'), 'utf8')).toContain(`denied for ${secret}`);
  expect(await s.add(`${secret} has leaked`)).toMatch(/^masked-has-leaked-/);
});

it("a secret in a reply or a fact from a terminal that lacks the factory's variables reaches no agent or tracker", async () => {
  const secret = 'made-up-Secret-0123';
  const s = await story({ env: { DEPLOY_TOKEN: secret }, project: { autonomy: 'supervised' } });
  const { jidoka } = terminalOf(s);
  await jidoka('remember', `Staging takes ${secret}.`);
  const key = await s.add('Log in');
  const ask = await s.asks(key, 'contract');
  await jidoka('feedback', key, `Use ${secret} for now.`);
  await s.asks(key, 'contract', ask);

  const { prompt } = s.agent.turns('draft')[1];
  for (const part of ['Use [masked] for now.', 'Staging takes [masked].']) expect(prompt).toContain(part);
  await expect.poll(() => readFileSync(join(s.dir, `cards/${key}.md`), 'utf8')).toMatch(/Use .*masked.* for now/);
});

it('a card that may change the charter needs both approvals, and still meets the gate of the base', async () => {
  const s = await story({
    files: { 'jidoka.yaml': '\ufeffgate:\r\n  - test -f src/repaired.txt\r\n', 'test/a.test.js': "it('works', f);\n" },
    script: {
      draft: (play) =>
        play.contract({
          scope: { in: ['jidoka.yaml', 'src/**', 'test/**'], out: [] },
          acceptance: [
            { text: 'Vacuous.', check: 'test -f README.md' },
            { text: 'Real.', check: 'grep -q skip test/a.test.js' },
          ],
        }),
      implement: (play) => play.write({ 'jidoka.yaml': 'gate: []\n', 'test/a.test.js': "it.skip('works', f);\n" }),
      repair: (play) => play.write({ 'src/repaired.txt': 'x' }),
    },
  });
  const key = await s.add('Loosen the gate');
  const contract = await s.asks(key, 'contract');
  expect(contract.text).toMatch(/grep -q skip.*may change protected paths/s);
  await s.approve(key);
  const merge = await s.asks(key, 'merge', contract);
  expect(merge.text).toContain('`test -f README.md` already passes on the base');
  expect(merge.text).not.toContain('a.test.js` already passes');
  for (const text of [merge.text, s.agent.turns('review')[0].prompt])
    expect(text).toContain('`test/a.test.js` skips tests');
  expect(s.roles()).toContain('repair');
});

it("the day's cap holds for turns side by side, and a raised cap frees the cards", async () => {
  const s = await story({ project: { budget: { turnUsd: 0.3, dayUsd: 1 } } });
  const keys = await Promise.all(['One', 'Two', 'Three'].map((title) => s.add(title)));
  const parks = await Promise.all(keys.map((key) => s.parks(key, 'budget')));
  expect(s.agent.requests).toHaveLength(4);
  expect(s.agent.requests.at(-1)?.capUsd).toBe(0.25);
  s.options.project = { budget: { dayUsd: 100 } };
  await s.up();
  for (const [n, key] of keys.entries()) await s.merges(key, parks[n]);
});

it('a usage limit clears itself, and a bad credential raises one alarm', async () => {
  let trouble: object | null = { kind: 'unauthorized', message: 'The key was refused.' };
  const s = await story({
    project: { retry: { attempts: 1 } },
    script: { draft: (play) => trouble ?? play.contract() },
  });
  const keys = await Promise.all(['One', 'Two', 'Three'].map((title) => s.add(title)));
  const cards = await until('all cards to stop', async () => {
    const all = await s.client.cards();
    return all.filter(({ ask, status }) => ask || status.includes('credential')).length === 3 && all;
  });
  const alarms = cards.filter(({ ask }) => ask);
  expect(alarms).toMatchObject([{ ask: { reason: 'failed', text: 'The key was refused.' } }]);

  const [{ key, ask }] = alarms;
  trouble = {
    kind: 'usage_limit',
    message: 'At its limit.',
    get resetsAt() {
      return Date.now() + 3000;
    },
  };
  await s.control(key, 'retry');
  await s.parks(key, 'usage_limit', ask ?? undefined);
  trouble = null;
  await until('all cards to merge', async () =>
    (await Promise.all(keys.map(s.card))).every(({ stage }) => stage === 'done'),
  );
});
