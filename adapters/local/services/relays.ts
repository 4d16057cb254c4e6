// How a service's container, which has no network, is reached and reaches others: through sockets, with the host's socat.
import { realpathSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import which from 'which';
import { mentions } from '../../../domain/gate/services.ts';
import type { ServiceOrder } from '../../../domain/ports/services.ts';
import { isLoader, librariesOf } from '../containers/tools.ts';
import { hexPort } from '../sandbox/services.ts';

export interface Relays {
  /** For the container's `create`. */
  options: string[];
  /** Its first process, which holds the image's own command back until the others can be reached. */
  prelude: string[];
  /** Each of these is run in the container, as its root. The first two offer its port. */
  knock: string[];
  offer: string[];
  toOthers: string[][];
}

const inside = (file: string): string => `/.jidoka/lib/${basename(file)}`;

/** A program of the host with its libraries, so that it runs in any image, also in one with no shell. */
async function borrowed(name: string, path = ''): Promise<{ files: string[]; words: string[] }> {
  const program = await which(name, { path });
  const libraries = await librariesOf(program);
  const loader = libraries.find(isLoader);
  return {
    files: [program, ...libraries],
    words: [...(loader ? [inside(loader), '--library-path', '/.jidoka/lib'] : []), inside(program)],
  };
}

/** It listens on `port` inside, and is offered at `socket`. */
export async function relaysFor(order: ServiceOrder, port: number, socket: string, path?: string): Promise<Relays> {
  const others = order.reach.services.filter(({ name }) => name !== order.name && mentions(order.service, name));
  // Its own port is taken.
  const reached = others.filter((other) => other.port !== port);
  const [socat, bash] = [await borrowed('socat', path), reached.length > 0 ? await borrowed('bash', path) : null];
  const files = new Set([...socat.files, ...(bash?.files ?? [])]);
  const own = `TCP4:127.0.0.1:${port},nodelay`;
  const listening = reached.map((other) => `$(</proc/net/tcp) == *':${hexPort(other.port)} 00000000'*`).join(' && ');
  // The image may have no `sleep`. Nothing ever comes through this pipe.
  const wait = `coproc idle { read -r; }; until [[ ${listening} ]]; do read -r -t 0.05 -u "$idle"; done; kill $!; wait; exec "$@"`;
  return {
    options: [
      ...['--network=none', '--security-opt=label=disable', `--volume=${dirname(socket)}:/.jidoka/port`],
      ...[...files].map((file) => `--volume=${realpathSync(file)}:${inside(file)}:ro`),
      ...[order, ...reached].map(({ name }) => `--add-host=${name}:127.0.0.1`),
      ...reached.map((other) => `--volume=${dirname(other.socket)}:/.jidoka/others/${other.name}:ro`),
    ],
    prelude: bash ? [...bash.words, '--norc', '-p', '-c', wait, 'service'] : [],
    knock: [...socat.words, '-u', '/dev/null', `${own},retry=20,interval=0.05`],
    offer: [...socat.words, `UNIX-LISTEN:/.jidoka/port/${basename(socket)},fork,backlog=512,mode=666`, own],
    toOthers: reached.map((other) => [
      ...socat.words,
      `TCP4-LISTEN:${other.port},fork,reuseaddr,nodelay,backlog=512`,
      `UNIX-CONNECT:/.jidoka/others/${other.name}/${basename(other.socket)}`,
    ]),
  };
}
