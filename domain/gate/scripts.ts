// The files that a command runs or is configured by, as opposed to those that it only checks.
import { dirname, extname, join } from 'pathe';
import { programOf, UNKNOWN } from './shell.ts';

const SHELL = /^((ba|z|da|k)?sh|source|\.)$/;
const INTERPRETER = /^(node|tsx|ts-node|zx|bun|deno|python[\d.]*|ruby|perl|php|pwsh|lua|bats|Rscript)$/;
const LOADS = /^--(config|config-file|rcfile|project|require|import|loader|settings|ignore-path|env-file|options)$/;
const SETTINGS_FILE = /config|rc$|\.(json|ya?ml|toml|ini|cfg|conf|xml)$/;
const LOADED = /\b(?:from|import|require|require_relative|extends|preset)['"]?[\s(:=[]*['"]([^'"\n]+)['"]/g;
const SET_UP_FILES = /\b(?:setupFiles\w*|global(?:Setup|Teardown)|require|file)['"]?\s*:\s*(\[[^\]]*\]|['"].*)/g;
const ENDINGS = ['', '.js', '.mjs', '.cjs', '.ts', '.json', '.py', '.rb', '/index.js', '/index.ts', '/__init__.py'];

export const isShell = (word?: string): boolean => SHELL.test(programOf(word));

export function isShellScript(path: string, text: string): boolean {
  return text.startsWith('#!') ? /^.*\b(ba|z|da|k)?sh\b/.test(text) : /^(\.(ba|z)?sh)?$/.test(extname(path));
}

/** The words of a command that name a file which it runs or takes its settings from. */
export function filesRunBy(words: string[]): string[] {
  const [first = '', ...rest] = words;
  const program = programOf(first);
  const args = rest.flatMap((word) => /^(--[\w-]+)=(.*)$/.exec(word)?.slice(1) ?? word);
  const loads = (flag = '', value = ''): boolean =>
    LOADS.test(flag) ||
    (/^-[cps]$/.test(flag) && SETTINGS_FILE.test(value) && !/^(cp|wc|test|\[|grep|cmp)$/.test(program)) ||
    (flag === '-r' && /^(node|mocha|ruby|tape)$/.test(program)) ||
    (flag === '-f' && /^(awk|sed|grep|jq|docker.*|podman)$/.test(program));
  const loaded = args.filter((word, index) => loads(args[index - 1], word));
  const own = /\/|^\{|\.(py|sh|[cm]?[jt]s)$/.test(first) ? [first] : [];
  const unloaded = args.filter((word) => !loaded.includes(word) && !/^(run|pipefail|errexit|nounset)$/.test(word));
  return [...own, ...loaded, ...scriptOf(program, unloaded)];
}

function scriptOf(program: string, args: string[]): string[] {
  const index = args.findIndex((word, at) => !word.startsWith('-') && !/^-[WX]$/.test(args[at - 1] ?? ''));
  const [script, options] = [args[index], args.slice(0, index)];
  if (!script) return [];
  if (program === 'go') return /^\.|\.go$/.test(script) ? [`${script}{,/*.go}`] : [];
  if (SHELL.test(program)) return options.some((option) => /^-\w*[cn]/.test(option)) ? [] : [script];
  if (!INTERPRETER.test(program)) return [];
  if (options.includes('-m')) return ['.py', '/__main__.py'].map((ending) => script.replaceAll('.', '/') + ending);
  // With these, what follows is a test, what is checked, or no file at all.
  return options.some((option) => /^(--test|--check|--run|-[cep])$/.test(option)) ? [] : [script];
}

/** The paths that a word may stand for, from any of these folders. They are globs where the word is. */
export function pathsFor(word: string, folders: string[]): string[] {
  // A path that starts with a variable most likely starts at the repository or at the script's own folder.
  const path = word.replace(new RegExp(`^${UNKNOWN}+/|^<rootDir>/`), '').replaceAll(UNKNOWN, '*');
  if (/^[*/~]*$|^[/~]/.test(path)) return [];
  const paths = folders.map((folder) => join(folder, path));
  return [...new Set(paths)].filter((joined) => !joined.startsWith('..'));
}

/** The command lines in a file that is no shell script, such as a justfile or a program that starts others. */
export function commandsQuotedIn(text: string): string[] {
  const code = text.replace(/^\s*(#|\/\/|\/?\*).*$/gm, '');
  return code.match(/(?<![\w./-])(npm|npx|pnpm|yarn|make|(ba)?sh|node|python3?) [\w./-][^'"`)\]\n\\]*/g) ?? [];
}

/** The paths that a program or a tool's settings may load, where it is no shell script. */
export function pathsLoadedBy(path: string, text: string): string[] {
  const quotedIn = (list: string): string[] => [...list.matchAll(/['"]([^'"\n]+)['"]/g)].map(([, name = '']) => name);
  const modules = [...text.matchAll(/^\s*(?:from \.?|import )([\w.]+)/gm)].map(([, name = '']) => name);
  const names = [
    ...[...text.matchAll(LOADED)].flatMap(([, name = '']) =>
      /^(\.|[@~]\/)(?!.*package\.json$)/.test(name) ? name.replace(/^[@~]\//, '') : [],
    ),
    ...[...text.matchAll(SET_UP_FILES)].flatMap(([, list = '']) => quotedIn(list)),
    ...(path.endsWith('.py') ? modules.map((name) => name.replaceAll('.', '/')) : []),
  ];
  const beside = names.flatMap((name) => pathsFor(name, [dirname(path), ...(name.startsWith('.') ? [] : ['', 'src'])]));
  const started = (text.match(/[\w./-]+\.sh\b/g) ?? []).flatMap((name) => pathsFor(name, ['', dirname(path)]));
  return [...beside.flatMap((name) => [...ENDINGS.map((end) => name + end), name.replace(/js$/, 'ts')]), ...started];
}
