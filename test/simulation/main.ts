import { Command, InvalidArgumentError } from 'commander';
import { RULES, simulate } from './lives.ts';

function count(text: string) {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

const options = new Command('npm run simulate --')
  .option('--lives <count>', 'how many cards and plans to take from filing to their end', count, 1_000_000)
  .option('--seed <number>', 'decides all that happens', count, 1)
  .parse()
  .opts<{ lives: number; seed: number }>();

const seconds = () => Math.round(process.uptime());
let shown = 0;
const { lives, merged, proved, failure } = simulate(options.lives, options.seed, RULES, (tally) => {
  if (tally.lives - shown < 50_000) return;
  shown = tally.lives;
  console.log(`${String(seconds()).padStart(4)} s  ${shown} lives`);
});
if (failure) console.log([...failure.story, `VIOLATION: ${failure.text}`].join('\n'));
console.log(
  `simulation: seed ${options.seed}, ${lives} lives, ${merged} cards merged, ${proved} plans proved, ` +
    `${failure ? 1 : 0} violations, ${seconds()} s`,
);
process.exitCode = failure ? 1 : 0;
