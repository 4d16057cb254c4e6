// Where a path leads, and through which links.
import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { attempt } from '../../attempts.ts';

export interface Link {
  path: string;
  target: string;
}

/** The kernel gives up after as many. */
const MOST_LINKS = 40;

/** Where those of `paths` that exist really are. */
export const real = (paths: string[]): string[] => [
  ...new Set(paths.filter(existsSync).map((path) => realpathSync.native(path))),
];

/** Whether `path` is one of `folders`, or lies below one. */
export const isWithin = (path: string, folders: string[]): boolean =>
  folders.some((folder) => folder === '/' || path === folder || path.startsWith(`${folder}/`));

/** The links that are followed on the way to `path`, each where it really is. */
export function linksTo(path: string): Link[] {
  const links: Link[] = [];
  const names = path.split('/');
  let at = '/';
  for (let name = names.shift(); name !== undefined && links.length < MOST_LINKS; name = names.shift()) {
    at = join(at, name);
    const target = attempt(() => (lstatSync(at).isSymbolicLink() ? readlinkSync(at) : undefined));
    if (target === undefined) continue;
    links.push({ path: at, target });
    names.unshift(...target.split('/'));
    at = isAbsolute(target) ? '/' : dirname(at);
  }
  return links;
}
