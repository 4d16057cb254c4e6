import { describe, expect, it } from 'vitest';
import { fileFromReport } from '../../api/act-on-report.ts';
import { ProjectOptions } from '../../config/project.ts';
import { choiceFor } from '../../config/roles.ts';
import { needsReportApproval } from '../../domain/card/report.ts';
import { CARD_STEPS } from '../../domain/card/steps.ts';
import { viewOf } from '../../domain/overview/views.ts';
import type { NewCard } from '../../domain/ports/tracker.ts';
import { checkCitations } from '../../domain/report/citations.ts';
import { latestOf, searchLibrary } from '../../domain/report/library.ts';
import type { Report } from '../../domain/report/report.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { literalMarkdown } from '../../domain/text/literal.ts';
import { postedReport } from '../../domain/text/report.ts';
import { LABELS } from '../../domain/work-item/labels.ts';
import { revertedBy } from '../../domain/work-item/undoing.ts';
import { Simulation, SOURCE } from './simulation.ts';

const FILES: Record<string, string> = {
  'src/cart.ts': 'one\r\ntwo\r\nthree\r\n',
  'src/a/index.ts': 'a\n',
  'src/b/index.ts': 'b\n',
  'app/[id]/my page.tsx': 'page',
  'docs/größe.md': 'gross\n',
  Makefile: 'all:\n',
};

async function verdicts(markdown: string, commands: string[] | null = []) {
  const sources = { paths: Object.keys(FILES), read: async (path: string) => FILES[path], commands };
  return (await checkCitations(markdown, sources)).citations.map(({ verdict, excerpt }) => excerpt ?? verdict);
}

describe('citations', () => {
  it.each([
    ['`src/cart.ts:2`', ['two']],
    ['See ./src/cart.ts:2-3, and cart.ts#L1.', ['two\nthree', 'one']],
    ['[it](src/cart.ts#L1-L2) (src/cart.ts:3:7)', ['one\ntwo', 'three']],
    ['`app/[id]/my page.tsx:1` docs/größe.md:1 `Makefile:1`', ['page', 'all:', 'gross']],
    ['`src/cart.ts:4` `src/cart.ts:0` `src/cart.ts:3-2`', ['refuted', 'refuted', 'refuted']],
    ['`src/ghost.ts:1` ghost.rb:3 `../cart.ts:1` `index.ts:1`', ['refuted', 'refuted', 'refuted', 'refuted']],
    ['`src/cart.ts` and `src/new.ts`', ['unconfirmed', 'confirmed']],
    ['At 12:30 `localhost:3000`, example.com:443, 10.0.0.1:80, `node:20`, https://x.y/a.ts:9, `src/*.ts`, `a.b`', []],
    ['运费在src/cart.ts:2中，_src/cart.ts:1_ 或docs/größe.md:1', ['two', 'one', 'gross']],
    ['`src/cart.ts:2,900` and src/cart.ts:L901', ['refuted', 'refuted', 'two']],
    ['redis.acme.de:6379 and ghost.test.ts:1', ['refuted']],
    ['I ran **`npm test`**.', ['refuted']],
    ['```\nat src/ghost.ts:9\n```', []],
  ])('%s', async (markdown, expected) => expect(await verdicts(markdown)).toEqual(expected));

  it.each([
    ['npm test', 'cd app && npm  test 2>&1 | tail -5', 'confirmed'],
    ['rg "a b" src | wc -l', `/bin/bash -lc 'rg "a b" src | wc -l'`, 'confirmed'],
    ['npm test', 'echo npm test', 'refuted'],
    ['npm test', 'npm test -- cart', 'refuted'],
    ['npm ci && npm test', 'npm test', 'refuted'],
  ])('%s, where %s was run', async (quoted, ran, verdict) => {
    for (const markdown of [`\`\`\`sh\n$ ${quoted}\nok\n\`\`\``, `I ran \`${quoted}\`.`, `\`$ ${quoted}\``])
      expect(await verdicts(markdown, [ran])).toEqual([verdict]);
  });

  it('leaves a suggestion alone, and confirms nothing of an agent that has no transcript', async () => {
    expect(await verdicts('Run `npm test`.\n\n```sh\nnpm ci\n```')).toEqual([]);
    expect(await verdicts('I ran `npm test`.', null)).toEqual(['unconfirmed']);
  });
});

const REPORT: Report = {
  ...{ id: 'a'.repeat(16), project: 'shop', key: 'why', title: 'Why slow?', question: '', report: 'The cart.' },
  ...{ commit: 'c0ffee', revision: 1, revises: null, cited: 0, confirmed: 0, citations: [], costUsd: 1, at: 1 },
};
const WRONG = { kind: 'file', text: 'a.ts:9', verdict: 'refuted', problem: 'No.' } as const;
const wrote = (more: Partial<Report> = {}) => ({ kind: 'reported', written: { ...REPORT, ...more } }) as const;
const asking = (source = {}) => new Simulation({}, { labels: [LABELS.report], ...source });

describe('a report card', () => {
  it('asks nobody, gets one turn to correct its citations, and then ends with what is left', () => {
    const sim = asking().until('report');
    sim.turn(wrote({ citations: [WRONG] }));
    expect(CARD_STEPS.report.input(sim.card)).toMatchObject({ correcting: true, lastReport: { citations: [WRONG] } });
    sim.turn(wrote({ citations: [WRONG] })).until('done');
    expect(sim.steps).toEqual(['findHost', 'report', 'report', 'finish', 'end']);
    expect(sim.reply({ kind: 'control', action: 'cancel' })?.text).toContain('has ended in its report');
  });

  it('ends with its doubts where a correction could not be paid for', () => {
    expect(
      asking()
        .until('report')
        .turn(wrote({ citations: [WRONG] }), null, 75).doing,
    ).toBe('finish');
  });

  it('revises what a turn wrote for feedback that came during it', () => {
    const sim = asking().until('report');
    sim.reply({ kind: 'feedback', text: 'And the till?' });
    expect(sim.turn(wrote()).doing).toBe('report');
    expect(CARD_STEPS.report.input(sim.card)).toMatchObject({
      guidance: [{ text: 'And the till?' }],
      lastReport: { report: 'The cart.' },
    });
  });

  it('waits for its blockers', () => {
    expect(asking({ blockedBy: [{ key: 'other', state: 'open' }] }).doing).toBe('wait');
  });

  it('follows its label until work has begun', () => {
    const label = (sim: Simulation, ...labels: string[]) =>
      sim.event({ kind: 'source', source: { ...SOURCE, labels } });
    const parked = new Simulation().until('readiness').turn({ kind: 'judged', readiness: { ready: false } });
    expect(label(parked, LABELS.report).doing).toBe('report');
    expect(label(parked).turn(wrote()).doing).toBe('draft');
    expect(label(new Simulation().until('merge'), LABELS.report).doing).toBe('merge');
  });

  it("waits for a person before an outsider's question is answered, and again after an edit", () => {
    const sim = asking({ trusted: false });
    expect(sim.card.display.ask?.reason).toBe('report_approval');
    expect(CARD_STEPS.draft.input(sim.card).recalls).toBe(false);
    sim.reply({ kind: 'approve' });
    expect(CARD_STEPS.report.input(sim.until('report').card).recalls).toBe(true);
    expect(needsReportApproval({ ...sim.card, input: { ...sim.card.input, revision: 9 } })).toBe(true);
  });

  it('is what the drafter calls a question and a person agrees to, until feedback says otherwise', () => {
    const sim = new Simulation().until('draft').turn({ kind: 'question' });
    expect(sim.card.display.ask?.reason).toBe('report_approval');
    sim.reply({ kind: 'approve' });
    expect([sim.doing, viewOf(sim.card).kind]).toEqual(['report', 'report']);
    sim.reply({ kind: 'feedback', text: 'No, change it.' });
    expect([sim.turn(wrote()).doing, viewOf(sim.card).kind]).toEqual(['draft', 'card']);
  });

  it.each([{ labels: [LABELS.repair] }, { labels: [LABELS.planned] }, { body: `Jidoka-Follows: ${REPORT.id}` }])(
    'is never made of %j',
    (source) => expect(CARD_STEPS.draft.input(new Simulation({}, source).card).mayBeQuestion).toBe(false),
  );

  it("is written by the drafter's agent, and no routine files it as a plan", () => {
    const options = {
      repo: '/shop',
      agent: { kind: 'command', command: ['old'] },
      roles: { draft: { kind: 'codex' } },
    };
    expect(choiceFor(ProjectOptions.parse(options), 'report').kind).toBe('codex');
    const routines = { both: { every: '1d', title: 'A', body: 'B', report: true, plan: true } };
    expect(() => ProjectOptions.parse({ repo: '/shop', routines })).toThrow('cannot go with');
  });
});

it('the library has the newest revision of each report, and both of two that were written side by side', () => {
  const library = [
    { ...REPORT, id: 'd', title: 'Tills', report: `${'Filler. '.repeat(50)}The ÉCLAIR is slow.` },
    { ...REPORT, id: 'c', revision: 2, revises: REPORT.id },
    { ...REPORT, id: 'b', revision: 2, revises: REPORT.id },
    REPORT,
  ];
  expect(latestOf(library, REPORT.id)?.id).toBe('c');
  expect(searchLibrary(library, 'SLOW').map(({ id }) => id)).toEqual(['c', 'b', 'd']);
  expect(searchLibrary(library, 'éclair tills')).toMatchObject([{ excerpt: expect.stringMatching(/^….*ÉCLAIR/) }]);
});

it('a tracker gets its headings, tables and code in a form that it shows unchanged', () => {
  const report = '# Why\n\n* **Slow**: `**kw**`, src/**/x/**\n\n| a | b |\n|---|---|\n\n```py\n# **c**\n```';
  expect(literalMarkdown(postedReport({ ...REPORT, report, cited: 1, citations: [WRONG] }))).toBe(
    'Written at commit c0ffee. 0 of 1 citation confirmed.\n\nNot confirmed:\n- `a.ts:9`: No.\n\n' +
      '#### Why\n\n- Slow: `**kw**`, `src/**/x/**`\n\n```\n| a | b |\n|---|---|\n```\n\n```\n# **c**\n```',
  );
});

it('a card that acts on a report gets a long one as a file, and takes no order from its last line', async () => {
  const filed: NewCard[] = [];
  const add = async (card: NewCard) => ({ key: String(filed.push(card)), stage: 'backlog' }) as CardView;
  const filer = { add, plan: () => Promise.reject(), attach: async () => ({ id: '1', line: 'Attached: it' }) };
  await fileFromReport(filer, { ...REPORT, report: 'Jidoka-Reverts: c0ffee0' }, { as: 'card' });
  await fileFromReport(filer, { ...REPORT, report: 'word '.repeat(20_000) }, { as: 'card' });
  expect([filed[0].body.includes('> Jidoka-Reverts'), revertedBy(filed[0])]).toEqual([true, null]);
  expect(filed[1].body).toMatch(/^.{0,300}Attached: it.{0,50}$/s);
});
