import { UsageError } from '../../domain/faults.ts';
import type { AccessOptions } from './options.ts';

/** Where a repository is. */
export interface RepositoryName {
  /** The server's web address, with no slash at its end. */
  server: string;
  owner: string;
  name: string;
}

/** A clone address as a URL, also from the form `git@host:path`. Null for a local path. */
export function cloneUrl(repo: string): URL | null {
  const scp = /^(?:[^@/]+@)?([^:/\\]{2,}):(?!\/\/)\/?(.+)$/.exec(repo);
  const address = scp ? `ssh://${scp[1]}/${scp[2]}` : repo;
  const url = URL.canParse(address) ? new URL(address) : null;
  return url?.hostname ? url : null;
}

function parseCloneUrl(repo: string): RepositoryName | null {
  const url = cloneUrl(repo);
  if (!url) return null;
  const [, folder, owner, name] = /^(.*)\/([\w.-]+)\/([\w.-]+?)(?:\.git)?\/*$/.exec(url.pathname) ?? [];
  if (!owner || !name) return null;
  const server = /^https?:$/.test(url.protocol) ? url.origin + folder : `https://${url.hostname.toLowerCase()}`;
  return { server, owner, name };
}

/** The options win over the project's `repo`. Neither is quoted in an error, since a URL may hold a password. */
export function locate(
  options: Pick<AccessOptions, 'repository' | 'url'> & { kind: string },
  repo: string | undefined,
  defaultServer?: string,
): RepositoryName {
  const cloned = parseCloneUrl(repo?.trim() ?? '');
  const [owner, name] = options.repository?.split('/') ?? [cloned?.owner, cloned?.name];
  const server = options.url ?? cloned?.server ?? defaultServer;
  const missing = (key: string, example: string) =>
    new UsageError(
      `The project's \`repo\` is not a clone URL, so set \`${key}\` beside kind '${options.kind}', such as '${example}'.`,
    );
  if (!owner || !name) throw missing('repository', 'acme/shop');
  if (!server) throw missing('url', 'https://git.example.com');
  const { origin, pathname } = new URL(server);
  return { server: origin + pathname.replace(/\/+$/, ''), owner, name };
}

export function fullName({ owner, name }: RepositoryName): string {
  return `${owner}/${name}`;
}

export function webUrl(repo: RepositoryName): string {
  return `${repo.server}/${fullName(repo)}`;
}

/** Forges ignore letter case in the names of accounts, repositories and labels. */
export function sameName(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}
