// What tox and nox install and check. The gate does that in one environment, since a host has few versions of Python.
import type { Tree } from '../gate/tree.ts';
import { noxSessions } from './nox.ts';
import { type Environment, toxEnvironments } from './tox.ts';

export const LINTERS = 'ruff|mypy|flake8|black|isort|pyright|pylint';
const LINTER = new RegExp(String.raw`^(python3? -m )?(${LINTERS})\b`);

interface Merged extends Pick<Environment, 'variables'> {
  forTests: string[];
  forLinters: string[];
  linters: { command: string; file: string }[];
}

/** `ci` is the text of the CI's scripts. */
export async function mergedEnvironments(tree: Tree, ci: string): Promise<Merged> {
  const lines = ci.split('\n').filter((line) => !/\binstall\b/.test(line));
  const callsOf = (program: string): string[] => lines.filter((line) => line.split(/\s/).includes(program));
  const all = [...(await toxEnvironments(tree, callsOf('tox'))), ...(await noxSessions(tree, callsOf('nox')))];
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
