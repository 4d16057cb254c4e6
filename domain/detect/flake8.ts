// Unlike other linters, flake8 also reads the packages that set-up has installed in `.venv`.
import type { Tree } from '../gate/tree.ts';
import { shellWord } from '../text/commands.ts';
import { sectionsOf } from './ini.ts';

const CALL = /^((?:\S+ -m )?flake8)\b([^&]*)/;

/** Gives a command the option that keeps flake8 out of there, unless it names its own paths or exclusions. */
export async function flake8Form({ paths, read }: Tree): Promise<(command: string) => string> {
  const sections = (await Promise.all(['.flake8', 'setup.cfg', 'tox.ini'].map(read))).flatMap(sectionsOf);
  // The option takes the place of this setting.
  const setting = sections.flatMap(({ name, lines }) => (name === 'flake8' ? lines('extend[-_]exclude') : []));
  const excluded = ['.venv', ...(setting.join().match(/[^\s,]+/g) ?? [])];
  const isPath = (word: string): boolean => paths.some((path) => `${path}/`.startsWith(word.replace(/\/?$/, '/')));
  return (command) =>
    command.replace(CALL, (call, program: string, rest: string) =>
      rest.includes('exclude') || rest.split(' ').some(isPath)
        ? call
        : `${program} --extend-exclude ${shellWord(excluded.join())}${rest}`,
    );
}
