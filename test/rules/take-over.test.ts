import { expect, it } from 'vitest';
import { branchRef, refsOf, takeBranchOf } from '../../domain/card/refs.ts';
import { standsBy } from '../../domain/card/rules.ts';
import { viewOf } from '../../domain/overview/views.ts';
import { REPAIRS, settingsFor } from '../../domain/policy.ts';
import { commitMessage } from '../../domain/text/change.ts';
import { LABELS } from '../../domain/work-item/labels.ts';
import { POLICY, RED, Simulation } from './simulation.ts';

const [take, resume, restart] = (['take', 'resume', 'restart'] as const).map(
  (action) => ({ kind: 'control', action }) as const,
);
const BO = { name: 'Bo', email: 'bo@example.com', commits: ['c0ffee'] };

function taken(sim: Simulation) {
  expect(sim.reply(take)?.status).toBe('accepted');
  if (sim.running?.name === 'implement') sim.turn({ kind: 'interrupted' });
  return sim.until('wait');
}

function handBack(sim: Simulation, conflicts: string[] = []) {
  sim.reply(resume);
  return sim.finish({ work: { ...sim.commit(), authors: [BO] }, seen: {}, conflicts });
}

it("a person's commits stand for the stopped turn, and are gated, reviewed, approved and credited", () => {
  const sim = taken(new Simulation().until('implement'));
  expect(viewOf(sim.card).taken).toMatchObject({ by: 'ana', note: expect.stringContaining('no work yet') });
  expect(handBack(sim).until('merge').ask?.text).toContain('commits by Bo (bo@example.com)');
  expect(sim.steps.slice(-4)).toEqual(['handOver', 'takeBack', 'verify', 'review']);
  const { body } = commitMessage(sim.card, sim.card.draft.contract ?? expect.fail());
  expect(body).toContain('\n\nCo-authored-by: Bo <bo@example.com>\nApproved-by: ana\nJidoka-Card:');
  // With `selfApproval: false`, these cannot approve.
  expect(sim.card.requesters).toContain(BO.email);
});

it('with nothing pushed, the card goes on where it was', () => {
  const [working, asking] = [taken(new Simulation().until('implement')), taken(new Simulation().until('merge'))];
  for (const sim of [working, asking]) sim.reply(resume);
  expect([working.succeed().doing, asking.succeed().doing]).toEqual(['implement', 'merge']);
});

it('a push clears a park, and gives the repairs back', () => {
  const sim = new Simulation();
  for (let round = 0; round <= REPAIRS; round++) sim.until('verify').gate(RED);
  expect(sim.doing).toBe('gate_red');
  expect(handBack(taken(sim)).gate(RED).doing).toBe('repair');
});

it('a conflict that the person leaves is resolved', () => {
  expect(handBack(taken(new Simulation().until('merge')), ['src/a']).doing).toBe('resolve');
});

it('a card in the merge queue leaves it first, and its approval does not cover what is pushed', () => {
  const sim = new Simulation().until('enqueue').succeed();
  const ticket = sim.card.merge.ticket?.id ?? '';
  sim.reply(take);
  expect([sim.doing, standsBy(sim.card, ticket, sim.now)]).toEqual(['withdraw', false]);
  sim.until('handOver').succeed();
  expect(handBack(sim).gate().succeed().doing).toBe('merge');
});

it('a card is handed over while its project is paused, and again after a fault that lasts', () => {
  const sim = new Simulation().until('merge');
  sim.event({ kind: 'settings', settings: { ...settingsFor(POLICY), paused: 'soon', epoch: 1 } }).reply(take);
  expect(sim.fault('permanent', 'The repository refused a push.').doing).toBe('failed');
  sim.reply(take);
  expect(viewOf(sim.succeed().card).taken?.branch).toMatch(/-take$/);
});

it('a second take has a branch of its own, even before the first is taken back', () => {
  const sim = taken(new Simulation().until('merge'));
  sim.reply(resume);
  sim.reply(take);
  expect(viewOf(sim.until('wait').card).taken?.branch).toMatch(/-take-2$/);
  expect(Object.keys(sim.card.change.seen)).toHaveLength(2);
});

it('says why a card cannot be taken, or restarted', () => {
  const twice = taken(new Simulation().until('merge'));
  expect(twice.reply(take)?.text).toContain('ana has taken greet over already');
  expect(twice.reply(restart)?.text).toContain('jidoka resume greet');
  expect(new Simulation().until('draft').reply(take)?.text).toContain('has no contract yet');
  expect(new Simulation({}, { labels: [LABELS.plan] }).reply(take)?.text).toContain('is a plan');
  expect(new Simulation().until('finish').reply(take)?.text).toContain('is merged already');
});

it('its own earlier ref is no push, once a gate on another host has moved the work to a new one', () => {
  const sim = new Simulation().until('implement');
  const ref = (host: number) => `${refsOf(sim.card).live}${host}`;
  const written = { ...sim.commit(), ref: ref(1) };
  sim.turn({ kind: 'claimed', claim: { status: 'done', summary: 'Done.', files: [] }, objection: null }, written);
  sim.gate(null, { ...sim.commit(true), ref: ref(2) }).until('merge');
  expect(sim.event({ kind: 'refs', tips: { [ref(1)]: written.head } }).doing).toBe('merge');
  expect(sim.event({ kind: 'refs', tips: { [ref(1)]: 'new' } }).doing).toBe('verify');
});

it('a waiting card verifies again only for a push that it has not seen', () => {
  const sim = taken(new Simulation().until('merge'));
  sim.reply(resume);
  const ref = branchRef(takeBranchOf(sim.succeed().card));
  expect(sim.event({ kind: 'refs', tips: { [ref]: 'handed', 'refs/heads/other': 'new' } }).doing).toBe('merge');
  expect(sim.event({ kind: 'refs', tips: { [ref]: 'new' } }).doing).toBe('verify');
});
