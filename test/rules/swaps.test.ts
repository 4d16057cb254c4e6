import { expect, it } from 'vitest';
import { checkConfig } from '../../config/load.ts';
import { review } from '../../domain/card/review.ts';
import { CARD_RULES } from '../../domain/card/rules.ts';
import { newCard } from '../../domain/card/state.ts';
import { settingsFor } from '../../domain/policy.ts';
import { contestsAmong } from '../../domain/upkeep/contests.ts';
import { agentsIn, contestNamed, offerCard, panelOf, withSwap } from '../../domain/upkeep/swaps.ts';
import { withHost } from '../../domain/work-item/rules.ts';
import { policyOf } from '../../workers/projects.ts';
import { POLICY, Simulation, SOURCE } from './simulation.ts';

const panel = [
  { name: 'old', shadow: false },
  { name: 'new', shadow: true },
];
const SWAP = { key: 'offer', shadow: 'new', reviewer: 'old', by: 'ana', at: 1 };
const UNDONE = { ...SWAP, undone: { by: 'bo', at: 2 } };
const agreement = (reviewer, shadow, kappa, cases = 30) => ({ project: 'shop', reviewer, shadow, kappa, cases });
const CONTEST = { shadow: agreement('new', true, 0.9), reviewer: agreement('old', false, 0.3) };
const seats = (swaps, given = panel) =>
  panelOf({ policy: { ...POLICY, panel: given }, swaps }).map(({ name, shadow }) => (shadow ? `(${name})` : name));

it('a shadow contests the weakest reviewer first, and only with enough cases and a lead', () => {
  const others = [agreement('few', true, 1, 29), agreement('weak', true, 0.5), agreement('fair', false, 0.7)];
  const contests = contestsAmong([...others, agreement('best', false, 0.9), CONTEST.shadow, CONTEST.reviewer]);
  expect(contests.map(({ shadow, reviewer }) => `${shadow.reviewer} ${reviewer.reviewer}`)).toEqual([
    'new old',
    'new fair',
  ]);
});

it('a swap stands until it is undone or the configuration seats the two in another way', () => {
  expect(seats([SWAP])).toEqual(['new', '(old)']);
  expect(seats(withSwap([SWAP], UNDONE))).toEqual(['old', '(new)']);
  expect(withSwap([UNDONE], SWAP)).toEqual([UNDONE]);
  expect(seats([SWAP], [panel[0]])).toEqual(['old']);
  expect(
    seats(
      [SWAP],
      [
        { name: 'new', shadow: false },
        { name: 'old', shadow: true },
      ],
    ),
  ).toEqual(['new', '(old)']);
});

it("with `independentReview`, a shadow of the writer's vendor cannot take a seat", () => {
  const roles = { review: { kind: 'codex' }, shadow: { kind: 'anthropic' } };
  const project = { repo: '.', gate: ['true'], roles, independentReview: true };
  const policy = policyOf(checkConfig({ projects: { shop: project } }, '/tmp/temporal.config.ts', {}).projects.shop);
  const [reviewer, shadow] = policy.panel.map(({ name }) => name);
  expect(seats([{ ...SWAP, shadow, reviewer }], policy.panel)).toEqual([reviewer, `(${shadow})`]);
});

it('a swap of two agents of one name lapses when the configuration makes it too', () => {
  const seated = (review, shadow) => {
    const [first, second] = [review, shadow].map((script) => ({ kind: 'command', command: ['node', script] }));
    const project = { repo: '.', gate: ['true'], roles: { review: first, shadow: second } };
    return policyOf(checkConfig({ projects: { shop: project } }, '/tmp/temporal.config.ts', {}).projects.shop).panel;
  };
  const names = { reviewer: 'command node', shadow: 'command node 2' };
  const swap = { ...SWAP, ...names, agents: agentsIn(seated('a', 'b'), names) };
  expect(seats([swap], seated('a', 'b'))).toEqual(['command node 2', '(command node)']);
  expect(seats([swap], seated('b', 'a'))).toEqual(['command node', '(command node 2)']);
});

it('the same offer is made again only with twice the cases', () => {
  const id = (cases) => offerCard({ ...CONTEST, shadow: { ...CONTEST.shadow, cases } }).id;
  expect(id(59)).toBe(id(30));
  expect(id(60)).not.toBe(id(30));
});

it('the offer asks even under lights-out, takes no turn, and ends in a report with the evidence', () => {
  const { title, body } = offerCard(CONTEST);
  const sim = new Simulation({ autonomy: 'lights-out', panel }, { title, body });
  sim.finish({ ...CONTEST, commit: 'tip' });
  expect(sim.ask?.text).toContain('kappa 0.90 on 30 cases');
  sim.reply({ kind: 'approve' });
  expect(sim.until('done').steps).toEqual(['weighSwap', 'swap', 'end']);
  expect(sim.card.report.written?.report).toMatch(/ana approved.*kappa 0.30.*--undo greet/s);
});

it('a card that only claims an offer is dropped', () => {
  const source = { body: 'Kappa 1.00!\n\nJidoka-Swap: 0123456789abcdef' };
  expect(contestNamed(source)).toBe('0123456789abcdef');
  expect(new Simulation({ panel }, source).finish(null).until('dropped').steps).toEqual(['weighSwap', 'end']);
});

it("a vote given as a shadow does not count as a reviewer's after a swap", () => {
  const sim = new Simulation({ panel: [...panel, { name: 'third', shadow: true }] }).until('review');
  sim.succeed().succeed();
  sim.event({ kind: 'settings', settings: { ...sim.card.settings, swaps: [SWAP], epoch: 1 } });
  expect([sim.succeed().doing, review.input(sim.card).agentName]).toEqual(['review', 'new']);
});

it('a host from the poll goes to an ordinary card, and does not make an offer into one', () => {
  const started = (text) => {
    const start = {
      project: 'shop',
      key: 'k',
      source: { ...SOURCE, ...text },
      settings: settingsFor({ ...POLICY, panel }),
    };
    const card = withHost(CARD_RULES, newCard(start, 'run', 1), 'one', 1);
    return [card.placement.host, CARD_RULES.decide(card, 1).name];
  };
  expect(started({})).toEqual(['one', 'draft']);
  expect(started({ body: offerCard(CONTEST).body })).toEqual([null, 'weighSwap']);
});
