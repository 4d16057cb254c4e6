import { createHash } from 'node:crypto';
import { once as event } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { shellWord } from '../../domain/text/commands.ts';
import { until } from '../support/story.ts';
import { type Barrier, once } from './barrier.ts';
import { ANSWER, FEEDBACK, type Half, type Hello, halvesOf, isGreen } from './parts.ts';
import type { Person } from './person.ts';
import type { Subjects } from './subjects.ts';

export const ACTOR = fileURLToPath(new URL('actor.mjs', import.meta.url));

interface Surroundings {
  barrier: Barrier;
  subjects: Subjects;
  person: Person;
  pidOf(host: string): number | undefined;
}

const blobOf = (text: string) => createHash('sha1').update(`blob ${text.length}\0${text}`).digest('hex');
const hostOf = (cwd: string) => /([^/]+)\/host\//.exec(cwd)?.[1] ?? '';

/** Conducts the programs that the factory starts, and keeps what they say of themselves. */
export class Actors {
  /** A turn's name tells it from the card's other turns. Its worktree tells the host. */
  readonly finished: { key: string; turn: string; cwd: string }[] = [];
  /** Each release command that has run to its end, and how many disks or power cuts had been lost by then. */
  readonly released: { role: string; commit: string; losses: number }[] = [];
  /** The files of each tree that passed the gate. */
  readonly green = new Set<string>();
  /** What an actor has seen that it should not have. */
  readonly faults = new Set<string>();
  /** Those that still run. */
  readonly running = new Map<Socket, Hello | null>();
  live = '';
  losses = 0;
  private readonly server = createServer((socket) =>
    this.conduct(socket).catch((error) => {
      this.faults.add(`An actor could not be conducted: ${error.stack}`);
      socket.destroy();
    }),
  );

  constructor(private readonly world: Surroundings) {}

  get port() {
    return (this.server.address() as AddressInfo).port;
  }

  listen = () => event(this.server.listen(0, '127.0.0.1'), 'listening');
  words = (kind: string) => [process.execPath, ACTOR, `${this.port}`, kind];
  command = (kind: string) => this.words(kind).map(shellWord).join(' ');

  close() {
    for (const socket of this.running.keys()) socket.destroy();
    this.server.close();
  }

  private async conduct(socket: Socket) {
    const { barrier, subjects, person, pidOf } = this.world;
    this.running.set(socket, null);
    // A killed actor may still be told to go on.
    socket.on('error', () => {}).once('close', () => this.running.delete(socket));
    const reader = createInterface(socket).on('error', () => reader.close());
    const lines = reader[Symbol.asyncIterator]();
    const hear = async () => JSON.parse((await lines.next().catch(() => null))?.value ?? 'null');
    const hello: Hello | null = await hear();
    if (!hello || socket.destroyed) return;

    const { role, cwd, commit, input } = hello;
    const key = hello.key ?? (commit ? subjects.landedBy(commit) : /worktrees\/(\d+)-/.exec(cwd)?.[1]) ?? '';
    const [title, host] = [input ?? (key && subjects.titleOf(key)), hostOf(cwd)];
    const [subject, startedBy] = [subjects.of(title), pidOf(host)];
    this.checkStart(hello, key);
    this.running.set(socket, hello);
    const alive = () => this.running.has(socket);
    const halves = () =>
      halvesOf(hello, { key, title, host, kind: subject?.kind, live: this.live, proof: this.command('proof') });
    const go = async (half: Half) => {
      // A killed host's agent stays at work, so that the next host has to end it.
      if (hello.key && pidOf(host) !== startedBy) return null;
      socket.write(`${JSON.stringify(half)}\n`);
      return hear();
    };
    const begin = once(() => go(halves()[0]));
    // Its turn goes on until a person steps in.
    if (role === 'implement' && !hello.prompt.includes(FEEDBACK) && person.interrupts(key)) return void begin();

    const place = subjects.titled(title, this.stepOf(hello, key));
    let done = false;
    const end = once(async () => {
      done = Boolean(await go(halves()[1]));
      if (done) await this.noteEnd(hello, key, place.step);
    });
    barrier.arrive({ ...place, alive, begin, end, done: () => done });
  }

  private stepOf({ role, cwd, prompt, commit }: Hello, key: string) {
    const ofGate = cwd.endsWith('/gate');
    if (role === 'draft' && prompt.includes(ANSWER)) return 'second draft';
    if (role === 'implement' && prompt.includes(FEEDBACK)) return 'steered turn';
    if (commit) return role === 'health check' && commit !== this.live ? 'look at what is live' : role;
    if (ofGate && this.world.person.queued.has(key)) return role === 'gate' ? 'candidate' : `${role} of a candidate`;
    return ofGate && ['service', 'set-up', 'teardown'].includes(role) ? `${role} of a gate` : role;
  }

  private checkStart({ role, key: named, cwd, setUps }: Hello, key: string) {
    if (named && [...this.running.values()].some((other) => other?.key && other.cwd === cwd))
      this.faults.add(`Card ${key} had two agents in its worktree at once.`);
    if (setUps !== undefined && (role === 'gate' ? setUps !== 1 : setUps < 1))
      this.faults.add(`Card ${key} began its ${role} on the data of ${setUps} set-ups.`);
  }

  private async noteEnd(hello: Hello, key: string, turn: string) {
    const { role, cwd, files, commit = '' } = hello;
    const tree = Object.keys(files)
      .sort()
      .map((path) => `${blobOf(files[path])} ${path}`);
    if (role === 'gate' && isGreen(hello)) this.green.add(tree.join('\n'));
    if (role === 'migration' || role === 'deployment') this.released.push({ role, commit, losses: this.losses });
    if (role === 'deployment') this.live = commit;
    if (!hello.key) return;
    this.finished.push({ key, turn, cwd });
    // A turn counts as over once its host has had the time to note that.
    const journal = cwd.replace(/worktrees\/([^/]+)\/work$/, 'desks/$1/turn.json');
    const noted = () => !existsSync(journal) || 'answer' in JSON.parse(readFileSync(journal, 'utf8'));
    await until('the journal', noted, 30).catch(() => {});
  }
}
