// A `command` agent that notes each turn in the folder that it is given, and waits while a file there holds its card.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const dir = process.argv[2];
const { role, card } = JSON.parse(readFileSync(0, 'utf8'));
const turn = `${card.title} ${role}`;
appendFileSync(`${dir}/turns`, `${turn}\n`);
const nth = readFileSync(`${dir}/turns`, 'utf8')
  .split('\n')
  .filter((line) => line === turn).length;
while (role === 'implement' && existsSync(`${dir}/hold-${card.title}`)) await sleep(50);

const file = `src/${card.title}.txt`;
const scope = { in: [file], out: [] };
const output = {
  draft: { outcome: card.title, acceptance: [{ text: 'It is there.' }], scope, questions: [] },
  readiness: { ready: true },
  review: { findings: [] },
}[role];
// Only a fourth repair mends the card named Red.
if (!output) writeFileSync(file, card.title === 'Red' && nth < 4 ? `broken ${role} ${nth}\n` : `made in ${role}\n`);
console.log(JSON.stringify({ output: output ?? { status: 'done', summary: 'Made.', files: [file] }, costUsd: 0.25 }));
