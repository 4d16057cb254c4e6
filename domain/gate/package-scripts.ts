import picomatch from 'picomatch';
import { type Data, type Part, selection } from './part.ts';
import { programOf } from './shell.ts';

const INSTALL = /^(ci|i|it|cit|install|clean-install|rebuild)$/;
const INSTALL_SCRIPTS = ['install', 'prepare', 'prepublish', 'dependencies'];
const IN_OTHER_PACKAGES = /^(-w|-ws|--workspaces?|--prefix|-C|--dir|--cwd|-r|--recursive|-F|--filter|workspaces?)(=|$)/;
const ALIASES: Record<string, string> = { t: 'test', tst: 'test', it: 'test', cit: 'test' };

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
  // Which options have a value differs by tool, so every word may be the script's name.
  const words = args
    .slice(0, args.includes('--') ? args.indexOf('--') : undefined)
    .filter((word) => !word.startsWith('-'));

  if (/^(npm-run-all2?|run-s|run-p)$/.test(program)) return { names: words, anyPackage: false };
  if (/^(turbo|nx|lerna)$/.test(program)) return { names: words.flatMap((word) => word.split(',')), anyPackage: true };
  if (program === 'concurrently') {
    return { names: words.flatMap((word) => /^\w+:(\S+)/.exec(word)?.[1] ?? []), anyPackage: false };
  }
  if (program === 'node' && args.includes('--run')) return { names: words.slice(0, 1), anyPackage: false };
  if (!/^(npm|pnpm|yarn|bun)$/.test(program)) return null;

  const named = words.filter(
    (word) => !/^(run|run-script|workspaces?|ci|i|install)$/.test(word) || (word === 'ci' && words[0] !== 'ci'),
  );
  // pnpm takes a pattern between slashes.
  const names = named.map((word) => (/^\/.*\/$/.test(word) ? '*' : (ALIASES[word] ?? word)));
  const installs = words.length === 0 || (words[0] !== 'run' && words.some((word) => INSTALL.test(word)));
  if (!installs || args.includes('--ignore-scripts')) return { names, anyPackage };
  return { names: [...INSTALL_SCRIPTS, ...names], anyPackage: true };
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
  const installs = names[0] === INSTALL_SCRIPTS[0];
  const part = selection('json', installs ? 'install scripts' : `scripts.${names.at(-1)}`, (manifest) =>
    scriptsIn(manifest, names),
  );
  // A new package brings tests of its own, and takes none away.
  return { ...part, differs: (edit) => (installs || edit.before !== '') && Boolean(part.differs?.(edit)) };
}

/** A dependency is free to add, unless it puts a folder, an address or another package in the place of `program`. */
export function replacementOf(program: string): Part {
  return selection('json', `the package ${program}`, (manifest) =>
    ['dependencies', 'devDependencies', 'optionalDependencies', 'overrides', 'resolutions']
      .map((list) => String(Object(manifest[list])[program]))
      .filter((source) => /^(?!catalog:)[\w+.]+[:/]/.test(source)),
  );
}
