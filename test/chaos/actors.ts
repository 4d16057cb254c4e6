import { once as event } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { identify, isRunning } from '../../adapters/local/shell/process-table.ts';
import { until } from '../support/story.ts';
import { type Barrier, once } from './barrier.ts';
import type { Step } from './plan.ts';

const ACTOR = fileURLToPath(new URL('actor.mjs', import.meta.url));

interface Hello {
  role: Step;
  key?: string;
  answered: boolean;
  pid: number;
  parent: number;
  cwd: string;
}

interface Surroundings {
  barrier: Barrier;
  hostPid(): number;
  isQueued(key: string): boolean;
}

/** Conducts the agents and gates that the factory starts, and keeps what they say of themselves. */
export class Actors {
  /** A turn's name tells it from the card's other turns. Its worktree tells the host. */
  readonly finished: { key: string; turn: string; cwd: string }[] = [];
  /** The files of each tree that passed the gate. */
  readonly green = new Set<string>();
  /** The cards that had an agent started while another lived in the same worktree. */
  readonly crowded = new Set<string>();
  private readonly lastIn = new Map<string, () => boolean>();
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer((socket) => this.conduct(socket).catch(() => socket.destroy()));

  constructor(private readonly world: Surroundings) {}

  listen = () => event(this.server.listen(0, '127.0.0.1'), 'listening');
  command = (kind: 'agent' | 'gate') => [
    process.execPath,
    ACTOR,
    `${(this.server.address() as AddressInfo).port}`,
    kind,
  ];

  close() {
    for (const socket of this.sockets) socket.destroy();
    this.server.close();
  }

  private async conduct(socket: Socket) {
    this.sockets.add(socket);
    // A killed actor may still be told to go on.
    socket.on('error', () => {});
    const reader = createInterface(socket).on('error', () => reader.close());
    const lines = reader[Symbol.asyncIterator]();
    const hear = async () => JSON.parse((await lines.next().catch(() => null))?.value ?? 'null');
    const { role, key: named, answered, pid, parent, cwd }: Hello = await hear();
    const key = named ?? /worktrees\/(\d+)-/.exec(cwd)?.[1] ?? '';
    const id = identify(pid);
    const alive = () => id !== null && isRunning(id);
    if (named && this.lastIn.get(cwd)?.()) this.crowded.add(key);
    if (named) this.lastIn.set(cwd, alive);

    const go = async () => {
      // A killed host's agent stays at work, so that the next host has to end it.
      if (named && parent !== this.world.hostPid()) return null;
      socket.write('go\n');
      return hear();
    };
    const end = async () => {
      const said = await go();
      if (said?.green) this.green.add(said.green);
      if (!said?.finished) return;
      this.finished.push({ key, turn: role === 'draft' && answered ? 'second draft' : role, cwd });
      // A turn counts as over once its host has had the time to note that.
      const journal = cwd.replace(/worktrees\/([^/]+)\/work$/, 'desks/$1/turn.json');
      const noted = () => !existsSync(journal) || 'answer' in JSON.parse(readFileSync(journal, 'utf8'));
      await until('the journal', noted, 10).catch(() => {});
    };
    const step = role === 'gate' && this.world.isQueued(key) ? 'candidate' : role;
    this.world.barrier.arrive({ key, step, alive, begin: once(go), end: once(end) });
  }
}
