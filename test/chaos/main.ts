import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { EVERYTHING, type Wish } from './plan.ts';
import { chaos } from './run.ts';

const some = (name: 'victims' | 'steps' | 'moments', about: string) =>
  new Option(`--${name} <name...>`, about).choices(EVERYTHING[name]).default(EVERYTHING[name], 'all');

const program = new Command('npm run chaos --')
  .option('--seed <text>', 'decides which card meets which kill, and in what order', '1')
  .addOption(some('victims', 'what is killed'))
  .addOption(some('steps', 'the steps that a kill finds cards at'))
  .addOption(some('moments', 'how far each step has got'))
  .parse();
const wish: Wish = { ...EVERYTHING, ...program.opts<Omit<Wish, 'drops'>>() };
if (wish.steps.includes('candidate') && !wish.steps.includes('merge')) {
  program.error('A candidate waits behind a merge. Name the step `merge` too.');
}

// Exiting ends the processes that the run has started.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));
const dir = realpathSync(mkdtempSync(join(tmpdir(), 'jidoka-chaos-')));
const seconds = () => Math.round(process.uptime());
const { points, kills, drops, cards, merged, violations } = await chaos(dir, wish, (line) =>
  console.log(`${String(seconds()).padStart(4)} s  ${line}`),
);

if (violations.length > 0) console.log(`The logs, the repository and Temporal's file are kept in ${dir}.`);
else rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
console.log(
  `chaos: seed ${wish.seed}, ${points.length} kill points in ${kills} kills, ${drops.length} dropped replies, ` +
    `${merged} of ${cards} cards merged, ${violations.length} violations, ${seconds()} s`,
);
process.exit(violations.length > 0 ? 1 : 0);
