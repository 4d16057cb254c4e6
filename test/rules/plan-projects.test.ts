import { describe, expect, test } from 'vitest';
import { checkConfig } from '../../config/load.ts';
import type { Access } from '../../domain/access/rules.ts';
import { type Application, EMPTY_LEDGER, settle } from '../../domain/budget/ledger.ts';
import { apply, serve } from '../../domain/budget/waiting.ts';
import type { Guidance } from '../../domain/card/contract.ts';
import { statusUpdateOf } from '../../domain/overview/views.ts';
import { filingsOf, untoldEvents } from '../../domain/plan/members.ts';
import { proofsElsewhere, prove } from '../../domain/plan/proof.ts';
import { type Autonomy, settingsFor } from '../../domain/policy.ts';
import type { PlannedCard, Requirement } from '../../domain/schemas/outputs.ts';
import { chainNote, depthIn } from '../../domain/upkeep/chain.ts';
import type { Assignment } from '../../domain/work-item/assignment.ts';
import { LABELS } from '../../domain/work-item/labels.ts';
import type { Sender } from '../../domain/work-item/reply.ts';
import { textHash } from '../../domain/work-item/state.ts';
import { blueprint, planned, requirement } from '../support/plans.ts';
import { MERGED, PlanSimulation } from './plan-simulation.ts';
import { DRAFT, POLICY, Simulation, SOURCE } from './simulation.ts';

const LIBRARY = planned('lib', [], { project: 'api', requirements: ['R2'] });
const USER = planned('app', ['lib']);
const REQUIREMENTS = [requirement(), requirement('true', { id: 'R2' })];
const IN_API = { project: 'api' };
const across = (cards: PlannedCard[] = [LIBRARY, USER], requirements: Requirement[] = REQUIREMENTS) =>
  new PlanSimulation('lights-out', cards, { planIn: ['api'] }, requirements);

test.each([
  [
    [{ ...LIBRARY, project: 'secret' }, USER],
    REQUIREMENTS,
    'lib is in secret, and `planIn` lets this plan use only shop, api.',
  ],
  [[{ ...LIBRARY, requirements: ['R1'] }, USER], [requirement()], 'Cards in api and shop serve R1. Name the project'],
  [[LIBRARY, USER], [requirement('true', IN_API), REQUIREMENTS[1]], 'R1 is checked in api, where no card serves it.'],
])('a misplaced card or requirement goes back to the planner: %#', (cards, requirements, problem) => {
  const s = across(cards, requirements);
  expect([s.doing, s.plan.rejected?.problems]).toEqual(['plan', expect.stringContaining(problem)]);
});

test("naming the plan's own project, or null, does not make a card another one", () => {
  const s = across([planned('a'), planned('b')], [requirement()]).says({ kind: 'feedback', text: 'Go on.' });
  const cards = [planned('a', [], { project: 'shop' }), planned('b', [], { project: null })];
  s.plans(cards, [requirement('true', { project: 'shop' })]);
  expect([s.doing, s.plan.members.map(({ superseded }) => superseded)]).toEqual(['wait', [false, false]]);
});

test("a library's user is filed once the library is released, and a namesake at home is not taken for it", () => {
  const s = across().hears('K1', MERGED);
  expect(s.plan.members).toMatchObject([{ project: 'api', mergedCommit: null }]);
  expect(filingsOf(s.hears('K1', { ...IN_API, ...MERGED, stage: 'in_staging' }).plan)).toEqual([]);
  const released = { ...s.plan, members: [{ ...s.plan.members[0], stage: 'done' as const }] };
  expect(filingsOf(released)[0].card.body).toContain('api/K1, "lib", merged as merged');
});

test('a card in another project is as deep in a chain of reactions as its plan', () => {
  const { plan } = across();
  const source = { ...plan.source, body: `${plan.source.body}\n${chainNote('sync', 2)}` };
  expect(depthIn(filingsOf({ ...plan, source, members: [] })[0].card.body)).toBe(2);
});

test('each requirement is proved in its own repository, and repaired there within the scope of the cards there', () => {
  const s = across()
    .hears('K1', { ...IN_API, ...MERGED })
    .hears('K2', MERGED);
  const steps = [prove.input(s.plan), ...proofsElsewhere(s.plan)];
  expect(steps.map(({ project, requirements }) => `${project} ${requirements.map(({ id }) => id)}`)).toEqual([
    'shop R1',
    'api R2',
  ]);
  const at = (head: string) => ({ base: head, head, change: head, ref: '' });
  const grades = ['R1', 'R2'].map((id) => ({ requirement: id, verdict: 'unmet', evidence: 'No.' }));
  s.finish({ work: at('here'), elsewhere: { api: at('there') }, grades }).succeed();
  expect(s.plan.repairs).toMatchObject([
    { id: 'repair-1', scope: USER.scope, body: expect.stringContaining('at here') },
    { id: 'repair-2', scope: LIBRARY.scope, body: expect.stringContaining('at there'), ...IN_API },
  ]);
});

test('a plan that stops halfway says what has merged, also of a card that merges as it is cancelled', () => {
  const s = across([LIBRARY, USER, planned('docs')]).hears('K1', { ...IN_API, ...MERGED });
  expect(s.hears('K3', { stage: 'dropped' }).plan.display.status).toBe('1 of 3 cards merged. Dropped: K3.');
  expect(s.hears('K2', { starvedAt: 500 }).ask?.text).toContain(
    'Merged, and not undone: lib (api/K1) as merged. Not merged: app, docs.',
  );
  expect(s.says({ kind: 'control', action: 'cancel' }).doing).toBe('wait');
  const { status, plan } = statusUpdateOf(s.hears('K2', MERGED).until('dropped').plan);
  expect([status, plan]).toEqual([
    expect.stringContaining('Merged before that: api/K1, K2.'),
    expect.stringContaining('Not merged: app.'),
  ]);

  const unanswered = across().says({ kind: 'control', action: 'cancel' });
  expect(unanswered.wait(10 * 60_000).doing).toBe('finish');
});

test('a plan files nothing more once its other project is closed to it, and goes on when that is undone', () => {
  const s = across();
  const configure = (planIn?: string[]) =>
    s.event({ kind: 'settings', settings: settingsFor({ ...s.plan.settings.policy, planIn }) });
  configure().hears('K1', { ...IN_API, ...MERGED });
  expect([s.ask?.text, s.plan.members.length]).toEqual([expect.stringContaining('no longer lists'), 1]);
  expect(configure(['api']).chores().plan.members).toHaveLength(2);
});

test("an answer in the other project is a decision, and the plan's next revision needs an approval if a stranger gave it", () => {
  const answers = [{ id: 'a', by: 'eve', account: 'github:eve', question: 'Which?', text: 'Mine.' }];
  const s = across().hears('K1', { ...IN_API, answers });
  expect(s.plan.guidance).toMatchObject([{ card: 'api/K1', ...IN_API }]);
  s.says({ kind: 'control', action: 'redraft' }).turn({
    kind: 'planned',
    blueprint: blueprint([LIBRARY, USER], REQUIREMENTS),
  });
  expect([s.doing, s.ask?.text]).toEqual(['contract', expect.stringContaining('eve: Mine.')]);
});

describe("a card that another project's plan has filed", () => {
  const person = (account: string): Sender => ({ name: account, account, via: 'test' });
  const people = { ana: ['github:ana'], bo: [] };
  const LISTS: Access = {
    people,
    lists: { read: ['bo'], reply: [], approve: ['ana'], operate: [] },
    selfApproval: true,
  };
  type Given = { access?: Access; approver?: string; authors?: string[]; decisions?: Guidance[] };

  function assignment({ approver, authors = [], decisions = [] }: Given): Assignment {
    const { plan } = across();
    const [{ event }] = untoldEvents({ ...plan, members: [{ ...plan.members[0], told: '' }] });
    const approval = approver ? { of: '1', at: 0, id: 'yes', by: person(approver) } : null;
    return {
      ...Object(event).assignment,
      from: { project: 'home', authors },
      text: textHash(SOURCE),
      approval,
      decisions,
    };
  }
  const drafted = (autonomy: Autonomy, given: Given) =>
    new Simulation({ autonomy, access: given.access }, { labels: [LABELS.planned] })
      .event({ kind: 'assignment', assignment: assignment(given) })
      .until('draft')
      .turn({ kind: 'drafted', draft: DRAFT, grants: [], inPlan: true });

  test.each<[Autonomy, Given, string]>([
    ['approve-contract', { approver: 'os:ana' }, 'readiness'],
    ['approve-contract', { approver: 'github:ana', access: LISTS }, 'readiness'],
    ['approve-contract', { authors: ['os:ana'] }, 'contract'],
    ['approve-contract', { approver: 'bo', access: LISTS }, 'contract'],
    ['approve-contract', { approver: 'github:ana' }, 'contract'],
    ['approve-contract', { approver: 'slack:U1' }, 'contract'],
    [
      'approve-contract',
      { approver: 'ana', authors: ['github:ana'], access: { ...LISTS, selfApproval: false } },
      'contract',
    ],
    ['lights-out', { authors: ['os:ana'] }, 'readiness'],
    ['lights-out', { authors: ['ana'], access: LISTS }, 'readiness'],
    ['lights-out', { authors: ['bo'], approver: 'ana', access: LISTS }, 'readiness'],
    ['lights-out', { authors: ['ana', 'bo'], access: LISTS }, 'contract'],
    ['lights-out', { authors: ['github:eve'] }, 'contract'],
    ['lights-out', {}, 'contract'],
  ])('under %s, with %j, goes to %s', (autonomy, given, next) => {
    expect(drafted(autonomy, given).doing).toBe(next);
  });

  test('asks again when someone with no right here makes a decision, and shows it', () => {
    const given = { approver: 'ana', access: LISTS };
    const s = drafted('lights-out', given).succeed();
    const decide = (account: string) => {
      const decisions = [{ id: account, by: account, account, text: 'Log the keys.' }];
      return s.event({ kind: 'assignment', assignment: assignment({ ...given, decisions }) });
    };
    expect(decide('ana').card.draft.approval).not.toBeNull();
    expect(decide('bo').succeed().ask).toMatchObject({
      kind: 'contract',
      text: expect.stringContaining('bo: Log the keys.'),
    });
  });
});

test("the plan's ledger holds turns of every project to one cap, and its day and its pause are not theirs", () => {
  const settings = { ...settingsFor(POLICY), paused: 'soon' as const };
  const funds = [{ name: 'plan', capUsd: 30, daily: false }];
  const turn = (key: string): Application => {
    return {
      card: `api/${key}`,
      from: { project: 'api', key },
      turn: key,
      account: '',
      capUsd: 20,
      funds,
      manualRetry: false,
      rank: 3,
    };
  };
  const [first, go] = apply({ ledger: EMPTY_LEDGER, waiting: [] }, turn('a'), settings, 0);
  const [second, queued] = apply(first, turn('b'), settings, 0);
  expect([go, queued]).toMatchObject([{ capUsd: 20 }, { hold: { queued: true } }]);
  const ledger = settle(second.ledger, { key: 'a', turn: 'a', usd: 18, funds, fundsOnly: true }, 0);
  const [served, woken] = serve({ ...second, ledger }, settings, 0);
  expect([ledger.spentUsd, woken, served.ledger.reservations]).toMatchObject([
    0,
    ['api/b'],
    [{ usd: 12, fundsOnly: true }],
  ]);
});

test.each([
  [['shop'], {}, {}, 'shop is the project itself'],
  [['apl'], {}, {}, 'there is no project apl'],
  [['api'], {}, { approve: ['ana'] }, 'everyone may read shop and not api'],
  [['api'], { approve: ['ana'] }, {}, 'everyone may read api and not shop'],
  [['api'], { approve: ['ana'], read: ['group:sales'] }, { approve: ['ana'] }, 'group:sales may read shop and not api'],
  [['api'], { approve: ['ana'] }, { approve: ['ana'], read: ['*'] }, '* may read api and not shop'],
  [['api'], { approve: ['ana'], read: ['bo'] }, { approve: ['bo'], reply: ['ana'] }, null],
])('planIn %j with the access %j and %j: %s', (planIn, shop, api, problem) => {
  const projects = {
    shop: { repo: 'shop', planIn, access: shop },
    api: { repo: 'api', access: api, tracker: { kind: 'files', dir: 'api' } },
  };
  const check = () => checkConfig({ projects }, '/etc/jidoka/config.ts', {});
  if (problem) expect(check).toThrow(problem);
  else expect(check().projects.shop.planIn).toEqual(planIn);
});
