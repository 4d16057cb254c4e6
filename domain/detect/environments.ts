// What tox and nox install and check. The gate does that in one environment, since a host has few versions of Python.
import type { Tree } from '../gate/definition.ts';
import { NOX, noxSessions } from './nox.ts';
import { type Environment, TOX, toxEnvironments } from './tox.ts';

const LINTER = /^(python3? -m )?(ruff|mypy|flake8|black|isort|pyright|pylint)\b/;

interface Merged extends Pick<Environment, 'variables'> {
  forTests: string[];
  forLinters: string[];
  linters: { command: string; file: string }[];
}

/** `ci` is the text of the CI's scripts. */
export async function mergedEnvironments({ read }: Tree, ci: string): Promise<Merged> {
  const lines = ci.split('\n').filter((line) => !/\binstall\b/.test(line));
  const callsOf = (program: string): string[] => lines.filter((line) => line.split(/\s/).includes(program));
  const all = [
    ...toxEnvironments(await read(TOX), callsOf('tox')).map((each) => ({ ...each, file: TOX })),
    ...noxSessions(await read(NOX), callsOf('nox')).map((each) => ({ ...each, file: NOX })),
  ];
  // Another may pin other versions, such as the oldest, and pip refuses two of one package.
  const testing = all.find(({ runsTests }) => runsTests);
  const linting = all.filter(({ commands }) => commands.some((command) => LINTER.test(command)));
  return {
    // Set-up finds the project itself, and the tests' own lists.
    forTests: testing?.installs.filter((word) => !word.startsWith('-')) ?? [],
    // A linter's version is often pinned in a file, or in one of the project's extras.
    forLinters: linting.flatMap(({ installs }) => installs),
    linters: linting.flatMap(({ commands, file }) =>
      commands.flatMap((command) => (LINTER.test(command) ? { command, file } : [])),
    ),
    variables: testing?.variables ?? [],
  };
}
