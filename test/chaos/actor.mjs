// Each program that a chaos run's factory starts: the agent, the gate, a service, a release command and so on.
// It says what it sees, and then does its job in two halves, each when the run tells it what to do.
// Usage: actor.mjs PORT KIND
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';

const [port, kind] = process.argv.slice(2);
const { role = kind, card, prompt = '' } = kind === 'agent' ? await json(process.stdin) : {};
const { JIDOKA_COMMIT: commit, JIDOKA_INPUT_NAME: input, REDIS_PORT } = process.env;

async function redis(command) {
  const socket = connect(Number(REDIS_PORT), '127.0.0.1');
  socket.write(`${command}\r\n`);
  const [reply] = await once(socket, 'data');
  socket.destroy();
  return Number(String(reply).trim().split(/[\n:]/).at(-1));
}

const paths = ['README.md', ...(existsSync('src') ? readdirSync('src') : []).map((name) => `src/${name}`)];
const files = Object.fromEntries(paths.filter(existsSync).map((path) => [path, readFileSync(path, 'utf8')]));
const setUps = REDIS_PORT && ['gate', 'implement'].includes(role) ? await redis('GET set-ups') : undefined;
const run = connect(Number(port), '127.0.0.1').on('close', () => process.exit(2));
const say = (message) => run.write(`${JSON.stringify(message)}\n`);
say({ role, key: card?.key, prompt, files, setUps, commit, input, cwd: process.cwd() });

for await (const line of createInterface(run)) {
  const { write = {}, count, print, listen, exit } = JSON.parse(line);
  for (const [path, text] of Object.entries(write)) writeFileSync(path, text);
  if (count) await redis('INCR set-ups');
  if (print) writeSync(1, `${print}\n`);
  if (listen) await once(createServer((socket) => socket.destroy()).listen(process.env.PORT), 'listening');
  say({});
  if (exit !== undefined) process.exit(exit);
}
