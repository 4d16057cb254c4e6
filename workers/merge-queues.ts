// One branch has one merge queue, however its repository and its name are spelled.
import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { unescape as unescapeUrl } from 'node:querystring';
import type { ProjectOptions } from '../config/project.ts';
import { hashOf } from '../domain/hash.ts';

type Branch = Pick<ProjectOptions, 'repo' | 'base'>;

const URL_FORM = /^([a-z][a-z+]*):\/\/(?:[^/]*@)?(\[.*?\]|[^/:]*)(?::(\d*))?(.*)$/i;
const SCP_FORM = /^(?:[^/:]*@)?(\[.*?\]|[^/:]+):(.*)$/;
const USUAL_PORTS: Record<string, string> = { http: '80', https: '443', git: '9418' };
/** Their paths ignore case too, and each has a second name for SSH on port 443. */
const KNOWN_HOSTS = /^(?:www\.|ssh\.|altssh\.)?(github\.com|gitlab\.com|bitbucket\.org)$/;

const bare = (path: string): string => path.replace(/\/+/g, '/').replace(/\/?(\.git)?\/?$/, '');

function folderName(path: string): string {
  const found = [path, `${bare(path)}.git`].find((each) => existsSync(each));
  // `shop` and `shop.git` side by side are two repositories, while `shop/.git` is `shop`.
  return found ? realpathSync.native(found).replace(/\/\.git$/, '') : bare(path);
}

function repositoryName(repo: string): string {
  if (isAbsolute(repo)) return folderName(repo);
  const [, scheme = 'ssh', name, port, rest] = URL_FORM.exec(repo) ?? [];
  const [, host = '', path = repo] = rest === undefined ? (SCP_FORM.exec(repo) ?? []) : [repo, name, unescapeUrl(rest)];
  if (scheme.toLowerCase() === 'file') return folderName(path);
  const known = KNOWN_HOSTS.exec(host.toLowerCase())?.[1];
  if (known) return known + bare(`/${path}`).toLowerCase();
  const unusual = port && port !== (USUAL_PORTS[scheme.toLowerCase()] ?? '22');
  return `${host.toLowerCase()}${unusual ? `:${port}` : ''}${bare(`/${path}`)}`;
}

export const queueName = ({ repo, base }: Branch): string => hashOf([repositoryName(repo), base ?? null], 12);

/** The repository is asked for its default branch only where another project names a branch of it. */
export async function sharedQueueName(
  own: Branch,
  all: Branch[],
  defaultBranch: () => Promise<string>,
): Promise<string> {
  const named = all.find(({ repo, base }) => base && repositoryName(repo) === repositoryName(own.repo));
  if (own.base || !named) return queueName(own);
  // Two branches in one queue only wait for each other, so that is the safe guess.
  return queueName({ ...own, base: await defaultBranch().catch(() => named.base) });
}
