import { UsageError } from '../../../domain/faults.ts';
import { cloneUrl } from '../forge/repository-name.ts';
import type { GitlabOptions } from './options.ts';

export interface ProjectPlace {
  /** The server's web address, with no slash at its end. */
  server: string;
  /** The project's path, with its groups. */
  project: string;
}

/** Groups nest, so only `url` can tell that a server lives in a folder. `repo` may hold a password, and is not quoted. */
export function locateProject(options: Pick<GitlabOptions, 'url' | 'repository'>, repo: string): ProjectPlace {
  const cloned = cloneUrl(repo);
  const overHttp = cloned?.protocol.startsWith('http');
  const usual = cloned ? (overHttp ? cloned.origin : `https://${cloned.hostname}`) : 'https://gitlab.com';
  const { origin, pathname } = new URL(options.url ?? usual);
  const folder = pathname.replace(/\/+$/, '');
  const path = cloned?.pathname.replace(/(\.git)?\/*$/, '') ?? '';
  const project = options.repository ?? path.slice(overHttp && path.startsWith(`${folder}/`) ? folder.length + 1 : 1);
  if (/^[\w.-]+(\/[\w.-]+)+$/.test(project)) return { server: origin + folder, project };
  throw new UsageError(
    "The project's `repo` is no clone URL, so set `repository` beside kind 'gitlab', such as 'acme/web/shop'.",
  );
}
