// What tox installs and checks. The gate does that in one environment, since a host has few versions of Python.

export const TOX = 'tox.ini';

const LINTERS = /^(python3? -m )?(ruff|mypy|flake8|black|isort|pyright|pylint)\b/;
const RUNS_TOX = /(^|\s)tox(\s|$)/;

interface Section {
  name: string;
  /** The lines of a key's value. */
  lines(key: string): string[];
}

function sectionsOf(ini: string): Section[] {
  return ini
    .replace(/\s*\\\r?\n\s*/g, ' ')
    .split(/^(?=\[)/m)
    .map((text) => ({
      name: /^\[(.*)\]/.exec(text)?.[1] ?? '',
      lines: (key) =>
        (new RegExp(`^${key} *=(.*(\\r?\\n[ \\t]+.*)*)`, 'm').exec(text)?.[1] ?? '')
          .split('\n')
          .map((line) => line.trim()),
    }));
}

/** A line with a condition or a substitution is for some environments alone. */
const isPlain = (line: string): boolean => /^\w[^:{]*$/.test(line);

function lintersIn({ lines }: Section): string[] {
  const commands = lines('commands').map((line) => line.replace(/ *\{posargs(?::([^{}]*))?\}/g, ' $1').trim());
  return commands.filter((command) => isPlain(command) && LINTERS.test(command));
}

/** `ci` is the text of the CI's scripts. Its linters are those of the environments that tox lists or the CI names. */
export function toxOf(ini: string, ci: string): { dependencies: string[]; linters: string[] } {
  const sections = sectionsOf(ini);
  const calls = ci.split('\n').filter((line) => RUNS_TOX.test(line) && !/\binstall\b/.test(line));
  const listed = sections.flatMap(({ name, lines }) => (name === 'tox' ? lines('env_?list') : []));
  const wanted = new Set(calls.length > 0 ? [...listed, ...calls].join().split(/[\s,=]+/) : []);
  const linting = sections.filter(
    (section) => wanted.has(section.name.replace(/^testenv:/, '')) && lintersIn(section).length > 0,
  );
  const installed = [...sections.filter(({ name }) => name === 'testenv'), ...linting];
  return {
    dependencies: installed.flatMap(({ lines }) => lines('deps')).filter(isPlain),
    linters: linting.flatMap(lintersIn),
  };
}
