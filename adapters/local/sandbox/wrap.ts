// What the runtime is asked for when it puts a command in the sandbox, on any platform.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getDefaultWritePaths } from '@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js';
import type { UnixSockets } from './sockets.ts';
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

export function commonTo({ view, masks, network, programs }: Policy, dir: string, denyOnly: string[]) {
  // The runtime would also let every program write to one shared folder in /tmp.
  const devices = getDefaultWritePaths().filter((path) => path.startsWith('/dev/'));
  return {
    binShell: programs.bash,
    readConfig: { denyOnly, allowWithinDeny: [...view.allowRead, dir] },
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

/** Changes what the runtime has no option for. To go on without one of these changes would leave a gap. */
export function amended(wrapped: string, changes: Record<string, string>): string {
  return Object.entries(changes).reduce((text, [from, to]) => {
    if (!text.includes(from))
      throw new Error('The installed sandbox runtime is not the version that Jidoka needs. Reinstall Jidoka.');
    return text.replace(from, () => to);
  }, wrapped);
}
