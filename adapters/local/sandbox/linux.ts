// The bubblewrap command for a program: behind a proxy of its own, or on the machine's network for a release.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { wrapCommandWithSandboxLinux } from '@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js';
import { isWithin, linksTo, real } from './paths.ts';
import { signalFilter } from './signal-filter.ts';
import { throughOverlays, underLandlock } from './sockets.ts';
import { quoted } from './variables.ts';
import { amended, commonTo, type Policy, type Programs, socketsIn } from './wrap.ts';

type LinuxOptions = Omit<Parameters<typeof wrapCommandWithSandboxLinux>[0], 'readConfig' | 'writeConfig'>;

/** The runtime starts from the whole disk and covers parts of it. Here it starts from a root with only the view in it. */
async function onLinux(policy: Policy, dir: string, options: LinuxOptions): Promise<string> {
  const { allowRead, denyRead, scratch } = policy.view;
  const shown = real([...allowRead, dir]);
  const outermost = shown.filter((path) => !shown.some((other) => other !== path && isWithin(path, [other])));
  const links = new Map([...allowRead, ...scratch].flatMap(linksTo).map(({ path, target }) => [path, target]));
  const root = [
    ...real(scratch)
      .sort()
      .flatMap((path) => ['--tmpfs', path]),
    ...[...links].flatMap(([path, target]) => ['--symlink', target, path]),
    ...outermost.flatMap((path) => ['--ro-bind-try', path, path]),
  ];
  const inSight = denyRead.filter((path) => isWithin(path, outermost));
  const wrapped = await wrapCommandWithSandboxLinux({
    ...commonTo(policy, dir, inSight),
    ...options,
    // It would only search the sandbox process's empty folder, so ripgrep need not be installed.
    ripgrepConfig: { command: 'true' },
    bwrapPath: policy.programs.bwrap ?? undefined,
  });
  return amended(wrapped, {
    ' --ro-bind / / ': ` ${root.map(quoted).join(' ')} `,
    ' --proc /proc ': ' --proc /proc --remount-ro / ',
  });
}

function overlaysFor({ cwd, view, masks, programs }: Policy, dir: string): string {
  const { bwrap, unshare } = programs as Record<keyof Programs, string>;
  const stage = `${dir}.overlays`;
  mkdirSync(stage);
  const direct = [...view.allowWrite, dir];
  const needed = [...view.allowRead, ...direct, ...masks.map(({ file }) => file), bwrap];
  const mounted = readFileSync('/proc/self/mounts', 'utf8');
  return throughOverlays({ unshare, bwrap, stage, cwd, direct, needed, mounted });
}

export async function wrapForLinux(policy: Policy, dir: string): Promise<string> {
  const { command, unixSockets, network } = policy;
  const { bash, socat, perl } = policy.programs as Record<keyof Programs, string>;
  // The runtime's listeners queue five connections and delay small packets, which a package manager feels. They may
  // reach any socket, too, so they find theirs from a working folder that the program cannot swap for another.
  const listener = `cd ${quoted(dir)} && exec ${quoted(socat)} "$1,backlog=512,nodelay" "UNIX-CONNECT:\${2##*/}"`;
  const { http, socks } = socketsIn(dir);
  const wrapped = await onLinux(policy, dir, {
    command: unixSockets === 'landlock' ? underLandlock(perl, bash, command) : command,
    needsNetworkRestriction: true,
    httpSocketPath: http,
    socksSocketPath: socks,
    allowAllUnixSockets: unixSockets !== 'none',
    socatPath: 'listen',
  });
  return [
    ...(network ?? []).map(quoted),
    ...(unixSockets === 'overlay' ? [overlaysFor(policy, dir)] : []),
    // A function, since the temporary folder may be mounted so that nothing in it can be run.
    `env ${quoted(`BASH_FUNC_listen%%=() { ${listener}; }`)}`,
    network ? amended(wrapped, { ' --unshare-net ': ' ' }) : wrapped,
  ].join(' ');
}

/**
 * A server that a release starts has to outlive it, and the next release has to stop that server. So it stays among the
 * machine's processes. From its own user namespace it can read neither their memory, their variables nor their files.
 */
export async function wrapReleaseForLinux(policy: Policy, dir: string): Promise<string> {
  const { command } = policy;
  const wrapped = await onLinux(policy, dir, { command, needsNetworkRestriction: false, allowAllUnixSockets: true });
  const filter = join(dir, 'seccomp');
  writeFileSync(filter, signalFilter());
  return `${amended(wrapped, { ' --die-with-parent ': ' --seccomp 9 ', ' --unshare-pid ': ' ' })} 9<${quoted(filter)}`;
}
