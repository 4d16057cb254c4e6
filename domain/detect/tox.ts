import { type Data, dataIn, listOf, valueAt } from '../gate/part.ts';
import type { Tree } from '../gate/tree.ts';
import type { Section } from './ini.ts';
import { toxSettings } from './tox-settings.ts';

/** One of tox's environments, or a session of nox. It has only what holds for every version of Python. */
export interface Environment {
  file: string;
  runsTests: boolean;
  /** As pip takes them, each in one word. */
  installs: string[];
  commands: string[];
  variables: [name: string, value: string][];
}

/** A line with a condition or a substitution is for some environments alone. */
const isPlain = (line: string): boolean => /^\w[^:{]*$/.test(line);

/** The requirements in one of the project's dependency groups, and in those that it includes. */
export function dependencyGroup(project: Data, name: string, outer: string[] = []): string[] {
  return listOf(outer.includes(name) ? [] : valueAt(project, 'dependency-groups', name)).flatMap((entry) =>
    typeof entry === 'string'
      ? entry
      : dependencyGroup(project, `${valueAt(entry, 'include-group')}`, [...outer, name]),
  );
}

function installsOf({ lines }: Section, project: Data): string[] {
  const names = (key: string): string[] =>
    lines(key)
      .filter(isPlain)
      .join()
      .match(/[\w.-]+/g) ?? [];
  const extras = names('extras');
  return [
    ...lines('deps').filter(isPlain),
    ...lines('deps').flatMap((line) => (/^-r *[\w./-]+$/.test(line) ? line.replaceAll(' ', '') : [])),
    ...names('dependency_groups').flatMap((name) => dependencyGroup(project, name)),
    ...(extras.length > 0 ? [`-e.[${extras}]`] : []),
  ];
}

/** Only those that tox lists, or that one of the CI's `calls` names, have commands. */
export async function toxEnvironments(tree: Tree, calls: string[]): Promise<Environment[]> {
  const { file, sections } = await toxSettings(tree);
  const project = dataIn('toml', await tree.read('pyproject.toml')) ?? {};
  const listed = sections.flatMap(({ name, lines }) => (name === 'tox' ? lines('env_?list') : []));
  const wanted = new Set(calls.length > 0 ? [...listed, ...calls].join().split(/[\s,=]+/) : []);
  return sections.map((section) => {
    const { name, lines } = section;
    const commands = lines('commands').map((line) => line.replace(/ *\{posargs(?::([^{}]*))?\}/g, ' $1').trim());
    const settings = lines('set_?env').filter(isPlain).join('\n');
    return {
      file,
      runsTests: name === 'testenv',
      installs: installsOf(section, project),
      commands: wanted.has(name.replace(/^testenv:/, '')) ? commands.filter(isPlain) : [],
      variables: Array.from(settings.matchAll(/^(\w+) *= *(.+)$/gm), ([, key = '', value = '']) => [key, value]),
    };
  });
}
