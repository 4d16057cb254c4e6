import fc from 'fast-check';
import { expect, it } from 'vitest';
import { EVERYTHING, planFor } from './plan.ts';
import { SCENES, type SceneName } from './scenes.ts';

const NAMES = Object.keys(SCENES) as SceneName[];

it('whatever the seed, the plan has over a thousand points and every drop, each once, and takes each subject along its lane', () => {
  fc.assert(
    fc.property(fc.string(), (seed) => {
      const rounds = NAMES.flatMap((scene) =>
        planFor(scene, { ...EVERYTHING, seed }).map((round) => ({ scene, ...round })),
      );
      const points = rounds.flatMap(({ scene, victim, points }) =>
        points.map((point) => ({ scene, victim, ...point })),
      );
      const names = points.map(({ scene, victim, moment, step }) => `${scene} ${victim} ${moment} ${step}`);
      expect([new Set(names).size, names.length > 1000]).toEqual([names.length, true]);
      expect(rounds.flatMap(({ drops }) => drops).sort()).toEqual(EVERYTHING.drops.toSorted());
      for (const { scene, name } of points) {
        const steps = points.flatMap((point) => (point.scene === scene && point.name === name ? point.step : []));
        expect(SCENES[scene].lanes['ABCD'.indexOf(name[0])].steps.join()).toContain(steps.join());
      }
    }),
    { numRuns: 3 },
  );
});

it('the seed alone decides the plan', () => {
  const [first, same, other] = ['1', '1', '2'].map((seed) => planFor('cards', { ...EVERYTHING, seed }));
  expect(same).toEqual(first);
  expect(other).not.toEqual(first);
});
