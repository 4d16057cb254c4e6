import { expect, it } from 'vitest';
import { byteLength, LIMITS } from '../../domain/limits.ts';
import { joinHistory } from '../../domain/work-item/history.ts';
import { saveStep } from '../../domain/work-item/step.ts';
import { DRAFT, MAJOR, POLICY, Simulation, SOURCE } from './simulation.ts';

const TEMPORAL_LIMIT = 2 * 1024 * 1024;
const text = (bytes: number, letter = 'x') => letter.repeat(bytes);
const review = (severity: string) => ({
  kind: 'reviewed',
  findings: Array.from({ length: 60 }, () => ({ ...MAJOR, severity, text: text(2000) })),
});
const panel = ['one', 'two', 'three'].map((name) => ({ name, shadow: false }));
const rich = { budget: { ...POLICY.budget, cardUsd: 1e6 } };
const sizeOf = ({ card, running }: Simulation) =>
  byteLength(JSON.stringify([card, running && saveStep(running, card)]));

it('forty rounds of the largest reviews leave the state as large as one did, and lose none of the history', () => {
  const sim = new Simulation(rich);
  const sizes = Array.from({ length: 40 }, () => {
    sim.until('review').turn(review('minor'));
    const size = sizeOf(sim);
    sim.reply({ kind: 'feedback', text: 'More.' });
    return size;
  });
  expect(Math.max(...sizes)).toBeLessThan(sizes[0] + LIMITS.history);
  const { card, archived, steps } = sim.until('done');
  const { votes, turns, asked } = joinHistory([...archived, card.history]);
  expect([votes.length, turns.length * 0.25]).toEqual([41, card.spend.usd]);
  expect(turns.map(({ role }) => role)).toEqual(steps.filter((name) => sim.rules.steps[name].role));
  expect(new Set(asked.filter(({ settled }) => settled).map(({ id }) => id)).size).toBe(42);
});

it('a card with every text at its limit stays within what Temporal carries, and can still be approved', () => {
  const sim = new Simulation({ ...rich, panel }, { body: text(LIMITS.cardText) });
  const draft = { ...DRAFT, outcome: text(LIMITS.output - 200) };
  let largest = 0;
  let refused = 0;
  for (let round = 0; round < 150; round++) {
    // Each comes during a step, which then keeps the card as it was too.
    if (sim.running && round < 12)
      sim.event({ kind: 'source', source: { ...SOURCE, body: text(LIMITS.cardText, `${round % 9}`) } });
    if (!sim.running || round > 12)
      refused += Number(sim.reply({ kind: 'feedback', text: text(LIMITS.reply) }).status === 'refused');
    largest = Math.max(largest, sizeOf(sim));
    if (sim.doing === 'draft') sim.turn({ kind: 'drafted', draft, grants: [] });
    else if (sim.doing === 'review') sim.turn(review('minor'));
    else if (sim.doing === 'contract') sim.reply({ kind: 'approve' });
    else if (sim.running) sim.succeed();
    largest = Math.max(largest, sizeOf(sim));
  }
  expect([refused > 0, sim.doing]).toEqual([true, 'merge']);
  expect(Math.max(largest, sizeOf(sim.until('enqueue')), sizeOf(sim.until('done')))).toBeLessThan(TEMPORAL_LIMIT);
});

it("a panel's verdict keeps the last reviewer's blocking findings before the others' minor ones", () => {
  const sim = new Simulation({ panel }).until('review');
  sim.turn(review('minor')).turn(review('nit')).turn(review('major'));
  const { findings } = sim.card.review.verdict;
  expect([sim.doing, findings.filter(({ severity }) => severity === 'major').length]).toEqual(['fix', 60]);
  expect(byteLength(JSON.stringify(findings))).toBeLessThan(LIMITS.output * 1.01);
});
