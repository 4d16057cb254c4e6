// Has the runtime put a command in the sandbox, with a proxy for that command alone.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { wrapCommandWithSandboxLinux } from '@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js';
import { wrapCommandWithSandboxMacOS } from '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js';
import { getDefaultWritePaths } from '@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js';
import { throughOverlays, type UnixSockets, underLandlock } from './sockets.ts';
import { quoted } from './variables.ts';
import type { View } from './view.ts';

export interface Programs {
  bash: string;
  bwrap: string | null;
  socat: string | null;
  perl: string | null;
  unshare: string | null;
}

export interface Policy {
  command: string;
  cwd: string;
  view: View;
  /** Files that the program sees with another text. */
  masks: { file: string; text: string }[];
  /** The ports of the host's loopback that it reaches. */
  ports: number[];
  unixSockets: UnixSockets;
  /** The words that make the program's network, in the runtime's place. */
  network: string[] | null;
  programs: Programs;
}

/** `dir` is the command's own folder in the sandbox process's, which it may only read. */
export const socketsIn = (dir: string): { http: string; socks: string } => ({
  http: join(dir, 'http'),
  socks: join(dir, 'socks'),
});

export const hostsIn = (dir: string): string => join(dir, 'hosts');

function commonTo({ view, masks, network, programs }: Policy, dir: string) {
  // The runtime would also let every program write to one shared folder in /tmp.
  const devices = getDefaultWritePaths().filter((path) => path.startsWith('/dev/'));
  return {
    needsNetworkRestriction: true,
    binShell: programs.bash,
    readConfig: { denyOnly: view.denyRead, allowWithinDeny: [...view.allowRead, dir] },
    writeConfig: { allowOnly: [...devices, ...view.allowWrite], denyWithinAllow: [] },
    maskedFileBinds: [
      ...masks.map(({ file, text }, n) => {
        writeFileSync(join(dir, `mask-${n}`), text);
        return { realPath: file, fakePath: join(dir, `mask-${n}`) };
      }),
      ...(network ? [{ realPath: '/etc/hosts', fakePath: hostsIn(dir) }] : []),
    ],
  };
}

export async function wrapForLinux(policy: Policy, dir: string): Promise<string> {
  const { command, cwd, unixSockets, view } = policy;
  const { bash, bwrap, socat, perl, unshare } = policy.programs as Record<keyof Programs, string>;
  // The runtime's listeners queue five connections and delay small packets, which a package manager feels. They may
  // reach any socket, too, so they find theirs from a working folder that the program cannot swap for another.
  const listener = `cd ${quoted(dir)} && exec ${quoted(socat)} "$1,backlog=512,nodelay" "UNIX-CONNECT:\${2##*/}"`;
  const { http, socks } = socketsIn(dir);
  const wrapped = await wrapCommandWithSandboxLinux({
    ...commonTo(policy, dir),
    command: unixSockets === 'landlock' ? underLandlock(perl, bash, command) : command,
    httpSocketPath: http,
    socksSocketPath: socks,
    allowAllUnixSockets: unixSockets !== 'none',
    // It would only search the sandbox process's empty folder, so ripgrep need not be installed.
    ripgrepConfig: { command: 'true' },
    bwrapPath: bwrap,
    socatPath: 'listen',
  });
  const { network } = policy;
  const stage = `${dir}.overlays`;
  if (unixSockets === 'overlay') mkdirSync(stage);
  return [
    ...(network ?? []).map(quoted),
    ...(unixSockets === 'overlay'
      ? [throughOverlays({ unshare, bwrap, stage, cwd, direct: [...view.allowWrite, dir] })]
      : []),
    // A function, since the temporary folder may be mounted so that nothing in it can be run.
    `env ${quoted(`BASH_FUNC_listen%%=() { ${listener}; }`)}`,
    network ? wrapped.replace(' --die-with-parent --unshare-net ', ' --die-with-parent ') : wrapped,
  ].join(' ');
}

const ALL_OF_LOOPBACK = '(allow network-outbound (remote ip "localhost:*"))';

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
  const wrapped = wrapCommandWithSandboxMacOS({
    ...commonTo(policy, dir),
    command: policy.command,
    httpProxyPort: proxy.http,
    socksProxyPort: proxy.socks,
    allowLocalBinding: true,
    allowAllUnixSockets: policy.unixSockets === 'all',
    allowUnixSockets: policy.view.allowWrite,
  });
  if (!wrapped.includes(ALL_OF_LOOPBACK))
    throw new Error('The installed sandbox runtime is not the version that Jidoka needs. Reinstall Jidoka.');
  const open = [...policy.ports, proxy.http, proxy.socks];
  const listening = [...taken.matchAll(/^(?:tcp|udp)\S*\s+\d+\s+\d+\s+\S+\.(\d+)\s+\*\.\*/gm)].map(([, port]) =>
    Number(port),
  );
  const closed = [...new Set(listening)].filter((port) => !open.includes(port));
  const rules = closed.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`);
  return wrapped.replace(ALL_OF_LOOPBACK, [ALL_OF_LOOPBACK, ...rules].join('\n'));
}

const netstat = (): string => execFileSync('/usr/sbin/netstat', ['-an'], { encoding: 'utf8', maxBuffer: 2 ** 26 });
