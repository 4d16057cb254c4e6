import { type Section, sectionsOf } from './ini.ts';

export const TOX = 'tox.ini';

/** One of tox's environments, or a session of nox. It has only what holds for every version of Python. */
export interface Environment {
  runsTests: boolean;
  /** As pip takes them, each in one word. */
  installs: string[];
  commands: string[];
  variables: [name: string, value: string][];
}

/** A line with a condition or a substitution is for some environments alone. */
const isPlain = (line: string): boolean => /^\w[^:{]*$/.test(line);

function environmentOf({ name, lines }: Section, isRun: boolean): Environment {
  const commands = lines('commands').map((line) => line.replace(/ *\{posargs(?::([^{}]*))?\}/g, ' $1').trim());
  const lists = lines('deps').flatMap((line) => (/^-r *[\w./-]+$/.test(line) ? line.replaceAll(' ', '') : []));
  const settings = lines('set_?env').filter(isPlain).join('\n');
  return {
    runsTests: name === 'testenv',
    installs: [...lines('deps').filter(isPlain), ...lists],
    commands: isRun ? commands.filter(isPlain) : [],
    variables: Array.from(settings.matchAll(/^(\w+) *= *(.+)$/gm), ([, key = '', value = '']) => [key, value]),
  };
}

/** Only those that tox lists, or that one of the CI's `calls` names, have commands. */
export function toxEnvironments(ini: string, calls: string[]): Environment[] {
  const sections = sectionsOf(ini);
  const listed = sections.flatMap(({ name, lines }) => (name === 'tox' ? lines('env_?list') : []));
  const wanted = new Set(calls.length > 0 ? [...listed, ...calls].join().split(/[\s,=]+/) : []);
  return sections.map((section) => environmentOf(section, wanted.has(section.name.replace(/^testenv:/, ''))));
}
