// The Seatbelt profile for a program: behind a proxy of its own, or on the machine's network for a release.
import { execFileSync } from 'node:child_process';
import { wrapCommandWithSandboxMacOS } from '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js';
import { amended, commonTo, type Policy } from './wrap.ts';

type MacOptions = Omit<Parameters<typeof wrapCommandWithSandboxMacOS>[0], 'command' | 'readConfig' | 'writeConfig'>;

function onMac(policy: Policy, dir: string, options: MacOptions): string {
  const wrapped = wrapCommandWithSandboxMacOS({
    ...commonTo(policy, dir, ['/', ...policy.view.denyRead]),
    ...options,
    command: policy.command,
  });
  // /etc, /tmp and /var are links, and no path through one resolves unless the link itself may be looked at.
  return amended(wrapped, { '(vnode-type DIRECTORY))': '(vnode-type DIRECTORY) (vnode-type SYMLINK))' });
}

const ALL_OF_LOOPBACK = '(allow network-outbound (remote ip "localhost:*"))';
const closedPort = (port: number): string => `(deny network-outbound (remote ip "localhost:${port}"))`;

/**
 * On macOS a sandbox shares the host's loopback, and its rules cannot tell whose a port is. So a program may listen
 * and connect there, but not to a port that was taken when it started. `taken` is what `netstat -an` prints.
 */
export function wrapForMac(
  policy: Policy,
  dir: string,
  proxy: { http: number; socks: number },
  taken = netstat(),
): string {
  const wrapped = onMac(policy, dir, {
    needsNetworkRestriction: true,
    httpProxyPort: proxy.http,
    socksProxyPort: proxy.socks,
    allowLocalBinding: true,
    allowAllUnixSockets: policy.unixSockets === 'all',
    allowUnixSockets: policy.view.allowWrite,
  });
  const open = [...policy.ports, proxy.http, proxy.socks];
  const listening = [...taken.matchAll(/^(?:tcp|udp)\S*\s+\d+\s+\d+\s+\S+\.(\d+)\s+\*\.\*/gm)].map(([, port]) =>
    Number(port),
  );
  const closed = [...new Set(listening)].filter((port) => !open.includes(port));
  return amended(wrapped, { [ALL_OF_LOOPBACK]: [ALL_OF_LOOPBACK, ...closed.map(closedPort)].join('\n') });
}

/** Where Node opens its debugger when it gets SIGUSR1. */
const DEBUGGER_PORT = 9229;
const RESOLVER = '/private/var/run/mDNSResponder';

export function wrapReleaseForMac(policy: Policy, dir: string): string {
  // That option lets a program ask the system whether it trusts a certificate.
  const wrapped = onMac(policy, dir, { needsNetworkRestriction: false, enableWeakerNetworkIsolation: true });
  // The profile lies in single quotes.
  const socket = (path: string): string =>
    `(allow network-outbound (remote unix-socket (subpath ${JSON.stringify(path).replaceAll("'", `'\\''`)})))`;
  const sockets = [
    '(deny network-outbound (remote unix-socket (path-regex #"^/")))',
    ...[RESOLVER, ...policy.view.allowWrite].map(socket),
  ];
  const network = [
    '(allow network*)',
    '(allow system-socket (socket-domain AF_UNIX))',
    closedPort(DEBUGGER_PORT),
    ...(policy.unixSockets === 'all' ? [] : sockets),
  ];
  return amended(wrapped, {
    '(allow network*)': network.join('\n'),
    '(allow signal (target same-sandbox))': '(allow signal)',
  });
}

const netstat = (): string => execFileSync('/usr/sbin/netstat', ['-an'], { encoding: 'utf8', maxBuffer: 2 ** 26 });
