// tox's settings, from whichever of its five places has them, as the sections of a `tox.ini`.

import { type Data, dataIn, entriesOf, listOf, valueAt } from '../gate/part.ts';
import type { Tree } from '../gate/tree.ts';
import { shellWord } from '../text/commands.ts';
import { type Section, sectionsOf } from './ini.ts';

/** A table stands for a substitution. That of the caller's arguments has a default, and any other is unknown. */
function commandOf(words: unknown): string {
  const wordsOf = (word: unknown): string[] => {
    if (valueAt(word, 'replace') === 'posargs') return listOf(valueAt(word, 'default')).flatMap(wordsOf);
    return typeof word !== 'string' ? ['{}'] : [word.includes('{') ? word : shellWord(word)];
  };
  return listOf(words).flatMap(wordsOf).join(' ');
}

function linesOf(key: string, value: unknown): string[] {
  if (key === 'commands') return Array.isArray(value) ? value.map(commandOf) : [];
  if (!/^set_?env$/.test(key)) return listOf(value).filter((item) => typeof item === 'string');
  const variables = listOf(value).flatMap((table) => Object.entries(Object(table)));
  return variables.flatMap(([name, text]) => (typeof text === 'string' ? `${name} = ${text}` : []));
}

function sectionsOfToml(settings: Data): Section[] {
  const tables: [string, unknown][] = [
    ['tox', settings],
    ['testenv', settings.env_run_base],
    ...entriesOf(settings.env).map(([name, table]): [string, unknown] => [`testenv:${name}`, table]),
  ];
  return tables
    .filter(([, table]) => table)
    .map(([name, table]) => ({
      name,
      lines: (pattern) =>
        Object.entries(Object(table)).flatMap(([key, value]) =>
          new RegExp(`^${pattern}$`).test(key) ? linesOf(key, value) : [],
        ),
    }));
}

/** In the order in which tox looks. */
export async function toxSettings({ read }: Tree): Promise<{ file: string; sections: Section[] }> {
  const [ini, setup] = [await read('tox.ini'), await read('setup.cfg')];
  // Other tools keep their settings there too.
  if (/^\[(tox|testenv)\b/m.test(ini)) return { file: 'tox.ini', sections: sectionsOf(ini) };
  if (setup.includes('[tox:tox]'))
    return { file: 'setup.cfg', sections: sectionsOf(setup.replace('[tox:tox]', '[tox]')) };
  const own = valueAt(dataIn('toml', await read('pyproject.toml')), 'tool', 'tox');
  if (!own) return { file: 'tox.toml', sections: sectionsOfToml(dataIn('toml', await read('tox.toml')) ?? {}) };
  const legacy = valueAt(own, 'legacy_tox_ini');
  const sections = typeof legacy === 'string' ? sectionsOf(dedented(legacy)) : sectionsOfToml(Object(own));
  return { file: 'pyproject.toml', sections };
}

/** A text inside `pyproject.toml` is often indented as a whole. */
const dedented = (ini: string): string => ini.replace(new RegExp(`^${/^([ \t]*)\[/m.exec(ini)?.[1] ?? ''}`, 'gm'), '');
