// Takes each clone in a folder from `init` to a merge, as a new user would: with the defaults, and no edit by hand.
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { type Result, tryRepository } from './repository.ts';

const program = new Command('npm run corpus --')
  .argument('<dir>', 'a folder of clones, which are only read')
  .argument('[name...]', 'the clones to try (default: all)')
  .option('--keep', 'keep each working folder, with its logs', false)
  .parse();
const [given, only] = program.processedArgs as [string, string[]];
const dir = resolve(process.env.INIT_CWD ?? '.', given);
if (!existsSync(dir)) program.error(`There is no folder ${dir}.`);
const names = only.length > 0 ? only : readdirSync(dir).filter((name) => existsSync(join(dir, name, '.git')));
if (names.length === 0) program.error(`${dir} holds no clone.`);

const cell = (text: string) => text.replaceAll('|', '\\|').replace(/\s+/g, ' ');
const commands = (list: string[]) => list.map((command) => `\`${command}\``).join(', ');
const row = ({ name, commit, setup, gate, doctor, good, broken, seconds }: Result) =>
  `| ${[name, commit, commands(setup), commands(gate), doctor, good, broken, `${seconds} s`].map(cell).join(' | ')} |`;

const results: Result[] = [];
for (const name of names) {
  results.push(await tryRepository(name, join(dir, name), program.opts().keep));
  console.error(row(results[results.length - 1]));
}
const head = ['Repository', 'Commit', 'Set-up', 'Gate', 'doctor', 'A sound card', 'A broken card', 'Time'];
console.log([`| ${head.join(' | ')} |`, `|${' --- |'.repeat(head.length)}`, ...results.map(row)].join('\n'));
const count = (verdict: Result['verdict']) => results.filter((result) => result.verdict === verdict).length;
console.log(`\n${count('works')} need no edit, doctor refuses ${count('refused')}, and ${count('wrong')} went wrong.`);
process.exit(count('wrong') > 0 ? 1 : 0);
