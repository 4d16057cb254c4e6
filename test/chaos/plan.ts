import { hashOf } from '../../domain/hash.ts';
import {
  type Kind,
  MOMENTS,
  type Moment,
  SCENES,
  type Scene,
  type SceneName,
  STEPS,
  VICTIMS,
  type Victim,
} from './scenes.ts';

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
  steps: readonly string[];
  moments: readonly Moment[];
  /** Only the scene `cards` drops replies. */
  drops: readonly Drop[];
}

export const EVERYTHING = { victims: VICTIMS, steps: STEPS, moments: MOMENTS, drops: Object.keys(DROPS) as Drop[] };

/** One kill, which finds a subject at each step. */
export interface Round {
  victim: Victim;
  points: { name: string; kind: Kind; step: string; moment: Moment }[];
  drops: Drop[];
}

/** Every victim meets every moment of every step once. Subjects move along their lanes, so each lives through several kills. */
export function planFor(name: SceneName, { seed, victims, steps, moments, drops }: Wish): Round[] {
  const scene: Scene = SCENES[name];
  const dice = (...about: unknown[]) => Number.parseInt(hashOf([seed, about], 8), 16);
  const shuffled = <T>(items: readonly T[], ...about: unknown[]) =>
    items.toSorted((a, b) => dice(about, a) - dice(about, b));

  const lanes = scene.lanes.map((lane) => ({ ...lane, steps: lane.steps.filter((step) => steps.includes(step)) }));
  const chosen = scene.victims.filter((victim) => victims.includes(victim));
  const kills = shuffled(chosen.flatMap((victim) => moments.map((_, nth) => ({ victim, nth }))));
  const rounds = kills.map(({ victim, nth }, round) => ({
    victim,
    points: lanes.flatMap(({ kind, steps }, n) =>
      steps.map((step, place) => ({
        name: `${'ABCD'[n]}${round + steps.length - place}`,
        kind,
        step,
        moment: shuffled(moments, victim, step)[nth],
      })),
    ),
    drops: name === 'cards' ? drops.filter((drop) => dice(drop) % kills.length === round) : [],
  }));
  return rounds.filter(({ points }) => points.length > 0);
}
