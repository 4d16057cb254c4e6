// Manifests and lock files, and the packages that a manifest names.
import { basename } from 'pathe';
import { dataIn, valueAt } from '../gate/part.ts';

type Reader = (text: string) => string[];

const REQUIREMENTS = /requirements[^/]*\.(txt|in)$|(^|\/)requirements\/[^/]+\.(txt|in)$/;
const LOCK = /(\.lock(b|file|ed)?|[-.]lock\.(json|yaml)|shrinkwrap\.json|go\.sum|Package\.resolved|pylock[^/]*\.toml)$/;

/** pip has none of its own, so versions are pinned in its requirements. */
export const isLockFile = (path: string): boolean => LOCK.test(path) || REQUIREMENTS.test(path);

const keysOf = (table: unknown): string[] => (table && typeof table === 'object' ? Object.keys(table) : []);
const matching =
  (pattern: RegExp): Reader =>
  (text) =>
    [...text.matchAll(pattern)].map(([, ...parts]) => parts.join(':'));

/** Such as `requests[socks] >= 2`, or an address. */
const requirements = (lines: unknown[]): string[] =>
  lines.flatMap((line) => (typeof line === 'string' && /^\s*(?:-e +)?(\S+:\/\/\S+|\w[\w.-]*)/.exec(line)?.[1]) || []);

/** The keys of every table of dependencies, at any depth. */
function tablesIn(data: unknown): string[] {
  return Object.entries(Object(data)).flatMap(([key, inner]) => {
    if (!inner || typeof inner !== 'object' || Array.isArray(inner)) return [];
    return /^(\w+[-_]?)?dependencies$|^require(-dev)?$|^(dev-)?packages$/i.test(key) ? keysOf(inner) : tablesIn(inner);
  });
}

function pyproject(text: string): string[] {
  const data = dataIn('toml', text);
  const groups = [valueAt(data, 'project', 'optional-dependencies'), valueAt(data, 'dependency-groups')];
  const lists = [
    valueAt(data, 'project', 'dependencies'),
    valueAt(data, 'build-system', 'requires'),
    valueAt(data, 'tool', 'uv', 'dev-dependencies'),
    ...groups.flatMap((group) => Object.values(Object(group))),
  ];
  return [...requirements(lists.flat()), ...tablesIn(valueAt(data, 'tool', 'poetry'))];
}

/** The quoted entries of the lists that setuptools installs from. */
function setupPy(text: string): string[] {
  const lists = text.replace(/^\s*#.*/gm, '').match(/\b\w+_requires?\s*=\s*[[{](?:'[^'\n]*'|"[^"\n]*"|[^'"()=])*/gi);
  const quoted = [...(lists ?? []).join('\n').matchAll(/(['"])(.*?)\1( *:)?/g)];
  return requirements(quoted.map(([, , entry, isKey]) => !isKey && entry));
}

function setupCfg(text: string): string[] {
  const extras = text.split(/^(?=\[)/m).find((section) => section.startsWith('[options.extras_require]')) ?? '';
  const value = '[ \\t]*=(.*(?:\\r?\\n[ \\t].*)*)';
  const values = [
    ...matching(new RegExp(`^\\w+_requires?(?<!python_requires)${value}`, 'gm'))(text),
    ...matching(new RegExp(`^[\\w-]+${value}`, 'gm'))(extras),
  ];
  return requirements(values.flatMap((lines) => lines.split('\n')));
}

const READERS: [RegExp, Reader][] = [
  [/^(package|composer)\.json$/, (text) => tablesIn(dataIn('json', text))],
  [/^(Cargo\.toml|Pipfile)$/, (text) => tablesIn(dataIn('toml', text))],
  [/^pubspec\.yaml$/, (text) => tablesIn(dataIn('yaml', text))],
  [/^pyproject\.toml$/, pyproject],
  [/^setup\.py$/, setupPy],
  [/^setup\.cfg$/, setupCfg],
  [/^go\.mod$/, matching(/^(?:require)?[ \t]+(\S+) v\S+(?!.*\/\/ indirect)/gm)],
  [/^Gemfile$|\.gemspec$/, matching(/^\s*(?:gem|\w+\.add_\w*dependency)[ (]+["']([^"']+)/gm)],
  [/^mix\.exs$/, matching(/\{:(\w+), *(?:"|git)/g)],
  [/^pom\.xml$/, matching(/<dependency>\s*<groupId>([^<]+)<\/groupId>\s*<artifactId>([^<]+)/g)],
  [/\.gradle(\.kts)?$|\.versions\.toml$/, matching(/["']([\w.-]+\.[\w-]+):([\w.-]+)[:"']/g)],
  [/\.([cf]sproj|props)$/, matching(/<Package(?:Reference|Version)\s+Include="([^"]+)/g)],
  [/^Package\.swift$/, matching(/\.package\([^)]*?url: *"([^"]+)/g)],
];

function readerOf(path: string): Reader | undefined {
  if (REQUIREMENTS.test(path)) return (text) => requirements(text.split('\n'));
  return READERS.find(([name]) => name.test(basename(path)))?.[1];
}

export const isManifest = (path: string): boolean => readerOf(path) !== undefined;

/** A new version, or a move between groups, adds none. */
export function addedDependencies(path: string, before: string, after: string): string[] {
  const read = readerOf(path) ?? (() => []);
  const known = new Set(read(before));
  return [...new Set(read(after))].filter((name) => !known.has(name));
}
