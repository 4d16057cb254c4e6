// What a sandboxed program sees of the disk.

import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir, tmpdir, userInfo } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Confinement } from '../../../domain/ports/sandbox.ts';
import { attempt } from '../../attempts.ts';
import { type MachineSettings, namesIn } from '../packages/machine.ts';

/** All are whole paths. */
export interface PathRules {
  hide: string[];
  /** The objects that checkouts borrow. Asked for each program, since a submodule brings a new mirror. */
  borrowed(): string[];
  read: string[];
  write: string[];
}

export interface View {
  denyRead: string[];
  /** Open again, below what is denied. */
  allowRead: string[];
  allowWrite: string[];
}

/** Where version managers keep programs, below a home. None of them holds a login. */
const TOOLCHAINS = [
  ...['.nvm', '.fnm', '.volta', '.nodenv', '.bun/bin', '.deno/bin', '.pyenv', '.rbenv', '.rvm', '.rustup'],
  ...['.cargo/bin', '.cargo/env', '.goenv', '.jenv', '.jdks', '.gradle/jdks', '.asdf', '.tool-versions'],
  ...['bin', 'candidates', 'contrib', 'etc', 'ext', 'libexec', 'src', 'var'].map((name) => `.sdkman/${name}`),
  ...['mise', 'fnm', 'uv/python', 'uv/tools', 'pipx', 'pypoetry/venv'].map((name) => `.local/share/${name}`),
  ...['.local/pipx', '.cache/ms-playwright'],
];
/** A folder with one of these beside its `bin` is a JDK, Go, Maven, a Conda environment or a Python one. */
const MARKS_A_TOOLCHAIN = ['release', 'pkg/tool', 'boot', 'conda-meta', 'pyvenv.cfg'];
const TOOLCHAIN_VARIABLES = ['JAVA_HOME', 'GOROOT', 'RUSTUP_HOME', 'PYENV_ROOT', 'NVM_DIR'];
const MOUNTED_SECRETS = ['/run/secrets', '/var/run/secrets', '/run/credentials', '/run/user'];
/** Variables whose value is where a credential lies. */
const POINTS_AT_SECRETS =
  /TOKEN|SECRET|CREDENTIAL|(^|_)KEY(_|$)|^(CLAUDE_CONFIG_DIR|CODEX_HOME|KUBECONFIG|XDG_CONFIG_HOME|TEMPORAL_CONFIG_FILE)$/;
/** Nothing could run with one of these hidden. */
const SYSTEM = /^\/(etc|dev|usr|usr\/local|(usr\/)?s?bin|var|opt)?$/;
/** It holds the program that filters system calls, which starts inside the sandbox. */
const RUNTIME = dirname(dirname(createRequire(import.meta.url).resolve('@anthropic-ai/sandbox-runtime')));

const real = (paths: string[]): string[] => [...new Set(paths.filter(existsSync).map((path) => realpathSync(path)))];

export const homeOf = ({ env }: Surroundings): string => env.HOME ?? homedir();

/** Where HOME points elsewhere, the account's own home still holds its credentials. A container's user may have none. */
function homesOf(surroundings: Surroundings): string[] {
  return [homeOf(surroundings), homedir(), ...(attempt(() => [userInfo().homedir]) ?? [])];
}

/** The toolchains that this home has, as paths below it. */
export function toolchainsIn(home: string): string[] {
  return TOOLCHAINS.filter((name) => existsSync(join(home, name)));
}

export function viewOf(
  paths: PathRules,
  surroundings: Surroundings,
  { cwd, writes, env, read = [] }: Confinement,
): View {
  const homes = homesOf(surroundings);
  const pointedAt = Object.entries(surroundings.env).flatMap(([name, value = '']) =>
    POINTS_AT_SECRETS.test(name) && isAbsolute(value) ? value : [],
  );
  const closed = real([
    ...homes,
    tmpdir(),
    '/tmp',
    ...MOUNTED_SECRETS,
    ...pointedAt,
    ...loginsOf(surroundings),
    ...paths.hide,
  ]);
  const denyRead = [...closed, ...real([surroundings.dir, join(surroundings.dir, '.env')])];
  const toolchains = homes.flatMap((home) => toolchainsIn(home).map((name) => join(home, name)));
  const named = TOOLCHAIN_VARIABLES.flatMap((name) => env[name] ?? []).filter(isAbsolute);
  const programs = [...programFolders(env.PATH), ...toolchains, ...named, RUNTIME];
  // A PATH that names the home itself must not open it. What is hidden deeper in an opened folder stays hidden.
  const needed = [...programs, ...read].filter((path) => real([path]).some((target) => !closed.includes(target)));
  const allowWrite = real([...(writes ? [cwd] : []), ...(env.TMPDIR ? [env.TMPDIR] : []), ...paths.write]);
  // A program could make a path that it may write a link to a hidden one.
  const opened = [...needed, ...paths.borrowed(), ...paths.read].filter(
    (path) => ![cwd, ...allowWrite, ...paths.write].some((folder) => path.startsWith(`${folder}/`)),
  );
  const view = {
    denyRead: denyRead.filter((path) => !SYSTEM.test(path)),
    allowRead: [...new Set([...opened, ...real([...opened, cwd])])],
    allowWrite,
  };

  // The runtime would read such a path as a pattern, and hide nothing.
  const odd = [...view.denyRead, ...view.allowWrite, cwd].find((path) => /[*?[\]]/.test(path));
  if (odd) throw new PermanentError(`The sandbox cannot name ${odd}, since it holds one of * ? [ ]. Rename it.`);
  return view;
}

/** A program in `bin` is often a link into a folder beside it. */
function programFolders(path = ''): string[] {
  const besideBin = (folder: string): string[] => {
    if (basename(folder) !== 'bin') return [];
    const beside = (name: string): string => join(dirname(folder), name);
    return MARKS_A_TOOLCHAIN.map(beside).some(existsSync)
      ? [dirname(folder)]
      : ['lib', 'libexec', 'include'].map(beside);
  };
  return path
    .split(delimiter)
    .filter(isAbsolute)
    .flatMap((folder) => [folder, ...besideBin(folder)]);
}

/** Credentials that lie among the toolchains, or wherever a variable has moved a tool's folder. */
function loginsOf(surroundings: Surroundings): string[] {
  const { CARGO_HOME, NETRC, NVM_DIR = join(homeOf(surroundings), '.nvm'), PATH = '' } = surroundings.env;
  const nodes = join(NVM_DIR, 'versions/node');
  // The one in use is shown without its credentials.
  const unused = namesIn(nodes).filter((version) => !PATH.includes(join(nodes, version, 'bin')));
  return [
    ...(CARGO_HOME ? ['credentials', 'credentials.toml'].map((name) => join(CARGO_HOME, name)) : []),
    ...(NETRC ? [NETRC] : []),
    ...unused.map((version) => join(nodes, version, 'etc/npmrc')),
  ];
}

/** The settings that a program could read where they lie, with the text that it gets to see there. */
export function masksFor(
  settings: MachineSettings[],
  { read }: PathRules,
  surroundings: Surroundings,
): { file: string; text: string }[] {
  return settings.flatMap(({ file, text, confidential, inHome }) => {
    if (!file || !confidential || read.some((path) => `${file}/`.startsWith(`${path}/`))) return [];
    return inHome && realpathSync(file).startsWith(`${real([homeOf(surroundings)])}/`) ? [] : { file, text };
  });
}
