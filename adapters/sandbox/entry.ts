// The shell lines that run first inside the sandbox. Nothing of a program's environment takes effect before them, so
// a PATH or a library path that points into the checkout cannot run the checkout's code outside.
import { join } from 'node:path';
import type { Surroundings } from '../../domain/ports/surroundings.ts';
import { type HomeOrder, homeVariables, makeHome } from './home.ts';
import { quoted, TRUST_VARIABLES, toolVariables } from './variables.ts';
import { homeOf } from './view.ts';

/** Inside, the sandbox's proxy stands in for the host's. */
export const PROXY_VARIABLE = /^(HTTPS?|NO|ALL)_PROXY$/i;
/** Tools write where these point. The factory's own values name folders that a sandbox may not write. */
const OWN_FOLDERS = ['HOME', 'XDG_CACHE_HOME', 'GOPATH', 'CARGO_HOME', 'PNPM_HOME'];
/** Of the proxy, on the loopback of a sandbox on Linux. */
export const PROXY_PORTS = { http: 3128, socks: 1080 };

export interface Entry extends Pick<HomeOrder, 'settings' | 'read' | 'write'> {
  env: Record<string, string>;
  /** The ports of the host's loopback that the program reaches, and those of them that are registries. */
  ports: number[];
  registryPorts: number[];
  /** Variables that settings take credentials from. Yarn and pnpm fail on one that is not set. */
  expected: string[];
  trustDir: string;
  tunnels: boolean;
  socat: string | null;
}

export function entryScript(entry: Entry, surroundings: Surroundings): string {
  const { env, socat, ports, registryPorts } = entry;
  const isFactorys = (name: string): boolean => env[name] === surroundings.env[name];
  const kept = Object.entries(env).filter(
    ([name]) => !PROXY_VARIABLE.test(name) && !(OWN_FOLDERS.includes(name) && isFactorys(name)),
  );
  const ownHome = env.TMPDIR && !kept.some(([name]) => name === 'HOME');
  const home = ownHome ? { ...entry, home: join(env.TMPDIR ?? '', 'home'), userHome: homeOf(surroundings) } : null;
  // The runtime exempts private addresses too, which can be reached only through the proxy. On macOS that goes for a
  // registry on the loopback as well.
  const direct = socat || registryPorts.length === 0 ? 'localhost,127.0.0.1,::1' : '';
  const ownTrust = TRUST_VARIABLES.filter((name) => env[name] && !isFactorys(name));
  return [
    ...(socat ? forwarding([...new Set([...ports, ...registryPorts])], socat) : []),
    `export NO_PROXY=${direct} no_proxy=${direct}`,
    ...(home ? makeHome(home) : []),
    ...entry.expected.map((name) => `export ${name}="$${name}"`),
    ...kept.map(([name, value]) => `export ${quoted(`${name}=${value}`)}`),
    ...toolVariables(entry.trustDir, entry.tunnels, ownTrust),
    ...(home ? homeVariables(home, env) : []),
  ].join('\n');
}

/** On Linux a sandbox has a loopback of its own. Each allowed port there leads through the proxy to the host's. */
function forwarding(ports: number[], socat: string): string[] {
  const forward = (port: number): string =>
    `${quoted(socat)} TCP-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=512 ` +
    `PROXY:127.0.0.1:127.0.0.1:${port},proxyport=${PROXY_PORTS.http},nodelay </dev/null &>/dev/null &`;
  const hex = (port: number): string => port.toString(16).toUpperCase().padStart(4, '0');
  const listening = [...Object.values(PROXY_PORTS), ...ports]
    .map((port) => `$open == *':${hex(port)} 00000000'*`)
    .join(' && ');
  return [
    ...ports.map(forward),
    // A quick program would find nobody listening yet.
    `until open=$(</proc/net/tcp); [[ ${listening} ]]; do`,
    `((SECONDS < 30)) || { echo "The sandbox's way to its proxy did not open." >&2; exit 125; }; sleep 0.002; done`,
  ];
}
