// A `command` agent. The card "User" asks for advice and then for the card "library", which asks for "user" in turn.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const [dir, name] = process.argv.slice(2);
const { role, card, prompt } = JSON.parse(readFileSync(0, 'utf8'));
appendFileSync(`${dir}/turns`, `${card.key} ${role} ${name}\n`);
while (existsSync(`${dir}/hold-${card.key}-${role}`)) await sleep(50);

function write(file, text) {
  writeFileSync(`src/${file}`, text);
  return { status: 'done', summary: 'Made.', files: [`src/${file}`] };
}
const wait = (key) => ({ status: 'needs_card', key, reason: 'It has what I need.' });

function implement() {
  if (card.key === 'library') return prompt.includes('would never end') ? write('library.txt', 'lock') : wait('user');
  if (prompt.includes('`library` has merged')) return write('user.txt', `uses the ${readFileSync('src/library.txt')}`);
  if (prompt.includes('Take the lock from begun work')) return wait('library');
  write('begun.txt', 'begun work');
  return { status: 'needs_advice', question: 'Which lock?' };
}

const roles = {
  draft: () => ({
    outcome: card.title,
    acceptance: [{ text: 'It is there.' }],
    scope: { in: ['src/**'], out: [] },
    questions: [],
  }),
  readiness: () => ({ ready: true }),
  review: () => ({ findings: [] }),
  consult: () => ({ advice: prompt.includes('Which lock?') && `Take the lock from ${readFileSync('src/begun.txt')}` }),
  implement,
};
console.log(JSON.stringify({ output: roles[role](), costUsd: role === 'consult' ? 2 : 0.25 }));
