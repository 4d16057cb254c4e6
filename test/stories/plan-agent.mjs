// A `command` agent for plans. In the folder that it is given, it finds its answers, notes each turn with its prompt and
// what it could read of the project `api`, and waits while a file holds the turn.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const dir = process.argv[2];
const { role, card, prompt } = JSON.parse(readFileSync(0, 'utf8'));
const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : null);
const library = read('jidoka-projects/api/src/lib.txt') ?? read('jidoka-projects/api/api.txt');
appendFileSync(`${dir}/turns`, `${JSON.stringify({ role, title: card.title, prompt, library })}\n`);
while (existsSync(`${dir}/hold-${role}`)) await sleep(50);

const file = `src/${card.title}.txt`;
const output = {
  draft: { outcome: card.title, acceptance: [{ text: 'It is there.' }], scope: { in: [file], out: [] }, questions: [] },
  readiness: { ready: true },
  review: { findings: [] },
  ...JSON.parse(read(`${dir}/answers.json`)),
}[role];
if (!output) writeFileSync(file, `${card.title} is made\n`);
console.log(JSON.stringify({ output: output ?? { status: 'done', summary: 'Made.', files: [file] }, costUsd: 0.25 }));
