// What a repository's commands are made of, worked out from one commit without running anything.
import { dirname, join } from 'pathe';
import picomatch from 'picomatch';
import { isTest } from '../weakened-tests.ts';
import type { Redefinition } from '../work.ts';
import { MAKEFILES, makeRun, makeTargets } from './make.ts';
import { replacementOf, type ScriptCall, scriptCallIn, scriptsIn, scriptsPart } from './package-scripts.ts';
import { dataIn, growing, type Part, WHOLE_FILE } from './part.ts';
import { filesRunBy, isShell, isShellScript, pathsFor, pathsLoadedBy } from './scripts.ts';
import { commandsIn, programOf, wrappedIn } from './shell.ts';
import { TOOL_SETTINGS } from './tool-settings.ts';

/** The files of one commit. */
export interface Tree {
  paths: string[];
  /** Empty where there is no such file. */
  read(path: string): Promise<string>;
}

/** The parts of the files that commands run or are configured by. A file need not exist yet to have one. */
export type Definition = { covers(path: string): boolean; part: Part }[];

/** A test that is run as a script. New cases may join it. */
const TEST_SCRIPT = growing(/(exit|abort|kill)\b/i);
const PRODUCT = /(^|\/)(src|source|lib|app)\/|^index\.|(^|\/)package\.json$/;
const FOREIGN = /(^|\/)(node_modules|vendor|third_party|fixtures?|testdata)\//;
const NAMED_AS_TEST = /^tests?\.\w+$/;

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
  const matching = (glob: string): string[] =>
    tree.paths.filter((path) => picomatch.isMatch(path, glob, { dot: true }));

  function addFile(path: string, part: Part): void {
    definition.push({ covers: (other) => other === path, part });
  }

  /** Gives the files that are there today. */
  function addInAnyFolder(glob: string, part: Part): string[] {
    const matches = picomatch(`**/${glob}`, { dot: true, nocase: true });
    const covers = (path: string): boolean => matches(path) && (glob.startsWith('node_modules') || !FOREIGN.test(path));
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
    if (isNew('program', program)) addInAnyFolder('package.json', replacementOf(program));
    if (call) await followPackageScripts(call, folders);
    if (/^g?make$/.test(program)) await followMake(words.slice(1), folders);

    for (const path of filesRunBy(words).flatMap((word) => pathsFor(word, folders))) {
      for (const file of picomatch.scan(path).isGlob ? matching(path) : [path]) await followFile(file, folders);
      if (words[0] === 'node' && files.has(`${path}.js`)) await followFile(`${path}.js`, folders);
    }
    const inline = program === 'concurrently' || (isShell(program) && words.some((word) => /^-\w*c/.test(word)));
    if (inline || program === 'eval') for (const script of words.slice(1)) await followScript(script, folders);
    // These two also run a package's program, where no script has that name.
    const wrapped = wrappedIn(words) ?? (/^(yarn|pnpm)$/.test(program) ? words.slice(1) : []);
    await followCommand(wrapped, folders);
    // A wrapper's options may have values, so its command may begin at any later word.
    if (wrapped.length > 0) await followTools(wrapped.join(' '));
  }

  async function followFile(path: string, folders: string[]): Promise<void> {
    if (!isNew('file', path)) return;
    const text = files.has(path) ? await tree.read(path) : '';
    const own = dirname(path);
    if (isShellScript(path, text)) {
      addFile(path, WHOLE_FILE);
      return followScript(text, [...new Set([...folders, own])]);
    }
    const test = (isTest(path) || NAMED_AS_TEST.test(path)) && imports !== 'all';
    addFile(path, test ? TEST_SCRIPT : WHOLE_FILE);
    // A link reads as the path that it leads to.
    if (files.has(join(own, text))) await followFile(join(own, text), folders);
    if (!test) await followText(path, text);
  }

  /** For settings, and for programs in any language but the shell's. */
  async function followText(path: string, text: string): Promise<void> {
    await followTools(text);
    for (const loaded of pathsLoadedBy(path, text).filter((other) => files.has(other))) {
      if (imports === 'all' || !PRODUCT.test(loaded) || /setup/i.test(loaded)) await followFile(loaded, ['']);
    }
  }

  async function followTools(text: string): Promise<void> {
    for (const [place, { tools, files: settings }] of TOOL_SETTINGS.entries()) {
      if (!tools.test(text) || !isNew('tool', place)) continue;
      for (const [glob, part] of settings) {
        for (const path of addInAnyFolder(glob, part).filter((found) => !/\.jar$|^\.yarn\//.test(found))) {
          const whole = await tree.read(path);
          await followText(path, part.textOf?.(whole) ?? whole);
        }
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

  async function followMake(args: string[], from: string[]): Promise<void> {
    const valueAfter = (flag: string): string | undefined => args.find((_, place) => args[place - 1] === flag);
    const [folder, named] = [valueAfter('-C'), valueAfter('-f')];
    const folders = folder ? pathsFor(folder, from) : from;
    const targets = args.filter((word) => !/^-|=|^\d+$|\0/.test(word) && word !== folder && word !== named);
    for (const path of (named ? [named] : MAKEFILES).flatMap((name) => pathsFor(name, folders))) {
      if (!isNew('make', path, targets)) continue;
      addFile(path, makeTargets(targets));
      const { recipes, includes } = makeRun(await tree.read(path), targets);
      const included = includes.flatMap((name) => pathsFor(name, folders)).flatMap(matching);
      for (const other of included) addFile(other, WHOLE_FILE);
      const texts = await Promise.all([path, ...included].map(tree.read));
      const all = included.length > 0 ? makeRun(texts.join('\n'), targets).recipes : recipes;
      for (const recipe of all) await followScript(recipe, folders);
    }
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
