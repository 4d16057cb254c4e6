// Where the programs that a sandbox may run lie, with the files that they need.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { attempt } from '../../attempts.ts';
import type { MachineSettings } from '../packages/machine.ts';
import { isWithin, real } from './paths.ts';
import { systemFolders } from './system.ts';
import { TRUST_VARIABLES } from './variables.ts';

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
const BESIDE_BIN = ['lib', 'lib64', 'libexec', 'include'];
const OF_HOMEBREW = ['Cellar', 'opt', 'etc'];
const TOOLCHAIN_VARIABLES = [
  ...['JAVA', 'RUSTUP', 'VOLTA', 'MAVEN', 'M2', 'GRADLE', 'ANDROID', 'CUDA'].map((name) => `${name}_HOME`),
  ...['PYENV', 'RBENV', 'DOTNET', 'FLUTTER', 'ANDROID_SDK'].map((name) => `${name}_ROOT`),
  ...['GOROOT', 'NVM_DIR', 'CONDA_PREFIX', 'VIRTUAL_ENV', 'PLAYWRIGHT_BROWSERS_PATH', 'SSL_CERT_DIR'],
  ...TRUST_VARIABLES,
];
/** A registry or a mirror that is a folder. */
const LOCAL_PACKAGES = /(?:file:\/\/|(?:find[-_]links|nodedir|local-registry|directory)\W+?)(\/[^\s"'<>,|]+)/gi;

/** The toolchains that this home has, as paths below it. */
export function toolchainsIn(home: string): string[] {
  return TOOLCHAINS.filter((name) => existsSync(join(home, name)));
}

/** What the environment and the package managers' settings name, beside the PATH. */
export function namedBy(env: Record<string, string>, settings: MachineSettings[]): string[] {
  return [
    ...TOOLCHAIN_VARIABLES.flatMap((name) => env[name] ?? []),
    ...settings.flatMap(({ file, inHome }) => (file && !inHome ? file : [])),
    ...settings.flatMap(({ text }) => [...text.matchAll(LOCAL_PACKAGES)].map(([, path = '']) => path)),
  ].filter(isAbsolute);
}

/** A folder of programs, and what those need from beside it. */
export function withSiblings(folder: string, homes: string[]): string[] {
  const prefix = dirname(folder);
  const beside = (name: string): string => join(prefix, name);
  if (prefix === '/') return [folder];
  if (basename(folder) === 'shims' && ['versions', 'installs'].map(beside).some(existsSync)) return [prefix];
  if (basename(folder) !== 'bin') return [folder];
  // A home is no toolchain, and its `share` holds keyrings.
  const personal = homes.includes(prefix) || basename(prefix) === '.local';
  if (personal) return [folder, ...BESIDE_BIN.map(beside)];
  if (MARKS_A_TOOLCHAIN.map(beside).some(existsSync)) return [folder, prefix];
  return [folder, ...[...BESIDE_BIN, 'share', ...(existsSync(beside('Cellar')) ? OF_HOMEBREW : [])].map(beside)];
}

/**
 * The folders on a PATH, and the programs elsewhere that they link to, as /usr/local/bin/mvn does to /opt/maven. Only
 * a path that is `trusted` is followed.
 */
export function programsOn(path = '', homes: string[], trusted: (path: string) => boolean): string[] {
  const folders = new Set(path.split(delimiter).filter((folder) => isAbsolute(folder) && trusted(folder)));
  const found: string[] = [];
  // A Python environment links on to its interpreter, so the loop also visits the folders that it adds.
  for (const folder of folders) {
    found.push(...[folder, ...real([folder])].flatMap((spelling) => withSiblings(spelling, homes)));
    for (const { link, program } of linkedFrom(folder).filter(({ link }) => trusted(link))) {
      found.push(link, packageOf(program));
      if (basename(dirname(program)) === 'bin' && !program.includes('/node_modules/')) folders.add(dirname(program));
    }
  }
  return found;
}

/** A program that npm or a vendor's installer has put in place needs its neighbours. */
function packageOf(program: string): string {
  return /^.*?\/node_modules(?=\/)/.exec(program)?.[0] ?? /^\/opt\/.+(?=\/)/.exec(program)?.[0] ?? program;
}

interface Linked {
  link: string;
  program: string;
}

/** /usr/bin has hundreds of links. One can change further down its chain, which its folder's time does not show. */
const known = new LRUCache<string, Linked[]>({ max: 500, ttl: 60_000 });

/** The links in a folder that lead to a program outside the system's folders. */
function linkedFrom(folder: string): Linked[] {
  const key = `${attempt(() => statSync(folder).mtimeMs)} ${folder}`;
  const cached = known.get(key);
  if (cached) return cached;
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  const linked = entries.flatMap((entry) => {
    const link = join(folder, entry.name);
    const program = entry.isSymbolicLink() && attempt(() => realpathSync.native(link));
    if (!program || isWithin(program, systemFolders())) return [];
    const stats = attempt(() => statSync(program));
    return stats?.isFile() && stats.mode & 0o111 ? { link, program } : [];
  });
  known.set(key, linked);
  return linked;
}
