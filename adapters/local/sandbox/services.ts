// How a service in one cell is reached from another, on Linux. Each has a loopback of its own, so the service's cell
// offers its port as a Unix socket, and the proxy of the other leads the same port there.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import net, { type Socket } from 'node:net';
import { basename, dirname } from 'node:path';
import type { PortSocket } from '../../../domain/ports/sandbox.ts';
import { quoted } from './variables.ts';

const O_PATH = 0o10000000;

/** As /proc/net/tcp shows a port. */
export const hexPort = (port: number): string => port.toString(16).toUpperCase().padStart(4, '0');

/** Each look makes Linux walk the whole machine's table of connections, so a slow service is looked for less often. */
const REST = 'if ((SECONDS < 2)); then sleep 0.02; else sleep 0.5; fi';

/** A line of bash that makes the socket as soon as something listens on the port. */
export function offering({ port, socket }: PortSocket, socat: string): string {
  const listens = (table: string): string => `[[ $(</proc/net/${table}) == *':${hexPort(port)} 00000000'* ]]`;
  return [
    `(cd ${quoted(dirname(socket))} || exit; until ${listens('tcp')} && to=TCP4:127.0.0.1 ||`,
    // One that listens on every address of IPv6 takes IPv4 too, also where the loopback has no ::1.
    `{ ${listens('tcp6')} && to=TCP4:127.0.0.1 && [[ $(</proc/net/tcp6) != *'01000000:${hexPort(port)} '* ]]; } ||`,
    `{ ${listens('tcp6')} && to='TCP6:[::1]'; }; do ${REST}; done;`,
    `exec ${quoted(socat)} UNIX-LISTEN:${quoted(basename(socket))},fork,backlog=512 "$to:${port},nodelay") </dev/null &>/dev/null &`,
  ].join(' ');
}

/**
 * The service may write where its socket lies, so a link there is not followed. The way through /proc also frees the path
 * from the limit on a socket's length.
 */
export function connectTo(socket: string): Socket {
  const file = openSync(socket, O_PATH | constants.O_NOFOLLOW);
  if (!fstatSync(file).isSocket()) {
    closeSync(file);
    throw new Error(`${socket} is not a socket.`);
  }
  return net.connect({ path: `/proc/self/fd/${file}`, allowHalfOpen: true }).once('close', () => closeSync(file));
}

/** Passes on what either sends, until both have ended. */
export function splice(client: Socket, service: Socket): void {
  for (const [from, to] of [
    [client, service],
    [service, client],
  ] as const) {
    from.on('error', () => to.destroy()).pipe(to);
  }
  client.once('close', () => service.destroySoon());
}
