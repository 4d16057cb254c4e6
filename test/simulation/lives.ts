// Random runs of the world, and the smallest one that breaks a promise.
import fc from 'fast-check';
import { CARD_RULES } from '../../domain/card/rules.ts';
import { PLAN_RULES } from '../../domain/plan/rules.ts';
import { DAY } from '../../domain/time.ts';
import { LABELS } from '../../domain/work-item/labels.ts';
import { POLICY, SOURCE } from '../rules/simulation.ts';
import { BRIEF } from '../support/plans.ts';
import { Factory } from './factory.ts';
import type { Item, RuleSet } from './item.ts';
import { WHIMS } from './people.ts';
import { Broken } from './promises.ts';

export const RULES: RuleSet = { card: CARD_RULES, plan: PLAN_RULES };

const pick = <T>(all: T[], dice: number): T | undefined => all[dice % all.length];

/** Each is done to one of the open items. */
const DISTURBANCES: Record<string, (world: Factory, item: Item, dice: number) => unknown> = {
  'bad luck': (world, _, dice) => world.badLuck.push({ dice, lasts: false }),
  'lasting bad luck': (world, _, dice) => world.badLuck.push({ dice, lasts: true }),
  'a reply': (world, item, dice) =>
    world.people.reply(item, pick(Object.values(WHIMS), dice)?.(item, world.name('text')) as never),
  'an edit': (world, item) => world.people.edit(item),
  'a delay': (world, _, dice) => Object.assign(pick(world.tasks, dice) ?? {}, { stalledFor: 5 + (dice % 40) }),
  'a reply comes again': (world, _, dice) => pick(world.people.sent, dice)?.(),
  'an event comes again': (world, _, dice) => {
    const [name = '', channel] = pick([...world.channels], dice) ?? [];
    if (channel?.last && channel.waiting.length === 0) world.post(name, channel.last);
  },
  'the project is paused': (world, _, dice) => world.project.change({ paused: dice % 2 ? 'now' : 'soon' }),
  'time passes': (world, _, dice) => world.pass(pick([60_000, 3_600_000, DAY], dice) ?? 0),
};
const WEIGHTS: Record<string, number> = { 'bad luck': 8, 'a reply': 7, 'a delay': 2 };

const SOURCES = {
  card: SOURCE,
  "a stranger's card": { ...SOURCE, trusted: false },
  plan: { ...SOURCE, body: BRIEF, labels: [LABELS.plan] },
};
const BUDGETS = {
  ample: { turnUsd: 2, cardUsd: 200, planUsd: 500, dayUsd: 1000, upkeepUsd: 50 },
  tight: { turnUsd: 2, cardUsd: 5.5, planUsd: 8.5, dayUsd: 6.5, upkeepUsd: 50 },
};
const keysOf = <T extends object>(all: T) => fc.constantFrom(...(Object.keys(all) as (keyof T)[]));

const Run = fc.record({
  /** It orders whatever happens side by side. */
  order: fc.nat(),
  filed: fc.array(fc.oneof({ weight: 3, arbitrary: fc.constant('card' as const) }, keysOf(SOURCES)), {
    minLength: 1,
    maxLength: 3,
  }),
  autonomy: fc.constantFrom('lights-out', 'approve-merge', 'approve-contract', 'supervised'),
  budget: keysOf(BUDGETS),
  pullRequests: fc.boolean(),
  frozenTests: fc.boolean(),
  window: fc.constantFrom(20, 2, 1),
  disturbances: fc.array(
    fc.record({
      /** When it comes, in events for each card. Taking one out leaves the others where they were, so a run shrinks well. */
      at: fc.nat(60),
      what: fc.constantFrom(...Object.keys(DISTURBANCES).flatMap((name) => Array(WEIGHTS[name] ?? 1).fill(name))),
      on: fc.nat(5),
      dice: fc.nat(5039),
    }),
    { maxLength: 30, size: 'max' },
  ),
});
type Run = typeof Run extends fc.Arbitrary<infer Value> ? Value : never;

function play(world: Factory, { filed, disturbances }: Run) {
  for (const [nth, kind] of filed.entries()) world.file(`${kind === 'plan' ? kind : 'card'}${nth + 1}`, SOURCES[kind]);
  const cards = filed.reduce((sum, kind) => sum + (kind === 'plan' ? 3 : 1), 0);
  let events = 0;
  for (const { at, what, on, dice } of disturbances.toSorted((a, b) => a.at - b.at)) {
    while (events < at * cards && world.goOn()) events++;
    const item = pick(world.open(), on);
    if (!item) break;
    if (!/luck|^a reply$/.test(what)) world.say(`Then ${what}`);
    DISTURBANCES[what](world, item, dice);
  }
  world.runOut();
}

export interface Tally {
  /** Of cards and plans, each from its filing to its end. */
  lives: number;
  merged: number;
  proved: number;
  /** The smallest run that breaks a promise. */
  failure?: { text: string; disturbances: number; story: string[] };
}

function attempt(run: Run, rules: RuleSet): { world: Factory; failure?: Tally['failure'] } {
  const { order, filed: _, disturbances, ...settings } = run;
  const world = new Factory(rules, { ...POLICY, ...settings, budget: BUDGETS[run.budget] }, order);
  try {
    play(world, run);
    return { world };
  } catch (error) {
    const text = error instanceof Broken ? error.message : `A rule has thrown. ${Object(error).stack}`;
    const story = [JSON.stringify(settings), ...world.trace];
    return { world, failure: { text, disturbances: disturbances.length, story } };
  }
}

/** Takes one thing away after another, for as long as the run still fails. */
function shrunk(run: Run, rules: RuleSet): Run {
  let smallest = run;
  const tryOut = (changes: Partial<Run>) => {
    if (attempt({ ...smallest, ...changes }, rules).failure) smallest = { ...smallest, ...changes };
  };
  for (const simple of [{ budget: 'ample' }, { pullRequests: false }, { frozenTests: false }] as const) tryOut(simple);
  if (run.filed.length > 1) tryOut({ filed: run.filed.slice(0, -1) });
  for (const one of run.disturbances.toReversed())
    tryOut({ disturbances: smallest.disturbances.filter((other) => other !== one) });
  return JSON.stringify(smallest) === JSON.stringify(run) ? run : shrunk(smallest, rules);
}

/** Plays runs until it has seen so many lives, or a broken promise. The seed alone decides them. */
export function simulate(lives: number, seed: number, rules = RULES, progress = (_: Tally) => {}): Tally {
  const tally: Tally = { lives: 0, merged: 0, proved: 0 };
  for (let batch = 0; tally.lives < lives; batch++) {
    for (const run of fc.sample(Run, { seed: seed * 100_003 + batch, numRuns: 50, unbiased: true })) {
      const { world, failure } = attempt(run, rules);
      if (failure) return { ...tally, failure: attempt(shrunk(run, rules), rules).failure };
      tally.lives += world.items.size;
      for (const { state } of world.items.values())
        if (state.outcome?.kind === 'merged' || state.outcome?.kind === 'proved') tally[state.outcome.kind]++;
    }
    progress(tally);
  }
  return tally;
}
