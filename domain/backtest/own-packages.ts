// What a repository publishes. A later version of that holds the answer to a past card, so a trial may not download it.
import { basename, dirname } from 'pathe';
import { isLockFile } from '../evidence/dependencies.ts';
import { dataIn, valueAt } from '../gate/part.ts';
import type { Tree } from '../gate/tree.ts';
import type { Family } from '../ports/host.ts';

export interface OwnPackage {
  /** As it stands in a registry's addresses. */
  name: string;
  /** Null where any registry may have it, as the repository itself. */
  family: Family | null;
  /** The versions of it that the lock files need, as when a test runner depends on it. */
  pinned: string[];
}

/** `folder` is the name of the one that holds the manifest. */
type Reader = (text: string, folder: string) => { name?: unknown; version?: unknown };

const MOST_FILES = 300;
const LONGEST_ENTRY = 2000;
/** Only what had been published can have one in a lock file. */
const DOWNLOADS_HASH = /(sha(1|256|512)[-:]|checksum(:| =) "?)[\w+/]{20}/;
const SAMPLE = /(^|\/)(node_modules|vendor|third_party|testdata|(__)?fixtures(__)?|examples?|tests?)\//;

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

/** A manifest that is a program may compute the name, which is then most often its folder's. */
const orFolder =
  (name: RegExp): Reader =>
  (text, folder) => ({ name: name.exec(text)?.[1] ?? folder });

const published: Reader = (text) => (dataIn('json', text)?.private ? {} : Object(dataIn('json', text)));

const READERS: [RegExp, Family | null, Reader][] = [
  [/^package\.json$/, 'npm', published],
  [/^composer\.json$/, null, published],
  [/^pyproject\.toml$/, 'python', pyproject],
  [/^setup\.py$/, 'python', orFolder(/(?:\bname|^(?:\w+_)?NAME)\s*=\s*["']([\w.-]+)["']/m)],
  [/^setup\.cfg$/, 'python', matching(/^name\s*=\s*([\w.-]+)/m)],
  [/^Cargo\.toml$/, 'cargo', (text) => Object(valueAt(dataIn('toml', text), 'package'))],
  [/^go\.mod$/, 'go', matching(/^module\s+"?([^\s"]+?)(?:\/v\d+)?"?\s*$/m)],
  [/^pom\.xml$/, 'java', pom],
  [/^settings\.gradle(\.kts)?$/, 'java', orFolder(/rootProject\.name\s*=\s*["']([^"']+)/)],
  [/\.gemspec$/, 'ruby', orFolder(/\.name\s*=\s*["']([^"']+)/)],
];

/** The paths that only one family's registries have. Each gives the part that can name a package. */
const PATHS: [Family, RegExp][] = [
  ['go', /^.*\/@(v\/.+|latest)$/],
  ['java', /^.*\/(\d[^/]*\/[^/]+\.(jar|pom|module|aar)|maven-metadata\.xml)(\.(sha\d+|md5|asc))?$/],
  ['python', /\/simple\/[^/]+\/?$|\/[^/]+\.whl(\.metadata)?$/],
  ['cargo', /\/[^/]+\/\d[^/]*\/download$|\/[^/]+\.crate$/],
  ['npm', /(\/@[^/]+)?\/[^/]+\/-\/.+\.tgz$|(?<=\/api\/npm\/[^/]+)\/.+/],
];

const VERSION_LISTS: Partial<Record<Family, RegExp>> = {
  python: /\/simple\/[^/]+\/?$/,
  cargo: /\/(..)\/(..)\/\1\2[^/]*$|\/3\/(.)\/\3..$/,
};

const readerOf = (path: string): (typeof READERS)[number] | undefined =>
  READERS.find(([file]) => file.test(basename(path)));
const filesOf = ({ paths }: Tree, wanted: (path: string) => unknown): string[] =>
  paths.filter((path) => wanted(path) && !SAMPLE.test(path)).slice(0, MOST_FILES);

/** Registries differ in case and in punctuation. Go writes a capital with a `!`. */
const plain = (text: string): string => text.toLowerCase().replaceAll('!', '').replace(/[_.]/g, '-');
const escaped = (text: string): string => text.replace(/[^\w/-]/g, '\\$&');

type Named = Omit<OwnPackage, 'pinned'> & { version?: unknown };

async function namedAt(tree: Tree, repo: string): Promise<Named[]> {
  const found: Named[] = [];
  for (const path of filesOf(tree, readerOf)) {
    const [, family = null, read] = readerOf(path) ?? [];
    const folder = path.includes('/') ? basename(dirname(path)) : basename(repo.replace(/\/?\.git\/?$/, ''));
    const { name, version } = read?.(await tree.read(path), folder) ?? {};
    if (typeof name === 'string' && name) found.push({ name: plain(name), family, version });
  }
  return found;
}

/** Under the names that it had then and has now, with the repository itself. */
export async function ownPackages(then: Tree, now: Tree, repo: string): Promise<OwnPackage[]> {
  const named = await namedAt(then, repo);
  const hosted = /^(?!file:)[^/]+:.*?([^/:]+\/[^/]+?)(\.git)?\/?$/.exec(repo)?.[1];
  const all = [...named, ...(await namedAt(now, repo)), ...(hosted ? [{ name: plain(hosted), family: null }] : [])];
  let locks = '';
  for (const path of filesOf(then, isLockFile)) locks += `${(await then.read(path)).toLowerCase()}\n`;

  return [...new Map(all.map((own) => [`${own.family} ${own.name}`, own])).values()].map(({ name, family }) => {
    const spelled = escaped(name).replaceAll('-', '[-_.]');
    const pins = locks.matchAll(
      new RegExp(`(?<![\\w-])${spelled}(?:[-@/ =v]{1,3}|["\\s]+version = ")(\\d+\\.\\d[\\w.]*)`, 'g'),
    );
    const pinned = [...pins].flatMap(({ 1: written = '', index }) => {
      const version = written.replace(/(\.[a-z]+)+$/, '');
      // A lock file lists the package itself too, at a version that may be published only later.
      const isOwn = named.some((own) => own.name === name && own.version === version);
      const [entry = ''] = locks.slice(index, index + LONGEST_ENTRY).split(/\n\s*\n/);
      return isOwn && !DOWNLOADS_HASH.test(entry) ? [] : version;
    });
    return { name, family, pinned: [...new Set(pinned)] };
  });
}

/** The package that a registry's path would give a version of, unless that version is pinned. */
export function ownPackageAt(path: string, packages: OwnPackage[]): string | null {
  const whole = path.replace(/\/+/g, '/');
  const asked = plain(whole);
  const [family, naming] = PATHS.find(([, shape]) => shape.test(whole)) ?? [];
  function isAsked(own: OwnPackage): boolean {
    if (family && own.family && own.family !== family) return false;
    const part = (own.family && naming?.exec(whole)?.[0]) || whole;
    return new RegExp(`(?<!/@[^/]+|/-)/${escaped(own.name)}($|[/@]|-git($|/)|-\\d)`).test(plain(part));
  }
  // pip and Cargo read the list of versions before they download one. It holds no code.
  const isListOfPinned = (own: OwnPackage): boolean =>
    own.pinned.length > 0 && Boolean(own.family && VERSION_LISTS[own.family]?.test(asked));
  const isPinned = ({ pinned }: OwnPackage): boolean =>
    pinned.some((version) => new RegExp(`[/@v-](?<!\\d-)${escaped(plain(version))}(?!-?\\d)`).test(asked));
  return packages.find((own) => isAsked(own) && !isPinned(own) && !isListOfPinned(own))?.name ?? null;
}
