// The versions of its tools that a repository asks for.
import semver from 'semver';
import { dataIn, valueAt } from '../gate/part.ts';
import type { Tree } from '../gate/tree.ts';

const VERSION_COMMANDS = {
  Node: 'node --version',
  Python: 'python3 --version',
  Go: 'go env GOVERSION',
  Rust: 'rustc --version',
  Java: 'java -version 2>&1 | grep version',
  pnpm: 'pnpm --version',
  Yarn: 'yarn --version',
};
type Tool = keyof typeof VERSION_COMMANDS;

export interface Pin {
  tool: Tool;
  /** Prints the version that is installed. */
  command: string;
  /** As semver reads it. */
  range: string;
  file: string;
}

const match = (pattern: RegExp) => (text: string) => pattern.exec(text)?.[1];
const atLeast = (version: unknown): string | undefined => (typeof version === 'string' ? `>=${version}` : undefined);
const exact = match(/^\s*v?([\d.]+)\s*$/m);
const managed = (name: string) => match(new RegExp(`^${name}\\s*=?\\s*"?[a-z-]*([\\d.]+)`, 'm'));
const major = (version?: string): string | undefined => version?.split('.')[0];
const packageManager = (name: string) => match(new RegExp(`"packageManager"\\s*:\\s*"${name}@(\\d+)`));

const PINS: [Tool, files: string[], (text: string) => unknown][] = [
  ['Node', ['.nvmrc', '.node-version'], (text) => major(exact(text))],
  ['Node', ['.tool-versions', 'mise.toml'], (text) => major(managed('node(?:js)?')(text))],
  ['Node', ['package.json'], (text) => valueAt(dataIn('json', text), 'engines', 'node')],
  ['pnpm', ['package.json'], packageManager('pnpm')],
  ['Yarn', ['package.json'], packageManager('yarn')],
  ['Python', ['.python-version'], match(/^(\d+\.\d+)/)],
  ['Python', ['.tool-versions', 'mise.toml'], (text) => managed('python')(text)?.split('.', 2).join('.')],
  ['Python', ['pyproject.toml'], (text) => atLeast(match(/^requires-python\s*=\s*"[>~]= ?([\d.]+)/m)(text))],
  ['Go', ['go.mod'], (text) => atLeast(match(/^go ([\d.]+)/m)(text))],
  ['Rust', ['rust-toolchain.toml', 'rust-toolchain'], match(/^(?:channel\s*=\s*")?(\d[\d.]+)/m)],
  ['Rust', ['Cargo.toml'], (text) => atLeast(match(/^rust-version\s*=\s*"([\d.]+)"/m)(text))],
  ['Java', ['.java-version'], (text) => major(exact(text))],
  ['Java', ['.sdkmanrc', '.tool-versions', 'mise.toml'], (text) => major(managed('java')(text))],
];

export async function pinsOf(tree: Tree): Promise<Pin[]> {
  const pins: Pin[] = [];
  for (const [tool, files, rangeIn] of PINS) {
    for (const file of files) {
      const range = rangeIn(await tree.read(file));
      if (typeof range === 'string' && semver.validRange(range)) {
        pins.push({ tool, command: VERSION_COMMANDS[tool], range, file });
      }
    }
  }
  return pins;
}

/** How the installed tool falls short of its pin, or null. `printed` is null where its command failed. */
export function pinProblem({ tool, range, file }: Pin, printed: string | null): string | null {
  const version = semver.coerce(printed);
  if (version && semver.satisfies(version, range)) return null;
  return `${file} asks for ${tool} ${range}, and this host has ${version ?? 'none that runs'}.`;
}
