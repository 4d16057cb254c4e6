import { availableParallelism, cpus, loadavg } from 'node:os';
import { Argument, Command } from 'commander';
import { messageOf } from '../../domain/faults.ts';
import { actions } from './actions.ts';
import { answer } from './answer.ts';
import { ended, intake } from './backlog.ts';
import { tabs } from './board.ts';
import { card, container, sandbox } from './card.ts';
import { coldStart } from './cold-start.ts';
import { idle } from './idle.ts';
import { landing } from './landing.ts';
import { packages } from './packages.ts';
import { plan } from './plan.ts';
import { polls } from './polls.ts';
import { recall } from './recall.ts';
import { type Findings, figure, type Measure, misses, tableOf } from './rows.ts';
import { services } from './services.ts';
import { change, repository } from './size.ts';
import { throughput } from './throughput.ts';
import { waiting } from './waiting.ts';

const MEASURES: Record<string, Measure> = {
  polls,
  answer,
  card,
  sandbox,
  container,
  services,
  packages,
  landing,
  plan,
  recall,
  change,
  repository,
  intake,
  ended,
  tabs,
  waiting,
  throughput,
  coldStart,
  actions,
  idle,
};
const NAMES = Object.keys(MEASURES);

const program = new Command('npm run bench --')
  .addArgument(new Argument('[measure...]', 'what to measure').choices(NAMES).default(NAMES, 'all'))
  .option('--quick', 'small sizes, to try the benchmark itself', false)
  .parse();
if (process.platform !== 'linux') program.error('The benchmark reads CPU time and memory from /proc. Run it on Linux.');
// Exiting ends the processes that the run has started.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.version}, load ${loadavg()[0]}`);
const all: Findings = { rows: [], notes: [] };
let failed = 0;
for (const name of program.processedArgs[0] as string[]) {
  const start = process.uptime();
  try {
    const { rows, notes } = await MEASURES[name](program.opts().quick);
    all.rows.push(...rows);
    all.notes.push(...notes);
    console.log(
      `Measured ${name} in ${figure(process.uptime() - start)} s.\n${tableOf(rows).split('\n').slice(2).join('\n')}`,
    );
  } catch (error) {
    failed++;
    console.log(`Could not measure ${name}: ${messageOf(error)}`);
  }
}

const missed = all.rows.filter(misses).length;
console.log(['', tableOf(all.rows), '', ...all.notes.map((note) => `- ${note}`), ''].join('\n'));
console.log(`bench: ${missed} targets missed, ${failed} measures failed, ${figure(process.uptime())} s`);
process.exit(missed + failed > 0 ? 1 : 0);
