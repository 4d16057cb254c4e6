import { expect, test } from 'vitest';
import { checkConfig } from '../../config/load.ts';
import { choiceFor } from '../../config/roles.ts';
import { DAY } from '../../domain/time.ts';
import { policyOf } from '../../workers/projects.ts';
import { planned } from '../support/plans.ts';
import { MERGED, PlanSimulation } from './plan-simulation.ts';

const HOUR = 3_600_000;
const CARDS = [planned('a'), planned('b')];
const running = () => new PlanSimulation('lights-out', CARDS, { steward: true });
const decided = (s: PlanSimulation, id: string) =>
  s.hears('K1', { answers: [{ id, by: 'ana', question: 'Which?', text: id }] });
const filed = (s: PlanSimulation) => s.steps.filter((name) => name === 'fileSteward').length;

test('a burst of decisions gets one report at once and one after an hour, and then none', () => {
  const s = running();
  expect([s.doing, decided(s, 'one').doing]).toEqual(['wait', 'fileSteward']);
  s.finish('S1');
  for (const id of ['two', 'three', 'four']) decided(s, id);
  expect(s.rules.decide(s.plan, s.now)).toMatchObject({ kind: 'wait', until: s.plan.steward.at + HOUR });
  s.wait(HOUR)
    .finish('S2')
    .wait(100 * DAY);
  expect([filed(s), s.plan.steward.key]).toEqual([2, 'S2']);
});

test('an edited brief is looked at once its revision is agreed', () => {
  const s = new PlanSimulation('approve-contract', CARDS, { steward: true }).says({ kind: 'approve' });
  s.event({ kind: 'source', source: { ...s.plan.source, body: `${s.plan.source.body}And coffee.` } }).plans(CARDS);
  expect([s.wait(DAY).doing, s.says({ kind: 'approve' }).doing]).toEqual(['contract', 'fileSteward']);
});

test('a week gets a report only if the work has moved, and none while the plan is paused', () => {
  const s = running()
    .wait(3 * DAY)
    .hears('K1', MERGED);
  expect([s.wait(3 * DAY).doing, s.wait(DAY).doing]).toEqual(['wait', 'fileSteward']);
  s.finish('S1').says({ kind: 'control', action: 'pause' }).hears('K2', { stage: 'dropped' });
  expect(filed(s.wait(30 * DAY))).toBe(1);
  const { ask } = s;
  s.says({ kind: 'control', action: 'resume' }).finish('S2');
  expect([filed(s.wait(100 * DAY)), s.ask]).toEqual([2, { ...ask, reason: 'plan_wrong' }]);
});

test('a report card that cannot be filed is tried again later, and the plan goes on to its proof meanwhile', () => {
  const s = decided(running(), 'one').fault('permanent', 'The tracker refuses.');
  expect([s.doing, s.wait(1000).doing]).toEqual(['wait', 'fileSteward']);
  expect(s.fault('passing', 'Down.').hears('K1', MERGED).hears('K2', MERGED).doing).toBe('prove');
});

test('a dropped plan dismisses its steward, and a plan that began without one gets no report for its past', () => {
  expect(decided(running(), 'one').finish('S1').says({ kind: 'control', action: 'cancel' }).doing).toBe(
    'dismissSteward',
  );
  const old = decided(new PlanSimulation('lights-out', CARDS), 'one').wait(30 * DAY);
  const { settings } = old.plan;
  old.event({ kind: 'settings', settings: { ...settings, policy: { ...settings.policy, steward: true } } }).chores();
  expect([filed(old), decided(old, 'two').doing]).toEqual([0, 'fileSteward']);
});

const [CLAUDE, CODEX, OWN] = [
  { kind: 'claude-code' },
  { kind: 'codex' },
  { kind: 'command', command: ['mine'], vendor: 'acme' },
];

test.each([
  [{}, 'claude-code'],
  [{ roles: { review: [CLAUDE, CODEX] } }, 'codex'],
  [{ agent: CODEX, roles: { draft: CLAUDE } }, 'claude-code'],
  [{ roles: { review: OWN } }, 'claude-code'],
  [{ agent: OWN }, null],
  [{ agent: OWN, roles: { steward: OWN } }, 'command'],
  [{ steward: false }, null],
])('with %j the steward is %s', (options, kind) => {
  const { shop } = checkConfig(
    { projects: { shop: { repo: 'shop', ...options } } },
    '/etc/jidoka/config.ts',
    {},
  ).projects;
  expect(policyOf(shop).steward ? choiceFor(shop, 'steward').kind : null).toBe(kind);
});
