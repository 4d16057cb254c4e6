// How a program on Linux gets Unix sockets of its own and none of the host's. Abstract ones belong to a network, and it
// has its own. One on the disk can be reached even through a read-only mount, so that takes more.

import { accessSync, constants, type Dirent, readdirSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { attempt } from '../../attempts.ts';
import { isWithin, linksTo, real } from './paths.ts';
import { quoted } from './variables.ts';

/**
 * - `landlock`: the kernel refuses a socket that was made outside the sandbox.
 * - `overlay`: for older kernels. The disk is seen through overlay mounts, which lead to no socket.
 * - `seatbelt`: on macOS the runtime's rules allow those in the folders that the program may write.
 * - `none`: the runtime's filter lets no Unix socket be made.
 * - `all`: `allow.unixSockets`.
 */
export type UnixSockets = 'landlock' | 'overlay' | 'seatbelt' | 'none' | 'all';

/**
 * Node cannot make these system calls, and Perl is on nearly every Linux. 444 to 446 create a rule set, add a rule and
 * enforce it. Bit 16 is the right to reach a socket, which nothing grants. Any rule set also forbids moving files between
 * folders, bit 13, unless it grants that.
 */
const LANDLOCK = `
my $rules = syscall(444, my $handled = pack("Q", 1 << 16 | 1 << 13), 8, 0);
$rules >= 0 and open(my $root, "<", "/") or die "Landlock: $!\\n";
syscall(445, $rules, 1, my $rule = pack("Ql", 1 << 13, fileno $root), 0) == 0 and syscall(446, $rules, 0) == 0
  or die "Landlock: $!\\n";
exec { $ARGV[0] } @ARGV or die "$!\\n"`;

/** A line for inside the sandbox. */
export const underLandlock = (perl: string, bash: string, command: string): string =>
  `exec ${[perl, '-e', LANDLOCK, bash, '--norc', '-c', command].map(quoted).join(' ')}`;

const KERNEL_FOLDERS = ['/proc', '/sys', '/dev'];
/** No program can listen in one of these, and some cannot lie under an overlay. */
const NO_SOCKETS = /^(squashfs|erofs|iso9660|vfat|exfat)$/;

interface Overlays {
  unshare: string;
  bwrap: string;
  /** An empty folder to mount in. */
  stage: string;
  cwd: string;
  /** These are seen as they are. */
  direct: string[];
  /** All that the runtime's command uses of the disk. */
  needed: string[];
  /** The text of /proc/self/mounts. */
  mounted: string;
}

/** The words to put before the runtime's command, which then takes the overlays for the disk. */
export function throughOverlays({ unshare, bwrap, stage, cwd, direct, needed, mounted }: Overlays): string {
  const mounts = new Map(
    mounted
      .trim()
      .split('\n')
      .map((line) => {
        const [, path = '', type = ''] = line.split(' ');
        return [path.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8))), type];
      }),
  );
  const layers: string[] = [];
  const used = [...real(needed), ...needed.flatMap(linksTo).map(({ path }) => path)];
  const isUsed = (path: string): boolean => isWithin(path, used) || used.some((below) => isWithin(below, [path]));
  // An overlay cannot lie on a folder that has mounts below it, so such a folder is put together from its entries. So is
  // one that only leads to what is used, such as /tmp, since another program may mount in it before the command starts.
  const isPutTogether = (path: string): boolean =>
    (isUsed(path) && !isWithin(path, used)) || [...mounts.keys()].some((mount) => mount.startsWith(`${path}/`));
  // Docker's folder of layers, or /tmp, may have thousands of those, and each would cost a mount.
  const show = (folder: string): string[] =>
    entriesOf(folder).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (KERNEL_FOLDERS.includes(path)) return ['--dev-bind', path, path];
      if (folder !== '/' && !isUsed(path)) return [];
      if (entry.isSymbolicLink()) return ['--symlink', readlinkSync(path), path];
      if (!entry.isDirectory())
        return statSync(path, { throwIfNoEntry: false })?.isFile() ? ['--ro-bind-try', path, path] : [];
      if (isPutTogether(path)) return ['--dir', path, ...show(path)];
      if (NO_SOCKETS.test(mounts.get(path) ?? '')) return ['--ro-bind', path, path];
      return ['--ro-bind', join(stage, String(layers.push(path))), path];
    });
  const view = show('/');
  const [uid, gid] = [process.getuid?.(), process.getgid?.()].map(String) as [string, string];
  const user = uid === '0' ? [] : ['--unshare-user', '--uid', uid, '--gid', gid, '--cap-drop', 'ALL'];
  const binds = direct.flatMap((path) => ['--bind', path, path]);
  const script = [
    `mount -n -t tmpfs none ${quoted(stage)} && cd ${quoted(stage)} && mkdir empty ${layers.map((_, n) => n + 1).join(' ')} || exit`,
    // A folder that this user may not enter stays empty.
    ...layers.map(
      (path, n) =>
        `cd ${quoted(path)} 2>/dev/null && mount -n -t overlay -o ${quoted(`ro,lowerdir=.:${stage}/empty`)} none ${quoted(join(stage, String(n + 1)))} 2>/dev/null`,
    ),
    `exec ${[bwrap, '--die-with-parent', ...user, ...view, ...binds, '--chdir', cwd].map(quoted).join(' ')} -- "$@"`,
  ];
  return [unshare, '--user', '--map-root-user', '--mount', '/bin/sh', '-c', script.join('\n'), 'overlays']
    .map(quoted)
    .join(' ');
}

function entriesOf(folder: string): Dirent[] {
  const searchable = attempt(() => accessSync(folder, constants.X_OK) ?? true);
  return (searchable && attempt(() => readdirSync(folder, { withFileTypes: true }))) || [];
}
