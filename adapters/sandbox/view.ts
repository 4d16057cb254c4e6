// What a sandboxed program sees of the disk.
import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir, tmpdir, userInfo } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { PermanentError } from '../../domain/faults.ts';
import type { Confinement } from '../../domain/ports/sandbox.ts';
import type { Surroundings } from '../../domain/ports/surroundings.ts';

/** All are whole paths. */
export interface Grounds {
  hide: string[];
  /** Asked for each program, since a submodule brings a new mirror. */
  read(): string[];
  write: string[];
}

/** Where version managers keep programs, below a home. None of them holds a login. */
const TOOLCHAINS = [
  ...['.nvm', '.fnm', '.volta', '.nodenv', '.bun/bin', '.deno/bin', '.pyenv', '.rbenv', '.rvm', '.rustup'],
  ...['.sdkman/candidates', '.asdf', '.tool-versions', '.local/share/mise', '.local/share/fnm'],
  ...['.local/share/uv/python', '.local/share/uv/tools', '.local/share/pipx', '.cache/ms-playwright'],
];
const MOUNTED_SECRETS = ['/run/secrets', '/var/run/secrets', '/run/credentials', '/run/user'];
/** Variables whose value is where a credential lies. */
const POINTS_AT_SECRETS =
  /TOKEN|SECRET|CREDENTIAL|(^|_)KEY(_|$)|^(CLAUDE_CONFIG_DIR|CODEX_HOME|KUBECONFIG|XDG_CONFIG_HOME|TEMPORAL_CONFIG_FILE)$/;
/** Nothing could run with one of these hidden. */
const SYSTEM = /^\/(etc|dev|usr|usr\/local|(usr\/)?s?bin|var|opt)?$/;
/** The runtime would let every program write here. */
const SHARED_SCRATCH = ['/tmp/claude', '/private/tmp/claude'];
/** It holds the program that filters system calls, which starts inside the sandbox. */
const RUNTIME = dirname(dirname(createRequire(import.meta.url).resolve('@anthropic-ai/sandbox-runtime')));

const real = (paths: string[]): string[] => [...new Set(paths.filter(existsSync).map((path) => realpathSync(path)))];

export const homeOf = ({ env }: Surroundings): string => env.HOME ?? homedir();

/** Where HOME points elsewhere, the account's own home still holds its credentials. A container's user may have none. */
function homesOf(surroundings: Surroundings): string[] {
  const homes = [homeOf(surroundings), homedir()];
  try {
    return [...homes, userInfo().homedir];
  } catch {
    return homes;
  }
}

/** The toolchains that this home has, as paths below it. */
export function toolchainsIn(home: string): string[] {
  return TOOLCHAINS.filter((name) => existsSync(join(home, name)));
}

export function viewOf(
  grounds: Grounds,
  surroundings: Surroundings,
  { cwd, writes, env, read = [] }: Confinement,
): SandboxRuntimeConfig['filesystem'] {
  const homes = homesOf(surroundings);
  const pointedAt = Object.entries(surroundings.env).flatMap(([name, value = '']) =>
    POINTS_AT_SECRETS.test(name) && isAbsolute(value) ? value : [],
  );
  const closed = real([...homes, tmpdir(), '/tmp', ...MOUNTED_SECRETS, ...pointedAt, ...grounds.hide]);
  const denyRead = [...closed, ...real([surroundings.dir, join(surroundings.dir, '.env')])];
  const toolchains = homes.flatMap((home) => toolchainsIn(home).map((name) => join(home, name)));
  const programs = [...programFolders(env.PATH), ...toolchains, RUNTIME];
  // A PATH that names the home itself must not open it. What is hidden deeper in an opened folder stays hidden.
  const needed = [...programs, ...read].filter((path) => real([path]).some((target) => !closed.includes(target)));
  const allowWrite = real([...(writes ? [cwd] : []), ...(env.TMPDIR ? [env.TMPDIR] : []), ...grounds.write]);
  // A program could make a path that it may write a link to a hidden one.
  const opened = [...needed, ...grounds.read()].filter(
    (path) => ![cwd, ...allowWrite, ...grounds.write].some((folder) => path.startsWith(`${folder}/`)),
  );
  const view = {
    denyRead: denyRead.filter((path) => !SYSTEM.test(path)),
    allowRead: [...new Set([...opened, ...real([...opened, cwd])])],
    allowWrite,
    denyWrite: SHARED_SCRATCH,
  };

  // The runtime would read such a path as a pattern, and hide nothing.
  const odd = [...view.denyRead, ...view.allowWrite, cwd].find((path) => /[*?[\]]/.test(path));
  if (odd) throw new PermanentError(`The sandbox cannot name ${odd}, since it holds one of * ? [ ]. Rename it.`);
  return view;
}

/** A program in `bin` is often a link into a folder beside it. */
function programFolders(path = ''): string[] {
  const besideBin = (folder: string): string[] =>
    basename(folder) === 'bin' ? ['lib', 'libexec', 'include'].map((name) => join(dirname(folder), name)) : [];
  return path
    .split(delimiter)
    .filter(isAbsolute)
    .flatMap((folder) => [folder, ...besideBin(folder)]);
}
