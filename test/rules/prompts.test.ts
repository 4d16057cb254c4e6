import { describe, expect, it } from 'vitest';
import { render } from '../../activities/turn/prompt.ts';
import { askText } from '../../cli/card-text.ts';
import { newChecksOf } from '../../domain/card/contract.ts';
import { CARD_STEPS } from '../../domain/card/steps.ts';
import { hashOf } from '../../domain/hash.ts';
import { findingsIn } from '../../domain/overview/findings.ts';
import { recordOf } from '../../domain/overview/record.ts';
import { outputSchema } from '../../domain/schemas/outputs.ts';
import { contractText } from '../../domain/text/status-update.ts';
import { type Claim, type Finding, ROLES } from '../../domain/turn/roles.ts';
import { wideningFor } from '../../domain/turn/scope.ts';
import { DRAFT, MAJOR, RED, Simulation } from './simulation.ts';

const claimed = (claim: Claim, more = {}) => ({ kind: 'claimed', claim, objection: null, ...more }) as const;
const DONE = { status: 'done', summary: 'Done.', files: [] } satisfies Claim;

describe('the contract', () => {
  const check = "python3 - <<'END'\nif True:\n    print('```')\n\nEND";
  const acceptance = [
    { text: 'It greets.', check },
    { text: 'It still counts.', check: 'npm run count', keepsPassing: true },
  ];
  const draft = { ...DRAFT, acceptance, assumptions: ['English is enough.'] };

  it('shows a check of several lines as it has to be pasted, in the terminal too', () => {
    const text = contractText(draft);
    expect(text).toContain(`- It greets. Check:\n\`\`\`\`\n${check}\n\`\`\`\`\n`);
    expect(askText({ id: '1', kind: 'contract', text })).toContain(`\n${check}\n`);
  });

  it('shows assumptions, and keeps what holds today from the run on the base', () => {
    expect(contractText(draft)).toContain('must keep holding:\n- It still counts.');
    expect(contractText(draft)).toContain('Assumes:\n- English is enough.');
    expect(newChecksOf(draft)).toEqual([check]);
  });
});

it('no prompt or schema speaks of feedback or a dispute where there is none', () => {
  for (const role of ROLES)
    expect(render(role, {}) + JSON.stringify(outputSchema(role))).not.toMatch(/feedback|dispute/i);
  expect(render('fix', { feedback: true })).toContain('feedback');
  expect(JSON.stringify(outputSchema('implement', ['dispute']))).toContain('dispute');
  expect(render('resolve', { resolving: true })).not.toContain('add tests');
});

it("a writer's known limits and nearby bugs reach the merge ask and the findings, and no reviewer", () => {
  const sim = new Simulation().until('implement');
  const [knownLimits, otherBugs] = [[{ file: 'a', text: 'Only ASCII.' }], [{ file: 'b', line: 3, text: 'It leaks.' }]];
  sim.turn(claimed({ ...DONE, knownLimits, otherBugs }), sim.commit()).gate(RED);
  sim.turn(claimed({ ...DONE, otherBugs }), sim.commit()).until('review');
  expect(JSON.stringify(CARD_STEPS.review.input(sim.card))).not.toMatch(/ASCII|leaks/);
  expect(sim.until('merge').ask?.text).toContain('Only ASCII.');
  expect(findingsIn(recordOf(sim.until('done').card))).toMatchObject([
    { severity: 'minor', text: 'Only ASCII.' },
    { severity: 'pre-existing', text: 'It leaks.' },
  ]);
});

describe('a second review', () => {
  const MINOR: Finding = { severity: 'minor', file: 'src/b.ts', text: 'Slow.' };

  it('keeps the earlier findings that still hold, once each', () => {
    const sim = new Simulation().until('review').turn({ kind: 'reviewed', findings: [MINOR, MAJOR] });
    expect(CARD_STEPS.review.input(sim.until('review').card).earlierReview?.findings).toEqual([MAJOR, MINOR]);
    sim.turn({ kind: 'reviewed', findings: [MINOR], stillOpen: [2, 9] });
    expect([sim.doing, sim.card.review.verdict?.findings]).toEqual(['merge', [MINOR]]);
  });

  it('blocks on a blocking finding that still holds', () => {
    const sim = new Simulation().until('review').turn({ kind: 'reviewed', findings: [MAJOR] });
    expect(sim.until('review').turn({ kind: 'reviewed', findings: [], stillOpen: [1] }).doing).toBe('fix');
  });

  it("shows no reviewer another's findings", () => {
    const panel = ['one', 'two'].map((name) => ({ name, shadow: false }));
    const sim = new Simulation({ panel }).until('review').turn({ kind: 'reviewed', findings: [MAJOR] });
    expect(CARD_STEPS.review.input(sim.card).earlierReview).toBeUndefined();
    sim.succeed().until('review').succeed();
    expect(CARD_STEPS.review.input(sim.card).earlierReview?.findings).toEqual([]);
  });

  it('does not post a finding on the pull request twice', () => {
    const sim = new Simulation({ pullRequests: true }).until('review').turn({ kind: 'reviewed', findings: [MINOR] });
    expect(CARD_STEPS.publish.input(sim.card).review.findings).toEqual([MINOR]);
    sim.until('merge').reply({ kind: 'feedback', text: 'More.' });
    sim.until('review').turn({ kind: 'reviewed', findings: [], stillOpen: [1] });
    expect(CARD_STEPS.publish.input(sim.card).review.findings).toEqual([]);
  });
});

describe('a request for one more path', () => {
  const request = (sim: Simulation, path: string, grants: string[] = []) =>
    sim.turn(
      claimed(
        { status: 'needs_path', paths: [path], reason: 'It lists the flags.' },
        { widening: { paths: [path], grants, inPlan: false } },
      ),
      sim.commit(),
    );

  it.each([
    ['supervised', 'contract'],
    ['approve-contract', 'contract'],
    ['approve-merge', 'implement'],
    ['lights-out', 'implement'],
  ] as const)('under %s leads to %s, with no draft and no readiness check', (autonomy, next) => {
    const sim = request(new Simulation({ autonomy }).until('implement'), 'README.md');
    expect(sim.doing).toBe(next);
    const { revision, hash, grants, ...document } = sim.until('done').card.draft.contract ?? expect.fail();
    expect([revision, hash, document.scope.in]).toEqual([2, hashOf(document), ['src/**', 'README.md']]);
    expect(sim.steps.join(' ')).toContain('draft readiness implement implement verify');
  });

  it('is asked in a line, and a repair goes on as a repair', () => {
    const sim = request(new Simulation().until('verify').gate(RED), 'README.md');
    expect(sim.ask?.text).toMatch(/^The agent asks to also change `README.md`: It lists the flags./);
    expect(sim.ask?.text).not.toContain(DRAFT.outcome);
    expect(sim.until('merge').steps.slice(-4)).toEqual(['repair', 'repair', 'verify', 'review']);
  });

  it('for a protected path needs a person at every level', () => {
    const sim = new Simulation({ autonomy: 'lights-out' }).until('implement');
    expect(request(sim, 'jidoka.yaml', ['jidoka.yaml']).doing).toBe('contract');
  });

  it('parks the card the fourth time', () => {
    const sim = new Simulation({ autonomy: 'lights-out' }).until('implement');
    expect(['a', 'b', 'c', 'd'].map((path) => request(sim, path).doing).slice(2)).toEqual([
      'implement',
      'out_of_scope',
    ]);
  });

  it('names exact files that the contract neither allows nor forbids', () => {
    const ask = (...paths: string[]) => wideningFor(paths, { scope: { in: ['src/**'], out: ['db'] }, grants: [] }, []);
    expect(ask('./app/[id].ts', 'src/a', 'src/AGENTS.md')).toEqual({
      paths: ['app/[id].ts', 'src/AGENTS.md'],
      grants: ['src/AGENTS.md'],
    });
    for (const vague of ['**', 'docs/*', '.', '/', '../x', '{a,b}']) expect(ask(vague)).toContain('exact path');
    expect([ask('src/a'), ask('db/schema.sql')]).toEqual([expect.stringContaining('already allows'), null]);
  });
});
