// What tox installs and checks. The gate does that in one environment, since a host has few versions of Python.
import { type Section, sectionsOf } from './ini.ts';

export const TOX = 'tox.ini';

const LINTERS = /^(python3? -m )?(ruff|mypy|flake8|black|isort|pyright|pylint)\b/;
const RUNS_TOX = /(^|\s)tox(\s|$)/;

interface Tox {
  /** The dependencies, as pip takes them. */
  forTests: string[];
  forLinters: string[];
  linters: string[];
  /** The names and values that the tests get. */
  variables: [string, string][];
}

/** A line with a condition or a substitution is for some environments alone. */
const isPlain = (line: string): boolean => /^\w[^:{]*$/.test(line);

function lintersIn({ lines }: Section): string[] {
  const commands = lines('commands').map((line) => line.replace(/ *\{posargs(?::([^{}]*))?\}/g, ' $1').trim());
  return commands.filter((command) => isPlain(command) && LINTERS.test(command));
}

/** A linter's version is often pinned in a file of its own. */
const requirementsIn = ({ lines }: Section): string[] =>
  lines('deps').flatMap((line) => (/^-r *[\w./-]+$/.test(line) ? line.replaceAll(' ', '') : []));

/** `ci` is the text of the CI's scripts. Its linters are those of the environments that tox lists or the CI names. */
export function toxOf(ini: string, ci: string): Tox {
  const sections = sectionsOf(ini);
  const calls = ci.split('\n').filter((line) => RUNS_TOX.test(line) && !/\binstall\b/.test(line));
  const listed = sections.flatMap(({ name, lines }) => (name === 'tox' ? lines('env_?list') : []));
  const wanted = new Set(calls.length > 0 ? [...listed, ...calls].join().split(/[\s,=]+/) : []);
  const linting = sections.filter(
    (section) => wanted.has(section.name.replace(/^testenv:/, '')) && lintersIn(section).length > 0,
  );
  const testing = sections.filter(({ name }) => name === 'testenv');
  const plain = (of: Section[], key: string): string[] => of.flatMap(({ lines }) => lines(key)).filter(isPlain);
  return {
    forTests: plain(testing, 'deps'),
    forLinters: [...plain(linting, 'deps'), ...linting.flatMap(requirementsIn)],
    linters: linting.flatMap(lintersIn),
    variables: [
      ...plain(testing, 'set_?env')
        .join('\n')
        .matchAll(/^(\w+) *= *(.+)$/gm),
    ].map(([, name = '', value = '']) => [name, value]),
  };
}
