import { describe, expect, it } from 'vitest';
import { readCharter } from '../../domain/gate/charter.ts';
import { judgeChecks } from '../../domain/gate/hosted-checks.ts';
import { disputeOf } from '../../domain/turn/claims.ts';
import { breachOf, grantsOf } from '../../domain/turn/scope.ts';
import { withCycles } from '../../domain/work-item/blockers.ts';
import { slugOf } from '../../domain/work-item/names.ts';
import { DRAFT, SOURCE } from './simulation.ts';

describe('scope', () => {
  const breach = (path: string, allowed: string[], out: string[] = []) => {
    const draft = { ...DRAFT, scope: { in: allowed, out } };
    return breachOf([path], { ...draft, grants: grantsOf(draft, ['db/**']) }, ['db/**']);
  };

  it.each([
    ['src/.env.example', ['src/**']],
    ['src/a/b.ts', ['src']],
    ['src/a/b.ts', ['./src/']],
    ['app/[id]/(shop)/page.tsx', ['app/[id]/(shop)/page.tsx']],
    ['docs/日本語.md', ['**/*.md']],
    ['jidoka.yaml', ['jidoka.yaml']],
    ['db/1.sql', ['db/1.sql']],
  ])('%s lies within %j', (path, allowed) => {
    expect(breach(path, allowed)).toBeNull();
  });

  it.each([
    ['src2/a.ts', ['src'], [], 'scope'],
    ['src/a/b.ts', ['src/*'], [], 'scope'],
    ['a.ts', [], [], 'scope'],
    ['a.ts', ['!src'], [], 'scope'],
    ['src/gen/a.ts', ['src/**'], ['src/gen'], 'scope'],
    ['jidoka.yaml', ['**'], [], 'protected'],
    ['Jidoka.YAML', ['**'], [], 'protected'],
    ['.github/workflows/ci.yml', ['.github/workflows'], [], 'protected'],
    ['pkg/.claude/settings.json', ['pkg/**'], [], 'protected'],
    ['db/1.sql', ['db/*.sql'], [], 'protected'],
  ])('%s breaches %j', (path, allowed, out, kind) => {
    expect(breach(path, allowed, out)).toContain(kind);
  });
});

describe('claims', () => {
  const witness = {
    changed: ['src/a.ts'],
    touched: [],
    resolving: false,
    rewritten: false,
    marked: [],
    inSubmodules: [],
    ignored: [],
  };
  it.each([
    [['./src/a.ts'], {}, null],
    [['src/'], {}, null],
    [[], {}, null],
    [['b.ts'], { touched: ['b.ts'] }, null],
    [[], { changed: [], resolving: true }, null],
    [[], { changed: [] }, 'changed nothing'],
    [['src/a.ts', 'b.ts'], {}, '`b.ts`'],
    [['src/a.ts'], { rewritten: true }, 'rewrote'],
    [['src/a.ts'], { marked: ['src/a.ts'] }, 'markers'],
    [[], { changed: [], inSubmodules: ['lib/a.c'] }, 'submodule cannot land, and was not kept: `lib/a.c`'],
    [['dist/a.js'], { changed: [], ignored: ['dist/a.js'] }, 'Git ignores `dist/a.js`'],
  ])('naming %j with %j', (files, seen, dispute) => {
    const found = disputeOf({ status: 'done', summary: '', files }, { ...witness, ...seen });
    expect(found).toEqual(dispute && expect.stringContaining(dispute));
  });
});

describe('hosted checks', () => {
  const checks = (states: Record<string, string>) =>
    Object.entries(states).map(([name, state]) => ({ name, state, url: null }));
  it.each([
    [{}, [], true, 'pending'],
    [{ a: 'passed' }, [], false, 'pending'],
    [{ a: 'passed' }, [], true, 'green'],
    [{ a: 'passed', b: 'pending' }, [], true, 'pending'],
    [{ a: 'pending', b: 'failed' }, [], false, 'red'],
    [{ a: 'passed' }, ['a', 'b'], true, 'pending'],
    [{ a: 'passed', optional: 'failed' }, ['a'], false, 'green'],
  ])('%j, named %j, settled %s: %s', (states, named, settled, kind) => {
    expect(judgeChecks(checks(states) as never, named, settled).kind).toBe(kind);
  });
});

describe('the charter', () => {
  const read = (charter: string | null, fallback = {}, hooks: string | null = null) =>
    readCharter({ charter, hooks }, fallback);

  it("takes each key from the file, else from the configuration, and protects both's paths", () => {
    const charter = read('gate: [a]\r\n\r\nprotected:\r\n  - x\r\n', { gate: ['b'], setup: ['c'], protected: ['y'] });
    expect(charter).toEqual({
      gate: ['a'],
      setup: ['c'],
      preCommit: [],
      commitCheck: [],
      signOff: false,
      services: {},
      teardown: [],
      protected: ['x', 'y'],
      stopHooks: [],
      release: [],
      health: [],
      rollback: [],
    });
    expect(read('# Nothing yet.\n', { gate: [] }).gate).toEqual([]);
  });

  it.each([
    '! grep -r TODO src',
    'true',
    '007',
    '[ -f a ]',
    '[ ! -f a ] && b',
    '{ a; b; } > c',
    '"$HOME"/bin/check',
    'echo step: one',
    'grep "a #b" c',
    '> log echo',
    '*.sh',
    '&> log a',
  ])('runs %s as it was typed', (command) => {
    expect(read(`gate:\n  - ${command}\n  - ${command} # Why.\n`).gate).toEqual([command, command]);
  });

  it.each([
    ['gate: npm test\n\nsetup:\nprotected:\n  - *.lock\n  - a/{b,c}'],
    ['gate:npm test\nsetup: ~\nprotected: *.lock a/{b,c}'],
    ['Gate:\r\n\t- npm test\r\n\t-\r\nSet-up: []\r\nprotected: *.lock, a/{b,c}'],
    ["gate: &all\n  - 'npm test'\nsetup: # None.\nteardown: *all\nprotected: ['*.lock', 'a/{b,c}']"],
    ["gate:\n  - |\n    npm test\nsetup: []\nprotected:\n- '*.lock'\n- a/{b,c}"],
  ])('reads %j as the clean file', (text) => {
    expect(read(text, { setup: ['a'] })).toMatchObject({
      gate: ['npm test'],
      setup: [],
      protected: ['*.lock', 'a/{b,c}'],
    });
  });

  it.each([
    [null, /no gate.*gate: \[\]/],
    ['gates: [a]', /jidoka.yaml.*gates: unknown key/],
    ['gate:\n', /no gate/],
    ['gate: [! grep a]', /line 1 .*single quotes/],
    ['gate: []\nprotected: [*.lock]', /line 2 .*single quotes/],
    ['gate:\n  - run: npm test', /gate.0: .*quotes/],
    ['gate:\n  npm run lint\n  npm test', /joins the lines.*line 2/],
    ['gate: npm run lint\n  - npm test', /joins the lines.*line 1/],
    ['gate: [a, eslint --ext .js,.ts src]', /at its comma.*single quotes/],
    ['gate: [ -f a ]', /starts with a dash.*single quotes/],
    ['gate: |\r\n  ! grep TODO\r\n  npm test', /gate: a line with `!`/],
    ['gate:\n  - npm test \\\n    --all', /joins the lines.*line 2/],
    ['gate: [a]\nGate: [b]', /gate is there twice/],
    ['gate: [grep caf\uFFFD]', /jidoka.yaml .*not UTF-8/],
    ['g\0a\0t\0e\0', /jidoka.yaml .*not UTF-8/],
    ['gate: [a', /jidoka.yaml on the base branch is wrong/],
  ])('refuses %j', (text, message) => {
    expect(() => read(text)).toThrow(message);
  });

  it('reads Stop hooks that are commands, and refuses settings that it cannot read', () => {
    const hooks = {
      Stop: [
        {
          hooks: [
            { type: 'command', command: 'check' },
            { type: 'prompt', prompt: 'Done?' },
          ],
        },
      ],
    };
    expect(read('gate: []', {}, JSON.stringify({ hooks })).stopHooks).toEqual([{ command: 'check' }]);
    expect(() => read('gate: []', {}, '{')).toThrow('.claude/settings.json');
  });
});

it('only the cards in a cycle are told of it', () => {
  const blocked = { a: ['b'], b: ['a'], c: ['a'], d: ['d'], e: [] };
  const cards = Object.entries(blocked).map(([key, by]) => ({
    ...SOURCE,
    key,
    state: 'open',
    blockedBy: by.map((key) => ({ key, state: 'open' })),
  }));
  const problems = withCycles(cards as never).map(({ problem }) => /`.*`/.exec(problem ?? '')?.[0]);
  expect(problems).toEqual(['`a` → `b` → `a`', '`b` → `a` → `b`', undefined, '`d` → `d`', undefined]);
});

it('every key gives its own plain name', () => {
  const slugs = ['日本語', '🎉', '`rm -rf`', '..', 'a.lock', 'A', 'a', 'x'.repeat(300)].map((key) =>
    slugOf({ project: 'shop', key }),
  );
  expect(new Set(slugs).size).toBe(slugs.length);
  for (const slug of slugs) expect(slug).toMatch(/^[a-z0-9][a-z0-9-]{1,50}$/);
});
