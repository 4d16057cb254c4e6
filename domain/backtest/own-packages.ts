// What a repository publishes. A later version of that holds the answer to a past card, so a trial may not download it.
import { basename } from 'pathe';
import type { Tree } from '../gate/definition.ts';
import { dataIn, valueAt } from '../gate/part.ts';

export interface OwnPackage {
  /** As it stands in a registry's addresses. */
  name: string;
  /** The versions of it that the lock files need, as when a test runner depends on it. */
  pinned: string[];
}

type Reader = (text: string) => { name?: unknown; version?: unknown };

const MOST_FILES = 300;
const SAMPLE = /(^|\/)(node_modules|vendor|third_party|testdata|(__)?fixtures(__)?|examples?|tests?)\//;
const LOCK_FILE = /(\.lock|-lock\.(json|yaml)|shrinkwrap\.json|go\.sum|requirements[^/]*\.txt)$/;

const matching =
  (name: RegExp): Reader =>
  (text) => ({ name: name.exec(text)?.[1] });

function pom(text: string): ReturnType<Reader> {
  const own = text.replace(/<!--.*?-->|<(parent|dependencies|build|profiles|reporting)>.*?<\/\1>/gs, '');
  const tag = (name: string, within: string): string | undefined => new RegExp(`<${name}>([^<]+)`).exec(within)?.[1];
  const artifact = tag('artifactId', own);
  return { name: artifact && `${(tag('groupId', own) ?? tag('groupId', text))?.replaceAll('.', '/')}/${artifact}` };
}

function pyproject(text: string): ReturnType<Reader> {
  const data = dataIn('toml', text);
  return Object(valueAt(data, 'project', 'name') ? valueAt(data, 'project') : valueAt(data, 'tool', 'poetry'));
}

const READERS: [RegExp, Reader][] = [
  [/^(package|composer)\.json$/, (text) => (dataIn('json', text)?.private ? {} : Object(dataIn('json', text)))],
  [/^pyproject\.toml$/, pyproject],
  [/^setup\.(py|cfg)$/, matching(/\bname\s*=\s*["']?([\w.-]+)/)],
  [/^Cargo\.toml$/, (text) => Object(valueAt(dataIn('toml', text), 'package'))],
  [/^go\.mod$/, matching(/^module\s+"?([^\s"]+?)(?:\/v\d+)?"?\s*$/m)],
  [/^pom\.xml$/, pom],
  [/^settings\.gradle(\.kts)?$/, matching(/rootProject\.name\s*=\s*["']([^"']+)/)],
  [/\.gemspec$/, matching(/\.name\s*=\s*["']([^"']+)/)],
];

const readerOf = (path: string): Reader | undefined => READERS.find(([file]) => file.test(basename(path)))?.[1];
const filesOf = ({ paths }: Tree, wanted: (path: string) => unknown): string[] =>
  paths.filter((path) => wanted(path) && !SAMPLE.test(path)).slice(0, MOST_FILES);

/** Registries differ in case and in punctuation. Go writes a capital with a `!`. */
const plain = (text: string): string => text.toLowerCase().replaceAll('!', '').replace(/[_.]/g, '-');
const escaped = (text: string): string => text.replace(/[^\w/-]/g, '\\$&');

async function namedAt(tree: Tree): Promise<{ name: string; version: unknown }[]> {
  const found = [];
  for (const path of filesOf(tree, readerOf)) {
    const { name, version } = readerOf(path)?.(await tree.read(path)) ?? {};
    if (typeof name === 'string' && name) found.push({ name: plain(name), version });
  }
  return found;
}

/** Under the names that it had then and has now, with the repository itself. */
export async function ownPackages(then: Tree, now: Tree, repo: string): Promise<OwnPackage[]> {
  const named = await namedAt(then);
  const hosted = /^(?!file:)[^/]+:.*?([^/:]+\/[^/]+?)(\.git)?\/?$/.exec(repo)?.[1];
  const names = [...named, ...(await namedAt(now))].map(({ name }) => name);
  let locks = '';
  for (const path of filesOf(then, (path) => LOCK_FILE.test(path)))
    locks += `${(await then.read(path)).toLowerCase()}\n`;

  return [...new Set([...names, ...(hosted ? [plain(hosted)] : [])])].map((name) => {
    const spelled = escaped(name).replaceAll('-', '[-_.]');
    const pins = locks.matchAll(
      new RegExp(`(?<![\\w-])${spelled}(?:[-@/ =v]{1,3}|["\\s]+version = ")(\\d+\\.\\d[\\w.]*)`, 'g'),
    );
    const versions = [...pins].map(([, version = '']) => version.replace(/(\.[a-z]+)+$/, ''));
    // A lock file lists the package itself too, at a version that may be published only later.
    const isOwn = (version: string): boolean => named.some((own) => own.name === name && own.version === version);
    return { name, pinned: [...new Set(versions)].filter((version) => !isOwn(version)) };
  });
}

/** The package that a registry's path would give a version of, unless that version is pinned. */
export function ownPackageAt(path: string, packages: OwnPackage[]): string | null {
  const asked = plain(path).replace(/\/+/g, '/');
  const isAsked = ({ name }: OwnPackage): boolean =>
    new RegExp(`(?<!/@[^/]+|/-)/${escaped(name)}($|[/@]|-git($|/)|-\\d)`).test(asked);
  const isPinned = ({ pinned }: OwnPackage): boolean =>
    pinned.some((version) => new RegExp(`[/@v-](?<!\\d-)${escaped(plain(version))}(?!-?\\d)`).test(asked));
  return packages.find((own) => isAsked(own) && !isPinned(own))?.name ?? null;
}
