// A noxfile is a program, so only the calls that a session always makes, with every word spelled out, are read.
import type { Tree } from '../gate/tree.ts';
import { shellWord } from '../text/commands.ts';
import type { Environment } from './tox.ts';

const NOX = 'noxfile.py';

const STRING = /"([^"\\\n]*)"|'([^'\\\n]*)'/g;
const ARGUMENT = String.raw`(?:${STRING.source}|\*\w+\.posargs|(?:external|silent)=True)`;
const CALL = new RegExp(String.raw`^(?: {4}|\t)\w+\.(install|run)\(\s*((?:${ARGUMENT},\s*)*${ARGUMENT}),?\s*\)`, 'gm');
/** Its decorators, its name, and all up to the next line that is not indented. */
const SESSION = /^(@(?:nox\.)?session\b(?:.*\n(?!def ))*.*)\ndef (\w+)\(.*\n((?:(?:[ \t)#].*)?\n)*)/gm;
const CHOOSES = /\s(-[sekt]|--(sessions?|keywords|tags|list(-sessions)?))\b/;

const stringsIn = (text: string): string[] => Array.from(text.matchAll(STRING), ([, one, other]) => one ?? other ?? '');

/** The project is installed in place, since a build would leave a copy of its source for the linters to find. */
function requirementsIn(words: string[]): string[] {
  return words.flatMap((word, at) => {
    if (words[at - 1] === '-r') return `-r${word}`;
    if (/^(-e)?\.\[/.test(word)) return word.replace(/^(-e)?/, '-e').replaceAll(' ', '');
    return /^\w/.test(word) && !/^-(?!-upgrade|U)/.test(words[at - 1] ?? '') ? word : [];
  });
}

function environmentOf(body: string): Environment {
  const calls = Array.from(body.matchAll(CALL), ([, verb, words = '']) => ({ verb, words: stringsIn(words) }));
  return {
    file: NOX,
    runsTests: stringsIn(body).includes('pytest'),
    installs: calls.flatMap(({ verb, words }) => (verb === 'install' ? requirementsIn(words) : [])),
    commands: calls.flatMap(({ verb, words }) => (verb === 'run' ? words.map(shellWord).join(' ') : [])),
    variables: [],
  };
}

/** Those that the CI's `calls` run. */
export async function noxSessions({ read }: Tree, calls: string[]): Promise<Environment[]> {
  const source = `${(await read(NOX)).replaceAll('\r', '')}\n`;
  // A version of Python follows a session's name, as in `tests-3.12`.
  const named = calls.flatMap((call) => call.split(/[\s,="']+/)).map((word) => word.replace(/-(\d|\$|pypy).*/, ''));
  const listed = /^nox\.options\.sessions *= *[[(]([^\])]*)/m.exec(source)?.[1];
  const runsDefaults = calls.some((call) => !CHOOSES.test(call.slice(call.search(/\bnox\b/))));
  return Array.from(source.matchAll(SESSION)).flatMap(([, decorators = '', defined = '', body = '']) => {
    const name = /\bname=["']([^"']+)/.exec(decorators)?.[1] ?? defined;
    const isDefault = listed === undefined ? !decorators.includes('default=False') : stringsIn(listed).includes(name);
    return named.includes(name) || (runsDefaults && isDefault) ? environmentOf(body) : [];
  });
}
