import { expect, test } from 'vitest';
import { progressOf } from '../../domain/card/rules.ts';
import { viewOf } from '../../domain/overview/views.ts';
import { stillWants, untoldEvents } from '../../domain/plan/members.ts';
import { decisionsText } from '../../domain/text/status-update.ts';
import { LABELS } from '../../domain/work-item/labels.ts';
import { BRIEF, blueprint, planned, requirement } from '../support/plans.ts';
import { MERGED, PlanSimulation } from './plan-simulation.ts';
import { Simulation } from './simulation.ts';

const DOLLARS = planned('a', [], { body: 'Prices are in dollars.' });
const EUROS = planned('a', [], { body: 'Prices are in euros.' });
const WRONG = { ask: { id: 'park-1', kind: 'park', reason: 'plan_wrong', text: 'No.' } } as const;

const inShop = (key: string) => ({ project: 'shop', key });
const revising = () =>
  new PlanSimulation('approve-contract', [DOLLARS])
    .says({ kind: 'approve' })
    .says({ kind: 'feedback', text: 'Euros.' });

test("the ask shows each card's text, which is what its agent builds from", () => {
  expect(new PlanSimulation('supervised', [DOLLARS]).ask?.text).toContain(DOLLARS.body);
});

test.each([
  ['is drafted', () => revising().hears('K1', MERGED).plans([EUROS])],
  ['waits for approval', () => revising().plans([EUROS]).hears('K1', MERGED)],
])('a card that merges while its revision %s leads to another, so that the change is not lost', (_, overtaken) => {
  const s = overtaken();
  expect(s.card.input.setback).toContain('a has merged as it was first planned');
  s.plans([DOLLARS, { ...EUROS, id: 'b' }]).says({ kind: 'approve' });
  expect(s.plan.members.map(({ card }) => card.body)).toEqual([DOLLARS.body, EUROS.body]);
});

test('a card that merges as the revision wants it leaves the revision standing', () => {
  const s = revising().plans([DOLLARS, planned('b')]);
  const { ask } = s;
  expect(s.hears('K1', MERGED).ask).toEqual(ask);
});

test('only a person has the work of a dropped card filed again', () => {
  const cards = [planned('a'), planned('b')];
  const before = new PlanSimulation('lights-out', cards).hears('K1', { stage: 'dropped' }).hears('K2', WRONG);
  expect(before.doing).toBe('wait');

  const during = new PlanSimulation('lights-out', cards).hears('K2', WRONG).hears('K1', { stage: 'dropped' });
  during
    .plans([planned('a'), planned('c')])
    .hears('K2', { stage: 'dropped' })
    .hears('K3', MERGED);
  expect([during.doing, during.plan.members.length]).toEqual(['plan_wrong', 3]);
  expect(during.says({ kind: 'control', action: 'retry' }).plan.members.at(-1)?.card.id).toBe('a');
});

test('nothing is built on a card that a person has reverted, until they have it built again', () => {
  const s = new PlanSimulation('lights-out', [planned('a'), planned('b', ['a'])]);
  s.reverted = ['merged'];
  expect(s.hears('K1', MERGED).hears('K1', { ...MERGED, costUsd: 1 }).ask?.text).toContain('`K1`, now reverted');
  s.says({ kind: 'control', action: 'retry' }).hears('K2', { stage: 'done', mergedCommit: 'again' });
  expect(s.plan.members.map(({ card }) => card.id)).toEqual(['a', 'a', 'b']);
});

test('nor on a merged card that stands on a reverted one', () => {
  const s = new PlanSimulation('lights-out', [planned('a'), planned('b', ['a']), planned('c', ['b'])]).hears(
    'K1',
    MERGED,
  );
  s.reverted = ['merged'];
  expect(s.hears('K2', { stage: 'done', mergedCommit: 'second' }).doing).toBe('plan_wrong');
  expect(s.says({ kind: 'control', action: 'retry' }).plan.members.map(({ card }) => card.id)).toEqual(['a', 'b', 'a']);
  expect(s.hears('K3', { stage: 'done', mergedCommit: 'again' }).plan.members.at(-1)?.card.id).toBe('c');
});

test('a plan does not revise itself around a reverted card', () => {
  const s = new PlanSimulation('lights-out', [planned('a'), planned('b', ['a'])]).hears('K1', MERGED);
  s.reverted = ['merged'];
  expect([s.hears('K2', WRONG).doing, s.plan.replans]).toEqual(['wait', 0]);
});

test('a revision may plan a reverted card anew', () => {
  const s = new PlanSimulation('lights-out', [DOLLARS, planned('b')]).hears('K1', MERGED);
  s.reverted = ['merged'];
  expect(s.says({ kind: 'feedback', text: 'Euros.' }).card.input.setback).toContain('has reverted a (K1)');
  expect(s.plans([EUROS, planned('b')]).plan.members.at(-1)?.card.body).toBe(EUROS.body);
});

test('a planner that changes a merged card is told once that this needs a new one', () => {
  const s = new PlanSimulation('lights-out', [DOLLARS]).hears('K1', MERGED).says({ kind: 'feedback', text: 'Euros.' });
  expect(s.finish({ work: { head: 'merged' }, grades: [] }).plans([EUROS]).plan.rejected?.problems).toContain(
    EUROS.body,
  );
  expect(s.plans([EUROS, { ...EUROS, id: 'b' }]).plan.members.at(-1)?.card.id).toBe('b');
});

test('feedback on a card goes to the card that takes its place', () => {
  const card = new Simulation().until('merge');
  card.reply({ kind: 'feedback', text: 'Log no card numbers.' });
  expect(progressOf(card.card).answers).toEqual([]);
  const { answers } = progressOf(card.event({ kind: 'withdrawn', why: 'Replaced.' }).card);

  const s = revising().plans([EUROS]).says({ kind: 'approve' });
  s.event({ kind: 'progress', progress: { ...progressOf(card.card), key: 'K1', answers } });
  const [{ key, event }] = untoldEvents(s.plan);
  expect([key, decisionsText(event.assignment.decisions)]).toEqual([
    'K2',
    expect.stringContaining('K1: Log no card numbers.'),
  ]);
});

test("raising a plan's budget does not bring back a card that a person has dropped", () => {
  const s = new PlanSimulation('lights-out', [planned('a'), planned('b')]);
  expect(s.hears('K1', { stage: 'dropped' }).hears('K2', { starvedAt: 500 }).doing).toBe('budget');
  expect(s.says({ kind: 'control', action: 'retry', cardUsd: 600 }).plan.members).toHaveLength(2);
});

test('a plan waits for a card that it has replaced, and is revised again if that merges after all', () => {
  const s = revising()
    .plans([planned('b')])
    .says({ kind: 'approve' })
    .hears('K2', MERGED);
  expect(s.doing).toBe('wait');
  expect([s.hears('K1', MERGED).doing, s.card.input.setback]).toEqual([
    'plan',
    expect.stringContaining('a has merged'),
  ]);
});

test.each([
  ['pause', 0],
  ['pause_now', 1],
] as const)("a plan's %s gives its cards %i interrupts", (action, interrupts) => {
  const s = new PlanSimulation('lights-out', [DOLLARS]);
  const untold = () => untoldEvents({ ...s.plan, members: [{ ...s.plan.members[0], told: '' }] })[0].event;
  const member = new Simulation().event(untold());
  s.says({ kind: 'control', action });
  expect(member.event(untold()).card).toMatchObject({ control: { interrupts }, assignment: { paused: true } });
});

test('a card that begins again belongs to its plan only while the plan wants it', () => {
  const s = new PlanSimulation('lights-out', [DOLLARS]).hears('K1', { stage: 'dropped' });
  expect(stillWants(s.card, inShop('K1'))).toBe(true);
  s.says({ kind: 'control', action: 'retry' });
  expect([stillWants(s.card, inShop('K1')), stillWants(s.card, inShop('K2'))]).toEqual([false, true]);
  expect(stillWants(s.says({ kind: 'control', action: 'cancel' }).card, inShop('K2'))).toBe(false);
});

test('a planned card that no plan claims parks before it spends, and runs alone when a person says so', () => {
  const s = new Simulation({ autonomy: 'lights-out' }, { labels: [LABELS.planned] });
  expect([s.doing, s.wait(5 * 60_000).doing, s.steps]).toEqual(['wait', 'failed', []]);
  s.reply({ kind: 'control', action: 'retry' });
  expect(s.until('done').card.outcome.kind).toBe('merged');
});

test('a plan whose proof holds is proved, and has no merged commit', () => {
  const s = new PlanSimulation('lights-out', [DOLLARS]).hears('K1', { ...MERGED, costUsd: 2 });
  const grades = s.plan.adopted.blueprint.requirements.map(({ id }) => ({
    requirement: id,
    verdict: 'met',
    evidence: 'ok',
  }));
  s.finish({ work: { base: 'tip', head: 'tip', change: 'tip', ref: '' }, grades }).until('done');
  expect(s.plan.outcome).toMatchObject({ kind: 'proved', commit: 'tip' });
  expect(viewOf(s.plan)).toMatchObject({ stage: 'done', status: 'Proved at tip.', mergedCommit: null, totalUsd: 2.25 });
});

test('a plan whose proof keeps failing files no more repairs than Temporal can carry, and can still be proved', () => {
  const requirements = Array.from({ length: 30 }, (_, n) => requirement('false', { id: `R${n}` }));
  const card = planned('a', [], { requirements: requirements.map(({ id }) => id) });
  const s = new PlanSimulation('lights-out', [DOLLARS]).says({ kind: 'feedback', text: 'More.' });
  s.turn({ kind: 'planned', blueprint: blueprint([card], requirements) }).chores();
  if (s.ask) s.says({ kind: 'approve' });
  const proves = (verdict: string) => {
    const grades = requirements.map(({ id }) => ({ requirement: id, verdict, evidence: 'x'.repeat(2000) }));
    return s.finish({ work: { base: 'tip', head: 'tip', change: 'tip', ref: '' }, grades });
  };
  s.hears('K1', { stage: 'dropped' }).hears('K2', MERGED);
  for (let round = 0; round < 30; round++) {
    if (proves('unmet').doing === 'gate_red') s.says({ kind: 'control', action: 'retry' });
    else s.succeed().chores().hears(s.plan.members.at(-1).key, MERGED);
  }
  expect(JSON.stringify(s.plan).length).toBeLessThan(2 * 1024 * 1024);
  expect(proves('met').until('done').plan.outcome.kind).toBe('proved');
});

test('a card that is labelled as a plan before any work becomes one, and keeps its spend', () => {
  const s = new Simulation().until('contract');
  s.event({ kind: 'source', source: { ...s.card.source, body: BRIEF, labels: [LABELS.plan] } });
  expect([s.doing, s.card]).toMatchObject(['ensureBase', { kind: 'plan', proposal: null, spend: { usd: 0.25 } }]);
  expect(s.card).not.toHaveProperty('draft');
});

test('each card that no other waits for is told that it may be the last', () => {
  const sim = new PlanSimulation('lights-out', [planned('a'), planned('b', ['a']), planned('c', ['a'])]);
  const last = () =>
    untoldEvents({ ...sim.plan, members: sim.plan.members.map((member) => ({ ...member, told: '' })) }).flatMap(
      ({ key, event }) => (event.kind === 'assignment' && event.assignment.last ? key : []),
    );
  expect(last()).toEqual([]);
  sim.hears('K1', MERGED);
  expect(last()).toEqual(['K2', 'K3']);
  sim.hears('K3', MERGED);
  expect(last()).toEqual(['K2']);
});
