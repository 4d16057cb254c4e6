// What a call of `just` or `task` runs, and which files it reads for that.
import { basename, dirname } from 'pathe';
import picomatch from 'picomatch';
import { dataIn, entriesOf, listOf, valueAt } from './part.ts';
import { pathsFor } from './scripts.ts';
import { programOf, UNKNOWN } from './shell.ts';
import type { Tree } from './tree.ts';

interface Task {
  /** Its own, and its aliases. */
  names: string[];
  needs: string[];
  lines: string[];
  /** Where it may run, beside the folder of its file. */
  folders: string[];
}

interface TaskFile {
  /** The one that runs where none is named comes first. */
  tasks: Task[];
  /** Each is a file or a folder. Its tasks are called by `prefix` and their name. */
  includes: { paths: string[]; prefix: string; folders: string[] }[];
  /** The files that it takes variables from. */
  dotenv: string[];
}

interface Runner {
  /** The names that it looks for in a folder. */
  files: RegExp;
  /** Its options that name another file or folder. */
  option: RegExp;
  parse(text: string): TaskFile;
}

export interface TaskRun {
  /** Some may not exist yet, and some are globs. */
  files: string[];
  /** Each with the folders that it may run in. */
  scripts: { script: string; folders: string[] }[];
}

const MOST_INCLUDES = 200;
const TEMPLATE = /\{\{\s*\.?([^{}]*?)\s*\}\}/g;
const RECIPE = /^@?([\w-]+)(?:[^:'"\n]|'[^'\n]*'|"[^"\n]*")*:(?!=)(.*)((?:\n(?:[ \t].*)?)*)/gm;
const INCLUDE = /^(?:import\??|mod\?? +([\w-]+))(?: +['"](.*?)['"])? *(?:#.*)?$/gm;

/** A variable that has no plain value is left to the shell, where it reads as unknown. */
const filledIn = (text: string, variables: Map<string, unknown>): string =>
  text.replace(TEMPLATE, (_, name: string) => {
    const value = variables.get(name);
    return typeof value === 'string' && !value.includes('{{') ? value : `\${_}`;
  });

function parseJustfile(source: string): TaskFile {
  const text = source
    .trimStart()
    .replaceAll('\r', '')
    .replace(/\\\n\s*/g, ' ');
  const pairs = (pattern: RegExp): [string, string][] =>
    Array.from(text.matchAll(pattern), ([, name = '', value = '']) => [name, value]);
  const variables = new Map([
    ['just_executable()', 'just'],
    ...pairs(/^(?:export +)?([\w-]+) *:= *['"]([^'"\n]*)['"] *(?:#.*)?$/gm),
  ]);
  const aliases = pairs(/^alias +([\w-]+) *:= *([\w:-]+)/gm);
  const folders = pairs(/(working-directory)[ :=(]+['"]([^'"\n]*)/g).map(([, folder]) => folder);
  const tasks = Array.from(text.matchAll(RECIPE), ([, name = '', needs = '', body = '']): Task => {
    const lines = body.split('\n').map((line) => filledIn(line.trim().replace(/^[@-]{1,2}(?!-)/, ''), variables));
    return { names: [name], needs: needs.replace(/#.*|'[^']*'|"[^"]*"/g, '').match(/[\w:-]+/g) ?? [], lines, folders };
  });
  return {
    tasks: [...tasks, ...aliases.map(([name, target]) => ({ names: [name], needs: [target], lines: [], folders }))],
    includes: Array.from(text.matchAll(INCLUDE), ([, name, path]) => ({
      paths: path ? [path] : [`${name}.just`, `${name}/mod.just`, `${name}`],
      prefix: name ? `${name}::` : '',
      folders,
    })),
    dotenv: pairs(/^set +(dotenv-\w+) *:= *['"]([^'"\n]*)/gm).map(([, path]) => path),
  };
}

function parseTaskfile(text: string): TaskFile {
  const file = dataIn('yaml', text) ?? {};
  const textAt = (value: unknown, key: string): string[] =>
    listOf(typeof value === 'string' ? value : valueAt(value, key)).filter((found) => typeof found === 'string');
  const tasks = Object.entries(Object(file.tasks)).map(([name, given]): Task => {
    const task = typeof given === 'string' || Array.isArray(given) ? { cmds: given } : Object(given);
    const variables = new Map([file.vars, task.vars].flatMap((vars) => Object.entries(Object(vars))));
    const steps = listOf(task.cmds ?? task.cmd);
    return {
      names: [name, ...listOf(task.aliases).map(String)],
      needs: [...listOf(task.deps), ...steps.filter((step) => valueAt(step, 'task'))].flatMap((need) =>
        textAt(need, 'task'),
      ),
      lines: steps.flatMap((step) => textAt(step, 'cmd')).map((line) => filledIn(line, variables)),
      folders: textAt(task, 'dir'),
    };
  });
  return {
    tasks: [{ names: [], needs: ['default'], lines: [], folders: [] }, ...tasks],
    includes: entriesOf(file.includes).map(([name, included]) => ({
      paths: textAt(valueAt(file.includes, name), 'taskfile'),
      prefix: included.flatten ? '' : `${name}:`,
      folders: textAt(included, 'dir'),
    })),
    dotenv: [file, ...Object.values(Object(file.tasks))].flatMap((owner) =>
      listOf(valueAt(owner, 'dotenv')).map(String),
    ),
  };
}

const RUNNERS = new Map<string, Runner>([
  ['just', { files: /^\.?justfile$/i, option: /^(-f|--justfile)$/, parse: parseJustfile }],
  ['task', { files: /^[Tt]askfile(\.dist)?\.ya?ml$/, option: /^(-t|--taskfile|-d|--dir)$/, parse: parseTaskfile }],
]);

/** The tasks of the files at `roots` and of all that those include, under the names that a command gives them. */
async function tasksAt(roots: string[], runner: Runner, tree: Tree) {
  const files: string[] = [];
  const tasks: (Task & { folders: string[] })[] = [];
  const toRead = [{ paths: roots, prefix: '', isModule: true, folders: [] as string[] }];
  for (const { paths, prefix, isModule, folders: above } of toRead) {
    const fitsGlob = picomatch(paths.filter((path) => path.includes('*')));
    const isNamed = (path: string): boolean => paths.includes(path) || fitsGlob(path);
    const found = tree.paths.filter(
      (path) => isNamed(path) || (runner.files.test(basename(path)) && isNamed(dirname(path))),
    );
    files.push(...paths, ...found);
    for (const path of found) {
      const file = runner.parse(await tree.read(path));
      const around = [...new Set([...above, dirname(path)])];
      const within = (named: string[]): string[] => [...around, ...named.flatMap((name) => placesOf(name, around))];
      const everywhere = within(file.tasks.flatMap(({ folders }) => folders));
      files.push(...file.dotenv.flatMap((name) => placesOf(name, everywhere)));
      for (const [nth, task] of file.tasks.entries()) {
        const names = task.names.map((name) => prefix + name);
        if (nth === 0 && isModule) names.push(prefix.replace(/:+$/, ''));
        const needs = task.needs.map((name) => (name.startsWith(':') ? name.slice(1) : prefix + name));
        tasks.push({ ...task, names, needs, folders: within(task.folders) });
      }
      for (const included of file.includes.slice(0, MOST_INCLUDES - toRead.length))
        toRead.push({
          paths: included.paths.flatMap((name) => placesOf(name, around)),
          prefix: prefix + included.prefix,
          isModule: included.prefix !== '',
          folders: within(included.folders),
        });
    }
  }
  return { files, tasks };
}

/** A name with a template, as in `Taskfile_{{OS}}.yml`, gives globs. */
const placesOf = (name: string, folders: string[]): string[] =>
  pathsFor(name.replace(/\/$/, '').replace(TEMPLATE, UNKNOWN), folders);

/** Null for any other program. `from` are the folders that the command may run in. */
export async function taskRun([program, ...words]: string[], tree: Tree, from: string[]): Promise<TaskRun | null> {
  const runner = RUNNERS.get(programOf(program));
  if (!runner) return null;
  const args = words.flatMap((word) => /^(--[\w-]+)=(.*)$/.exec(word)?.slice(1) ?? word);
  const named = args.find((_, at) => runner.option.test(args[at - 1] ?? ''));
  // Both look in the folders above, too.
  const { files, tasks } = await tasksAt(placesOf(named ?? '.', [...from, '']), runner, tree);

  const operands = args.filter((word) => word !== named && !/^-|=/.test(word));
  // `just ci test` may mean the task `test` of the module `ci`.
  const wanted = new Set([...operands, ...operands.map((_, at) => operands.slice(0, at + 1).join('::'))]);
  if (wanted.size === 0) wanted.add('');
  const reached = new Set<(typeof tasks)[number]>();
  for (const name of wanted)
    for (const task of tasks.filter(({ names }) => names.includes(name))) {
      reached.add(task);
      for (const need of task.needs) wanted.add(need);
    }
  return { files, scripts: Array.from(reached, ({ lines, folders }) => ({ script: lines.join('\n'), folders })) };
}
