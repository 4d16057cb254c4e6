// What a repository's commands are made of, worked out from one commit without running anything.

import { basename, dirname, join } from 'pathe';
import picomatch from 'picomatch';
import type { Redefinition } from '../card/work.ts';
import { MAKEFILES, makeRun, makeTargets } from './make.ts';
import { replacementOf, type ScriptCall, scriptCallIn, scriptsIn, scriptsPart } from './package-scripts.ts';
import { dataIn, growing, type Part, WHOLE_FILE } from './part.ts';
import { commandsQuotedIn, filesRunBy, isShell, isShellScript, pathsFor, pathsLoadedBy } from './scripts.ts';
import { commandsIn, commandsWithin, programOf } from './shell.ts';
import { taskRun } from './task-runners.ts';
import { isTest } from './test-files.ts';
import { conventionalSettings, type Settings, TOOL_SETTINGS } from './tool-settings.ts';
import type { Tree } from './tree.ts';

/** The parts of the files that commands run or are configured by. A file need not exist yet to have one. */
export type Definition = { covers(path: string): boolean; part: Part }[];

const FOREIGN = /(^|\/)(node_modules|vendor|third_party|fixtures?|testdata)\//;

/** A check imports the code that it checks. That is no part of it, unless `imports` is `all`. */
export async function definitionOf(
  commands: string[],
  tree: Tree,
  imports: 'all' | 'not the product',
): Promise<Definition> {
  const files = new Set(tree.paths);
  const definition: Definition = [];
  const visited = new Set<string>();
  const isNew = (...what: unknown[]): boolean => visited.size < visited.add(JSON.stringify(what)).size;
  const matching = (glob: string): string[] => {
    const matches = picomatch(glob, { dot: true });
    return tree.paths.filter((path) => matches(path));
  };
  const expanded = (path: string): string[] => (picomatch.scan(path).isGlob ? matching(path) : [path]);

  /** A glob also covers the files that a change adds. */
  function addFile(path: string, part: Part): void {
    const fitsGlob = picomatch(picomatch.scan(path).isGlob ? path : [], { dot: true });
    // Git knows a submodule by its folder.
    definition.push({ covers: (other) => other === path || fitsGlob(other) || path.startsWith(`${other}/`), part });
  }

  /** Gives the files that are there today. */
  function addInAnyFolder(glob: string, part: Part): string[] {
    const matches = picomatch(`**/${glob}`, { dot: true, nocase: true });
    const foreignToo = imports === 'all' || glob.startsWith('node_modules');
    const covers = (path: string): boolean => matches(path) && (foreignToo || !FOREIGN.test(path));
    definition.push({ covers, part });
    return tree.paths.filter(covers);
  }

  /** `folders` are those where its relative paths may start. */
  async function followScript(script: string, from: string[]): Promise<void> {
    let folders = from;
    for (const words of commandsIn(script)) {
      if (!/^(cd|pushd)$/.test(words[0] ?? '')) await followCommand(words, folders);
      else folders = [...new Set([...folders, ...pathsFor(words.at(-1) ?? '', folders)])].slice(0, 50);
    }
  }

  async function followCommand(words: string[], folders: string[]): Promise<void> {
    if (words.length === 0 || !isNew('command', words, folders)) return;
    const program = programOf(words[0]);
    const call = scriptCallIn(words);
    await followTools([program, ...(words[1] === '-m' ? words.slice(2, 3) : [])].join(' '));
    if (/^\w[\w-]*$/.test(program) && isNew('program', program)) {
      await followSettings([['package.json', replacementOf(program)], ...conventionalSettings(program)]);
    }
    if (call) await followPackageScripts(call, folders);
    if (/^g?make$/.test(program)) await followMake(words.slice(1), folders);
    await followTasks(words, folders);

    for (const path of filesRunBy(words).flatMap((word) => pathsFor(word, folders).flatMap(expanded))) {
      await followFile(words[0] === 'node' && files.has(`${path}.js`) ? `${path}.js` : path, folders);
    }
    const inline = program === 'concurrently' || (isShell(program) && words.some((word) => /^-\w*c/.test(word)));
    if (inline || program === 'eval') for (const script of words.slice(1)) await followScript(script, folders);
    for (const wrapped of commandsWithin(words)) await followCommand(wrapped, folders);
  }

  async function followFile(path: string, folders: string[]): Promise<void> {
    if (!isNew('file', path)) return;
    const text = files.has(path) ? await tree.read(path) : '';
    const own = dirname(path);
    if (isShellScript(path, text)) {
      addFile(path, WHOLE_FILE);
      return followScript(text, [...new Set([...folders, own])]);
    }
    const part = imports === 'all' ? WHOLE_FILE : partOfScript(path);
    addFile(path, part);
    // A link reads as the path that it leads to.
    if (files.has(join(own, text))) await followFile(join(own, text), folders);
    await (part === WHOLE_FILE ? followText(path, text) : followTools(text));
  }

  /** For settings, and for programs in any language but the shell's. */
  async function followText(path: string, text: string): Promise<void> {
    await followTools(text);
    for (const loaded of pathsLoadedBy(path, text).filter((other) => files.has(other))) {
      if (imports === 'all' || !isProduct(loaded, files)) await followFile(loaded, ['']);
    }
    for (const script of commandsQuotedIn(text)) await followScript(script, ['', dirname(path)]);
  }

  async function followTools(text: string): Promise<void> {
    for (const [index, { tools, files: settings }] of TOOL_SETTINGS.entries()) {
      if (tools.test(text) && isNew('tool', index)) await followSettings(settings);
    }
  }

  async function followSettings(settings: Settings['files']): Promise<void> {
    for (const [glob, part] of settings) {
      for (const path of addInAnyFolder(glob, part).filter((found) => !/\.jar$|^\.yarn\/|ignore$/.test(found))) {
        const whole = await tree.read(path);
        await followText(path, part.textOf?.(whole) ?? whole);
      }
    }
  }

  async function followPackageScripts({ names, anyPackage }: ScriptCall, folders: string[]): Promise<void> {
    if (names.length === 0 || !isNew('scripts', names, anyPackage || folders)) return;
    const part = scriptsPart(names);
    const manifests = anyPackage ? addInAnyFolder('package.json', part) : pathsFor('package.json', ['', ...folders]);
    for (const path of manifests) {
      if (!anyPackage) addFile(path, part);
      const scripts = scriptsIn(dataIn('json', await tree.read(path)) ?? {}, names);
      for (const script of Object.values(scripts)) await followScript(script, [dirname(path)]);
    }
  }

  async function followMake(words: string[], from: string[]): Promise<void> {
    const args = words.flatMap((word) =>
      word
        .replace(/^(--directory=|-C(?=.))/, '-C\n')
        .replace(/^--(make)?file=/, '-f\n')
        .split('\n'),
    );
    const valueAfter = (flag: string): string | undefined => args.find((_, index) => args[index - 1] === flag);
    const [folder, named] = [valueAfter('-C'), valueAfter('-f')];
    const folders = folder ? pathsFor(folder, from) : from;
    const targets = args.filter((word) => !/^-|=|^\d+$|\0/.test(word) && word !== folder && word !== named);
    for (const path of (named ? [named] : MAKEFILES).flatMap((name) => pathsFor(name, folders).flatMap(expanded))) {
      if (!isNew('make', path, targets)) continue;
      addFile(path, makeTargets(targets));
      const { recipes, includes } = makeRun(await tree.read(path), targets);
      const toInclude = includes.flatMap((name) => pathsFor(name, folders));
      for (const other of toInclude) addFile(other, WHOLE_FILE);
      const included = toInclude.flatMap(matching);
      const texts = await Promise.all([path, ...included].map(tree.read));
      const all = included.length > 0 ? makeRun(texts.join('\n'), targets).recipes : recipes;
      for (const recipe of all) await followScript(recipe, named ? folders : [dirname(path)]);
    }
  }

  async function followTasks(words: string[], from: string[]): Promise<void> {
    const { files: read = [], scripts = [] } = (await taskRun(words, tree, from)) ?? {};
    for (const path of read.filter((each) => isNew('tasks', each))) {
      addFile(path, WHOLE_FILE);
      if (files.has(path)) await followText(path, await tree.read(path));
    }
    for (const { script, folders } of scripts) await followScript(script, folders);
  }

  for (const command of commands) await followScript(command, ['']);
  return definition;
}

/** Which of the `changed` paths differ between two trees in a part that the definition has. */
export async function redefinitions(
  definition: Definition,
  changed: string[],
  before: Tree,
  after: Tree,
): Promise<Redefinition[]> {
  const old = new Set(before.paths);
  const added = changed.filter((path) => !old.has(path));
  const found: Redefinition[] = [];
  for (const path of changed) {
    const parts = definition.flatMap(({ covers, part }) => (covers(path) ? part : []));
    if (parts.length === 0) continue;
    const edit = { before: await before.read(path), after: await after.read(path), added };
    const names = parts.filter(({ differs }) => differs?.(edit) ?? true).map(({ name }) => name ?? '');
    if (names.length > 0) found.push({ path, parts: names.includes('') ? [] : [...new Set(names)] });
  }
  return found;
}

// Whether a file that a command reaches is the check, or what is checked. Only its name can tell.

const TOOLING = /^(\.[^/]+|scripts?|tools?|bin|ci|build|config|tasks?)\//;
const PRODUCT = /(^|\/)(src|source|lib|app|mocks?|__mocks__)\/|^(index|main)\.|(^|\/)__main__\.py$/;
const NAMED_AS_CHECK = /check|lint|test|verify|gate|set-?up|build|install|release|deploy|health|rollback|^ci\b/i;
const RUNNER = /^(run|all|index|main|harness)|runner/i;
const GROWING_TEST = growing(/exit|\bkill\b/i);

/** `files` tells a Python package, whose modules are the product wherever it lies. */
export function isProduct(path: string, files: Set<string>): boolean {
  if (TOOLING.test(path) || isTest(path) || NAMED_AS_CHECK.test(basename(path))) return false;
  return PRODUCT.test(path) || files.has(`${dirname(path)}/__init__.py`);
}

/** A test that is run as a script may gain cases. Whatever runs other tests may not change at all. */
function partOfScript(path: string): Part {
  const test = (isTest(path) || /^tests?\.\w+$/.test(path)) && !RUNNER.test(basename(path)) && !TOOLING.test(path);
  return test ? GROWING_TEST : WHOLE_FILE;
}
