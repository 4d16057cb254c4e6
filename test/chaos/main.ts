import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import PQueue from 'p-queue';
import { networkObstacle } from './network.ts';
import { partitions } from './partition.ts';
import { EVERYTHING, planFor, type Wish } from './plan.ts';
import { chaos, Tally } from './run.ts';
import { SCENES, type SceneName } from './scenes.ts';

type Scene = SceneName | 'partition';
const ALL = [...Object.keys(SCENES), 'partition'] as Scene[];
/** After a kill, a scene mostly waits for Temporal to miss a heartbeat. */
const AT_ONCE = 2;
/** Begun last, one of these would run alone for minutes. */
const LONG: Scene[] = ['cards', 'routines', 'services', 'upgrade'];

const some = (name: 'victims' | 'steps' | 'moments', about: string) =>
  new Option(`--${name} <name...>`, about).choices(EVERYTHING[name]).default(EVERYTHING[name], 'all');

const program = new Command('npm run chaos --')
  .option('--seed <text>', 'decides which card meets which kill, and in what order', '1')
  .option('--full', 'play every scene')
  .addOption(
    new Option('--scenes <name...>', 'what is going on').choices(ALL).default(['cards', 'partition']).conflicts('full'),
  )
  .addOption(some('victims', 'what is killed'))
  .addOption(some('steps', 'the steps that a kill finds cards at'))
  .addOption(some('moments', 'how far each step has got'))
  .option('--list', 'print the kill points, and kill nothing')
  .parse();
const {
  full,
  list,
  scenes: chosen,
  ...slice
} = program.opts<Omit<Wish, 'drops'> & { full?: true; list?: true; scenes: Scene[] }>();
// Some replies are asked for only by a card that goes through all its steps.
const wish: Wish = { ...slice, drops: slice.steps === EVERYTHING.steps ? EVERYTHING.drops : [] };
const scenes = full ? ALL : chosen;
if (wish.steps.includes('candidate') && !wish.steps.includes('merge')) {
  program.error('A candidate waits behind a merge. Name the step `merge` too.');
}
const planned = scenes.flatMap((scene) =>
  (scene === 'partition' ? [] : planFor(scene, wish)).flatMap(({ victim, points }) =>
    points.map(({ moment, step }) => `${scene}: ${victim} ${moment} ${step}`),
  ),
);
if (planned.length === 0 && !scenes.includes('partition')) program.error('These scenes have no such kill point.');
if (list) {
  console.log(planned.sort().join('\n'));
  process.exit(0);
}
const obstacle = scenes.includes('partition') && networkObstacle();
if (obstacle && (full || program.getOptionValueSource('scenes') === 'cli')) program.error(`partition: ${obstacle}`);
if (obstacle) console.log(`The scene partition is left out. ${obstacle}`);

// Exiting ends the processes that the run has started.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
const dir = realpathSync(mkdtempSync(join(tmpdir(), 'jidoka-chaos-')));
const seconds = () => Math.round(process.uptime());
const tally = new Tally((line) => console.log(`${String(seconds()).padStart(4)} s  ${line}`));
const play = async (scene: Scene) =>
  scene === 'partition' ? obstacle || partitions(dir, tally) : chaos(dir, scene, wish, tally);
const longestFirst = scenes.toSorted((a, b) => Number(LONG.includes(b)) - Number(LONG.includes(a)));
await new PQueue({ concurrency: AT_ONCE }).addAll(longestFirst.map((scene) => () => play(scene)));

const { points, missed, kills, cuts, drops, cards, merged, violations } = tally;
for (const point of missed) console.log(`Not counted, since the kill did not fall in it: ${point}`);
if (violations.size > 0) console.log(`The logs, the repositories and Temporal's files are kept in ${dir}.`);
else rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
console.log(
  `chaos: seed ${wish.seed}, ${points.size} of ${planned.length} kill points in ${kills} kills, ${cuts} cuts, ` +
    `${drops.size} dropped replies, ${merged} merges for ${cards} cards, ${violations.size} violations, ${seconds()} s`,
);
process.exit(violations.size > 0 ? 1 : 0);
