import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { Slots } from '../../activities/workspace/slots.ts';
import { inSpareSlot } from '../../activities/workspace/spare-slot.ts';
import { ProjectOptions } from '../../config/project.ts';
import { probeStep } from '../../domain/card/evidence.ts';
import { outdatedDescription } from '../../domain/card/pull-request.ts';
import { CARD_STEPS } from '../../domain/card/steps.ts';
import type { Work } from '../../domain/card/work.ts';
import { addedDependencies } from '../../domain/evidence/dependencies.ts';
import { evidenceOf } from '../../domain/evidence/evidence.ts';
import { addedLines, chosenFrom, mutationsOf } from '../../domain/evidence/mutations.ts';
import { outputsOf } from '../../domain/evidence/outputs.ts';
import { type ProbeResult, unprobed } from '../../domain/evidence/probe.ts';
import type { Policy } from '../../domain/policy.ts';
import { policyOf } from '../../workers/projects.ts';
import { DRAFT, Simulation } from './simulation.ts';

const EVIDENCE = { tests: 'report', timeLimit: 60_000, explain: 'never' } as const;
const SURVIVOR = { path: 'src/a.ts', line: 3, before: 'a < b', after: 'a >= b', caughtBy: null };
const GAP: ProbeResult = { ...unprobed('tree', 'log'), mutants: [SURVIVOR], ended: 'done' };
const CLEAN: ProbeResult = { ...GAP, mutants: [{ ...SURVIVOR, caughtBy: 'npm test' }] };

function pass(sim: Simulation, more: object = {}, outputs = {}) {
  const work = sim.card.change.work as Work;
  const gate = { tree: 'tree', commands: ['npm test'], failure: null, flaky: false, log: 'log', outputs };
  const overview = { files: [], fileCount: 1, weakenedTests: [], diff: 'diff', testable: true };
  return sim.finish({ kind: 'gated', work, gate, overview, passOnBase: [], ...more });
}

const gated = (evidence: Partial<Policy['evidence']> = {}, policy: Partial<Policy> = {}) =>
  pass(new Simulation({ evidence: { ...EVIDENCE, ...evidence }, ...policy }).until('verify'));
const probe = (sim: Simulation, result: ProbeResult) =>
  sim.event({ kind: 'probe', of: probeStep(sim.card)?.of ?? '', result });

it('each criterion has its proof, and those with none come first', () => {
  const acceptance = [
    { text: 'It greets.', check: 'greet' },
    { text: 'It counts.', check: 'count', keepsPassing: true },
    { text: 'It exists.', check: 'true' },
    { text: 'It is kind' },
    { text: 'Its set-up failed on the base.', check: 'unseen', keepsPassing: true },
  ];
  const sim = new Simulation().until('draft').turn({ kind: 'drafted', draft: { ...DRAFT, acceptance }, grants: [] });
  const onBase = {
    passOnBase: ['true', 'count'],
    failOnBase: outputsOf([['greet', '\u001b[31mNo greeting\u001b[0m\n']]),
  };
  pass(sim.until('verify'), onBase, outputsOf([['greet', 'Hello']])).until('merge');
  expect(evidenceOf(sim.card)?.criteria.map(({ proof, onBase, now }) => [proof, onBase, now])).toEqual([
    ['passesOnBase', null, null],
    ['noCheck', null, null],
    ['notRunOnBase', null, null],
    ['proved', 'No greeting', 'Hello'],
    ['kept', null, null],
  ]);
  expect(sim.ask?.text).toMatch(
    /2 of 5 criteria proved.\n\nLook closer:\n- No proof: It exists.*It is kind. It has no check/s,
  );
});

describe('the test probe', () => {
  it('holds up neither the ask nor the merge, and is not wanted after it', () => {
    const sim = gated().until('merge');
    expect(sim.ask?.text).toContain('still running');
    expect(probeStep(sim.until('enqueue').card)).not.toBeNull();
    expect(probeStep(sim.until('finish').card)).toBeNull();
  });

  it("adds to an open ask under the same id, and has the reviewer's second look beside it", () => {
    const sim = gated().until('merge');
    const id = sim.ask?.id;
    probe(sim, GAP);
    expect(sim.ask).toMatchObject({ id, text: expect.stringContaining('No test fails when `src/a.ts:3`') });
    expect(sim.wait(1).doing).toBe('secondLook');
    expect(CARD_STEPS.secondLook.input(sim.card)).toMatchObject({ gaps: { mutants: [SURVIVOR] }, secondLook: true });
    sim.turn({ kind: 'reviewed', findings: [{ severity: 'major', file: 'src/a.ts', text: 'Untested.' }] });
    expect(sim.ask).toMatchObject({ id, text: expect.stringContaining('Untested.') });
    expect([sim.wait(1).doing, sim.card.history.asked.filter(({ kind }) => kind === 'merge').length]).toEqual([
      'merge',
      1,
    ]);
  });

  it('gets its second look although the ask holds a hidden character', () => {
    const sim = probe(gated().until('merge'), { ...GAP, mutants: [{ ...SURVIVOR, after: '"\u202e"' }] });
    expect(sim.wait(1).doing).toBe('secondLook');
  });

  it('lets an approval cut the second look short, and a failed one parks nothing', () => {
    const approved = probe(gated().until('merge'), GAP).wait(1);
    const { began } = approved.running ?? expect.unreachable();
    approved.reply({ kind: 'approve' });
    expect(CARD_STEPS.secondLook.isUnwanted?.(approved.card, began)).toBe(true);
    expect(approved.fault('interrupted', '').doing).toBe('enqueue');
    expect(probe(gated().until('merge'), GAP).wait(1).fault('permanent', 'No agent.').wait(1).doing).toBe('merge');
  });

  it('gives each file one line in the ask', () => {
    const sim = probe(gated().until('merge'), { ...GAP, mutants: [SURVIVOR, SURVIVOR, { ...SURVIVOR, path: 'b.ts' }] });
    expect(sim.ask?.text).toContain('`a >= b`, nor for 1 other break in that file.\n- No test fails when `b.ts:3`');
  });

  it('voids no approval, and pays for no second look once there is one', () => {
    const sim = probe(gated().until('enqueue').finish(), GAP);
    expect(sim.until('done').steps).not.toContain('withdraw');
    expect(sim.steps).not.toContain('secondLook');
  });

  it('drops what it found in an earlier change', () => {
    const sim = gated().until('merge');
    const of = probeStep(sim.card)?.of ?? '';
    sim.reply({ kind: 'feedback', text: 'Shorter.' });
    expect(probeStep(sim.card)).toBeNull();
    pass(sim.until('verify')).event({ kind: 'probe', of, result: GAP }).until('merge');
    expect(evidenceOf(sim.card)?.probe).toMatchObject({ pending: true, mutants: [] });
  });

  it('rewrites the pull request once, and publishes nothing', () => {
    const sim = gated({}, { pullRequests: true }).until('merge');
    expect(outdatedDescription(sim.card)).toBeNull();
    const { shows, step } = outdatedDescription(probe(sim, CLEAN).card) ?? expect.unreachable();
    expect(step.body).toContain('caught 1 of 1 deliberate break');
    expect(outdatedDescription(sim.event({ kind: 'described', shows }).card)).toBeNull();
    expect(sim.steps.filter((name) => name === 'publish')).toHaveLength(1);
  });

  it.each([
    [CLEAN, 'enqueue'],
    [GAP, 'merge'],
    [{ ...GAP, mutants: [], ended: 'failed' }, 'merge'],
    [{ ...GAP, mutants: [], ended: 'outOfTime' }, 'merge'],
  ] as [ProbeResult, string][])(
    'where it blocks, goes before the review, and a gap needs a person: %#',
    (result, next) => {
      const sim = gated({ tests: 'block' }, { autonomy: 'lights-out' });
      expect(sim.card.display.status).toBe('Waiting for the test probe.');
      expect(CARD_STEPS.review.input(probe(sim, result).card).gaps?.mutants).toEqual(
        result === GAP ? [SURVIVOR] : undefined,
      );
      expect(sim.succeed().wait(1).doing).toBe(next);
    },
  );

  it('is left out where it is off, or there are no tests', () => {
    expect(evidenceOf(gated({ tests: 'off' }).card)?.probe).toBeNull();
    expect(probeStep(new Simulation({ evidence: EVIDENCE }).until('merge').card)).toBeNull();
  });

  it('stops for a gate that wants its slot, and waits for a free one', async () => {
    const [slots, { signal }, seen] = [new Slots(1), new AbortController(), [] as string[]];
    const first = inSpareSlot(
      slots,
      () => true,
      signal,
      async (back) => {
        await once(back, 'abort');
        await setImmediate();
        seen.push('stopped');
      },
    );
    const second = inSpareSlot(
      slots,
      () => true,
      signal,
      async () => seen.push('second'),
    );
    await slots.run('shop', 0, signal, async () => seen.push('gate'));
    await Promise.all([first, second]);
    expect(seen).toEqual(['stopped', 'gate', 'second']);
  });
});

describe('explain-back', () => {
  it('gets nothing but the change, and a mismatch blocks', () => {
    const sim = gated({ explain: 'always' });
    expect(JSON.stringify(CARD_STEPS.explain.input(sim.card))).not.toMatch(/Greet|hello|It greets/);
    sim.turn({ kind: 'explained', text: 'It says goodbye.' });
    expect(CARD_STEPS.review.input(sim.card).explanation).toBe('It says goodbye.');
    sim.turn({ kind: 'reviewed', findings: [], mismatches: [{ file: 'a', text: 'No greeting.' }] });
    expect([sim.doing, sim.card.review.verdict?.findings[0]?.severity]).toEqual(['fix', 'major']);
    expect(pass(sim.until('verify')).doing).toBe('explain');
  });

  it.each([
    [true, 'explain'],
    [undefined, 'review'],
  ] as const)("by default is for a plan's last merge: %s", (last, next) => {
    const sim = new Simulation({ evidence: { ...EVIDENCE, explain: 'plans' } }).until('verify');
    const fund = { name: 'plan', capUsd: 100, daily: false };
    const assignment = {
      plan: 'P',
      fund,
      scope: [],
      text: '',
      decisions: [],
      approval: null,
      paused: false,
      interrupts: 0,
    };
    expect(pass(sim.event({ kind: 'assignment', assignment: { ...assignment, last } })).doing).toBe(next);

    // A card that becomes the last after its review is explained, and reviewed with that.
    sim.turn(last ? { kind: 'explained', text: 'It greets.' } : { kind: 'reviewed', findings: [] }).until('merge');
    if (last) return;
    expect(sim.event({ kind: 'assignment', assignment: { ...assignment, last: true } }).doing).toBe('explain');
    expect(sim.turn({ kind: 'explained', text: 'It greets.' }).doing).toBe('review');
    expect(sim.succeed().doing).toBe('merge');
  });

  const command = { kind: 'command', command: ['agent'] };
  it.each([
    [{}, 'plans'],
    [{ agent: command }, 'never'],
    [{ agent: command, roles: { explain: command } }, 'plans'],
    [{ agent: command, evidence: { explain: 'always' } }, 'always'],
  ])('is off for a command agent until it is asked for: %j', (options, mode) => {
    expect(policyOf(ProjectOptions.parse({ repo: '/shop', ...options })).evidence?.explain).toBe(mode);
  });
});

describe('breaking a line', () => {
  const broken = (path: string, text: string) =>
    mutationsOf(
      path,
      text,
      text.split('\n').map((_, index) => index + 1),
    ).map(({ after }) => after.trim());

  it.each([
    ['a.ts', 'return a === b && ok;', ['return a !== b && ok;', 'return a === b || ok;']],
    ['a.py', 'if name is None:', ['if name is not None:']],
    ['a.py', 'if name in known:', ['if not (name in known):']],
    ['a.js', 'if (isOpen(door)) {', ['if (!(isOpen(door))) {']],
    ['a.py', 'half = size // 2  # a == b', ['half = size // 3  # a == b']],
    ['a.go', 'if err != nil {', ['if err == nil {']],
    ['a.rs', 'let sum = a + b;\n#[cfg(test)]\nmod tests {\nassert!(a == b);', ['let sum = a - b;']],
    ['a.rb', 'enabled = true', ['enabled = false']],
    ['a.sh', '[ "$a" -eq "$b" ]', ['[ "$a" -ne "$b" ]']],
    ['a.js', "return 'a == b';", ["return 'Xa == b';"]],
    ['a.java', 'List<String> all = new ArrayList<>(); // a < b', []],
    ['a.ts', '/*\n a == b\n*/\nconst f = (a) => /x==1/.test(a);\nimport { a } from "b1";', []],
    ['a.py', '"""\nTrue if a == b\n"""\nlogger.debug(a + b)', []],
    ['a.c', 'char *name = *other;', []],
  ])('%s: %s', (path, text, expected) => expect(broken(path, text)).toEqual(expected));

  it('takes only added lines, and spreads over files and lines', () => {
    expect(addedLines('--- a\n+++ b\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n@@ -9 +9,2 @@\n d\n+++e\n')).toEqual([2, 10]);
    const all = [...mutationsOf('a.js', 'a == b && 1\nc + d', [1, 2]), ...mutationsOf('b.js', 'f(1)', [1])];
    expect(chosenFrom(all, 3).map(({ path, line }) => `${path}:${line}`)).toEqual(['a.js:1', 'b.js:1', 'a.js:2']);
  });
});

it.each([
  ['package.json', '{"dependencies":{"a":"1"}}', '{"devDependencies":{"a":"2"},"optionalDependencies":{"b":"1"}}', 'b'],
  ['pyproject.toml', '', '[project]\ndependencies = ["requests[socks] >= 2"]', 'requests'],
  ['dev-requirements.txt', 'a==1', '# b\n-r c.txt\na==2\nflask>=3', 'flask'],
  ['requirements/base.txt', 'a==1\r\n', 'a==1\r\nflask>=3\r\n', 'flask'],
  [
    'setup.py',
    '',
    "setup(\n  install_requires=[\n    # 'old',\n    'flask[async]>=3',\n  ],\n  name='shop',\n)",
    'flask',
  ],
  ['setup.py', '', 'setup(python_requires=">=3.9", extras_require={"web": ["flask"]}, name="shop")', 'flask'],
  ['setup.cfg', '', '[options]\npython_requires = >=3.9\ninstall_requires =\n  flask>=3\nzip_safe = no', 'flask'],
  ['setup.cfg', '', '[options.extras_require]\r\nweb = flask\r\n[flake8]\r\nignore = E1', 'flask'],
  ['crates/x/Cargo.toml', '', '[target.unix.dev-dependencies]\nlibc = "1"', 'libc'],
  ['go.mod', '', 'module m\ngo 1.22\nrequire (\n\ta.io/x v1.0.0\n\tb.io/y v1.0.0 // indirect\n)', 'a.io/x'],
  ['Gemfile', '', "gem 'rack', '~> 3'", 'rack'],
  ['pom.xml', '', '<dependency>\n<groupId>g</groupId>\n<artifactId>a</artifactId>', 'g:a'],
  ['build.gradle.kts', '', 'implementation("com.g:a:1.0")', 'com.g:a'],
])('finds the dependency that %s gains', (path, before, after, name) => {
  expect(addedDependencies(path, before, after)).toEqual([name]);
});
