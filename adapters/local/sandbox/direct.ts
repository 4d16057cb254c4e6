// For programs that ignore proxy variables, such as Node's `fetch`. On Linux a sandbox's /etc/hosts gives each registry
// an address on its own loopback, where the ports of http and https lead to the proxy.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { isLoopback } from '../packages/routes.ts';

export const DIRECT = { address: '127.77.0.1', ports: [80, 443] };

/** A line of /etc/hosts, or nothing for an address, a name of the loopback or a host with a port of its own. */
export const hostsLine = (host: string): string =>
  /^[\w.-]*[a-z]$/i.test(host) && !isLoopback(host) ? `${DIRECT.address} ${host}\n` : '';

/**
 * The words that start a program in a new network where it may listen on those ports, which the runtime's network does
 * not allow. Null where this machine does not let a user make one.
 */
export async function networkLauncher(bwrap: string, setpriv: string): Promise<string[] | null> {
  const words = [
    ...[bwrap, '--die-with-parent', '--unshare-user', '--unshare-net', '--cap-add', 'ALL', '--dev-bind', '/', '/'],
    ...['/bin/sh', '-c', 'echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start && exec "$@"', 'network'],
    ...[setpriv, '--inh-caps=-all', '--ambient-caps=-all'],
  ];
  const test = [...words.slice(1), bwrap, '--unshare-user', '--dev-bind', '/', '/', '/bin/sh', '-c', ':'];
  return promisify(execFile)(bwrap, test).then(
    () => words,
    () => null,
  );
}
