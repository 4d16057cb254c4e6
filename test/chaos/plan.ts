import { hashOf } from '../../domain/hash.ts';

export const VICTIMS = ['control', 'host', 'api', 'server', 'machine'] as const;
export const MOMENTS = ['before', 'during', 'after'] as const;
const EARLY = ['draft', 'answer', 'readiness', 'implement', 'push', 'gate', 'repair', 'review', 'publish'] as const;
/** In the order of a card's life. */
export const STEPS = [...EARLY, 'candidate', 'merge', 'cleanup', 'ending'] as const;

export type Victim = (typeof VICTIMS)[number];
export type Moment = (typeof MOMENTS)[number];
export type Step = (typeof STEPS)[number];

/** The requests whose reply is dropped once, after they have taken effect. */
export const DROPS = {
  'open a pull request': /^POST .*\/pulls$/,
  'read a pull request': /^GET .*\/pulls\/\d+$/,
  merge: /^PUT .*\/merge$/,
  fetch: /^POST .*git-upload-pack$/,
  'push work': /^PUSH refs\/jidoka\/work\//,
  'push a branch': /^PUSH refs\/heads\//,
  'delete refs': /^UNPUSH /,
  'list cards': /^GET .*\/issues$/,
  'read a card': /^GET .*\/issues\/\d+$/,
  'list comments': /^GET .*\/issues\/comments$/,
  comment: /^POST .*\/comments$/,
  'edit a comment': /^PATCH .*\/comments\/\d+$/,
  'add a label': /^POST .*\/issues\/\d+\/labels$/,
  'remove a label': /^DELETE .*\/labels\//,
  'close a card': /^PATCH .*\/issues\/\d+$/,
};
export type Drop = keyof typeof DROPS;

export interface Wish {
  seed: string;
  victims: readonly Victim[];
  steps: readonly Step[];
  moments: readonly Moment[];
  drops: readonly Drop[];
}

export const EVERYTHING = { victims: VICTIMS, steps: STEPS, moments: MOMENTS, drops: Object.keys(DROPS) as Drop[] };

/** One kill, which finds a card at each step. */
export interface Round {
  victim: Victim;
  points: { card: string; step: Step; moment: Moment }[];
  drops: Drop[];
}

/**
 * Every victim meets every moment of every step once. Cards move along two lanes of steps, one step a round, so each
 * lives through several kills. A card waits for its candidate before the queue, and for its ending at its cleanup,
 * so neither can follow straight on from a kill at its merge or its cleanup.
 */
export function planFor({ seed, victims, steps, moments, drops }: Wish): Round[] {
  const dice = (...about: unknown[]) => Number.parseInt(hashOf([seed, about], 8), 16);
  const shuffled = <T>(items: readonly T[], ...about: unknown[]) =>
    items.toSorted((a, b) => dice(about, a) - dice(about, b));

  const first = new Set<Step>([...shuffled(EARLY).slice(0, 5), 'merge', 'cleanup']);
  const lanes = [true, false].map((is) => STEPS.filter((step) => steps.includes(step) && first.has(step) === is));
  const kills = shuffled(victims.flatMap((victim) => moments.map((_, nth) => ({ victim, nth }))));
  return kills.map(({ victim, nth }, round) => ({
    victim,
    points: lanes.flatMap((lane, n) =>
      lane.map((step, place) => ({
        card: `${'AB'[n]}${round + lane.length - place}`,
        step,
        moment: shuffled(moments, victim, step)[nth],
      })),
    ),
    drops: drops.filter((drop) => dice(drop) % kills.length === round),
  }));
}
