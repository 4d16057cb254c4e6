// Hosts in network namespaces of their own, each with a cable to Temporal and one to the code host. The cables end in
// one more namespace, so that no address is added to this machine's own network. Sockets on disk lead on from there.
import { type ChildProcess, execFileSync, spawn, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { killGroup } from '../../adapters/local/child-process.ts';
import { until } from '../support/story.ts';

export const CABLES = ['temporal', 'codehost'] as const;
export type Cable = (typeof CABLES)[number];

const ip = (...args: string[]) => execFileSync('ip', args, { stdio: 'pipe' });
const listening = (address: string, port: number) => `TCP4-LISTEN:${port},bind=${address},fork,reuseaddr,nodelay`;

/** Why no namespace can be made here, if none can. */
export function networkObstacle(): string | null {
  const name = `jidoka-${process.pid}-trial`;
  const { status, stderr, error } = spawnSync('ip', ['netns', 'add', name], { encoding: 'utf8' });
  if (status === 0) ip('netns', 'delete', name);
  return status === 0 ? null : `It needs Linux, root and iproute2. ${error?.message ?? stderr.trim()}`;
}

export class Network {
  private readonly spaces: string[] = [];
  private readonly relays: ChildProcess[] = [];
  private readonly hub = this.addSpace('hub');

  /** In each host's namespace, these ports of its loopback lead to the same ports of this machine's. `local` needs no cable. */
  constructor(
    private readonly dir: string,
    private readonly ports: Record<Cable | 'local', number>,
  ) {
    process.once('exit', this.close);
    for (const [name, port] of Object.entries(ports))
      this.relay([], `UNIX-LISTEN:${join(dir, name)},fork`, `TCP4:127.0.0.1:${port},nodelay`);
  }

  /** Gives the words that run a program on the new host. */
  async addHost(host: string): Promise<string[]> {
    const space = this.addSpace(host);
    const [onHost, onHub] = [space, this.hub].map((name) => ['ip', 'netns', 'exec', name]);
    for (const [nth, cable] of CABLES.entries()) {
      const [port, net, plug] = [this.ports[cable], `10.${this.spaces.length}.${nth}`, `${host}-${cable}`];
      ip('-n', this.hub, 'link', 'add', plug, 'type', 'veth', 'peer', 'name', cable, 'netns', space);
      for (const [at, device, last] of [
        [this.hub, plug, 1],
        [space, cable, 2],
      ] as const) {
        ip('-n', at, 'address', 'add', `${net}.${last}/24`, 'dev', device);
        ip('-n', at, 'link', 'set', device, 'up');
      }
      this.relay(onHub, listening(`${net}.1`, port), `UNIX-CONNECT:${join(this.dir, cable)}`);
      this.relay(onHost, listening('127.0.0.1', port), `TCP4:${net}.1:${port},nodelay`);
    }
    this.relay(onHost, listening('127.0.0.1', this.ports.local), `UNIX-CONNECT:${join(this.dir, 'local')}`);
    const listeners = () =>
      String(ip('netns', 'exec', space, 'ss', '-Hltn'))
        .trim()
        .split('\n').length;
    await until('the relays', () => listeners() === 3 && existsSync(join(this.dir, 'local')));
    return onHost;
  }

  /** While a cable is down its packets are lost, and no connection is told. */
  set(host: string, cables: readonly Cable[], state: 'up' | 'down') {
    for (const cable of cables) ip('-n', this.hub, 'link', 'set', `${host}-${cable}`, state);
  }

  readonly close = () => {
    process.off('exit', this.close);
    for (const relay of this.relays.splice(0)) killGroup(relay);
    for (const space of this.spaces.splice(0)) ip('netns', 'delete', space);
  };

  private addSpace(name: string) {
    const space = `jidoka-${process.pid}-${name}`;
    ip('netns', 'add', space);
    this.spaces.push(space);
    ip('-n', space, 'link', 'set', 'lo', 'up');
    return space;
  }

  private relay(before: string[], ...ends: string[]) {
    const [program, ...args] = [...before, 'socat', ...ends];
    this.relays.push(spawn(program, args, { stdio: 'ignore', detached: true }));
  }
}
