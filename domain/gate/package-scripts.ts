import picomatch from 'picomatch';
import { type Data, type Part, selection } from './part.ts';
import { programOf } from './shell.ts';

const INSTALL = /^(ci|i|install|install-test|clean-install|rebuild)$/;
const INSTALL_SCRIPTS = ['install', 'prepare', 'prepublish', 'dependencies'];
const TAKES_A_VALUE = /^(-w|--workspace|--prefix|-C|--dir|--cwd|-F|--filter|--scope|--include|--loglevel)$/;
const IN_OTHER_PACKAGES = /^(-w|-ws|--workspaces?|--prefix|-C|--dir|--cwd|-r|--recursive|-F|--filter|workspaces?)(=|$)/;
const ALIASES: Record<string, string> = { t: 'test', tst: 'test' };

/** The manifest scripts that a command runs. */
export interface ScriptCall {
  /** Globs of their names. */
  names: string[];
  /** They may be those of any package in the repository. */
  anyPackage: boolean;
}

export function scriptCallIn([first, ...args]: string[]): ScriptCall | null {
  const program = programOf(first);
  const anyPackage = args.some((word) => IN_OTHER_PACKAGES.test(word));
  const words = args.filter((word, place) => !word.startsWith('-') && !TAKES_A_VALUE.test(args[place - 1] ?? ''));

  if (/^(npm-run-all2?|run-s|run-p)$/.test(program)) return { names: words, anyPackage: false };
  if (/^(turbo|nx|lerna)$/.test(program)) return { names: words.flatMap((word) => word.split(',')), anyPackage: true };
  if (program === 'concurrently') {
    return { names: words.flatMap((word) => /^\w+:(\S+)/.exec(word)?.[1] ?? []), anyPackage: false };
  }
  if (program === 'node' && args.includes('--run')) return { names: words.slice(0, 1), anyPackage: false };
  if (!/^(npm|pnpm|yarn|bun)$/.test(program)) return null;

  const [verb = 'install', ...rest] = words;
  if (INSTALL.test(verb)) return { names: args.includes('--ignore-scripts') ? [] : INSTALL_SCRIPTS, anyPackage: true };
  if (/^workspaces?$/.test(verb)) return { names: rest, anyPackage };
  const name = /^run(-script)?$/.test(verb) ? (rest[0] ?? '') : (ALIASES[verb] ?? verb);
  // pnpm takes a pattern between slashes.
  return { names: [/^\/.*\/$/.test(name) ? '*' : name], anyPackage };
}

/** The scripts of a manifest that these names run, with those that run before and after each. */
export function scriptsIn(manifest: Data, names: string[]): Record<string, string> {
  const isNamed = picomatch(
    names.filter(Boolean).map((name) => `{,pre,post}${name}`),
    { bash: true, nonegate: true },
  );
  const scripts = Object.entries(Object(manifest.scripts)).filter(([name]) => isNamed(name));
  return Object.fromEntries(scripts.map(([name, script]) => [name, String(script)]));
}

export function scriptsPart(names: string[]): Part {
  const name = names === INSTALL_SCRIPTS ? 'install scripts' : names.map((each) => `scripts.${each}`).join(', ');
  return selection('json', name, (manifest) => scriptsIn(manifest, names));
}

/** A dependency is free to add, unless it puts a folder, an address or another package in the place of `program`. */
export function replacementOf(program: string): Part {
  return selection('json', `the package ${program}`, (manifest) =>
    ['dependencies', 'devDependencies', 'optionalDependencies', 'overrides', 'resolutions']
      .map((list) => String(Object(manifest[list])[program]))
      .filter((source) => /^(?!catalog:)[\w+.]+[:/]/.test(source)),
  );
}
