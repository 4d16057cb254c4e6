import { isAbsolute, resolve } from 'node:path';
import { PermanentError } from '../../../domain/faults.ts';
import type { Remote } from '../../../domain/ports/code-host.ts';
import { cloneUrl } from '../../code-hosts/repository-name.ts';
import { hasBranches } from './remote.ts';
import { fields, GITLINK } from './run.ts';
import type { Store } from './store.ts';

export interface Submodule {
  path: string;
  commit: string;
  url: string;
}

const READ = ['--no-includes', '--null', '--get-regexp', '^submodule\\..*\\.(path|url|update)$'];

/** What the `.gitmodules` of a commit or on the disk declares. */
export async function declaredIn(
  store: Store,
  source: ['--blob' | '--file', string],
): Promise<{ path: string; url: string; optional: boolean }[]> {
  const ask = source[0] === '--blob' ? 'recall' : 'run';
  const { stdout } = await store[ask](['config', ...source, ...READ], { accept: [1, 128] });
  const settings = new Map(fields(stdout).map((entry) => entry.split('\n') as [string, string]));
  return [...settings].flatMap(([key, path]) => {
    const beside = (name: string): string | undefined => settings.get(key.replace(/path$/, name));
    const url = key.endsWith('.path') && beside('url');
    return url ? [{ path, url, optional: beside('update') === 'none' }] : [];
  });
}

/** The submodules of `commit` that `base` declares, so that a change cannot point the host at a new address. */
export async function submodulesOf(store: Store, commit: string, base: string): Promise<Submodule[]> {
  const found: Submodule[] = [];
  const modules = await store.fileAt(base, '.gitmodules');
  for (const { path, url, optional } of modules ? await declaredIn(store, ['--blob', modules.id]) : []) {
    const pinned = await store.fileAt(commit, path);
    // A recursive clone leaves an optional one empty too.
    if (pinned?.mode === GITLINK && !optional) found.push({ path, url, commit: pinned.id });
  }
  return found;
}

/** Fetches a submodule's commit, and its tags along with that. */
export async function ensurePinned(store: Store, commit: string): Promise<true> {
  if (await store.ensure(commit, 'refs/heads/*').catch(() => store.ensure(commit, commit))) await store.ensureTags();
  return true;
}

/** The parent's credential goes only to the parent's own server, and a remote repository cannot name a local one. */
export function remoteOf(url: string, parent: Remote, namedIn = '.gitmodules'): Remote {
  const relative = /^\.\.?\//.test(url);
  if (isAbsolute(parent.url) && (relative || isAbsolute(url))) return { url: resolve(parent.url, url) };
  const whole = relative ? besides(parent.url, url) : url;
  if (
    !/^((https?|ssh|git):\/\/|[\w.-]+@[\w.-]+:)/.test(whole) &&
    !(whole.startsWith('file:') && (parent.url.startsWith('file:') || isAbsolute(parent.url)))
  ) {
    throw new PermanentError(
      `${namedIn} names ${url}, which is not an address that a host can fetch. Use an https or ssh URL there.`,
    );
  }
  const server = (address: string): string | null => (/^https?:/.test(address) ? new URL(address).origin : null);
  return { url: whole, authorization: server(whole) === server(parent.url) ? parent.authorization : undefined };
}

/** A host often has a token for the parent's server and no SSH key. So an SSH address there is first tried over HTTP. */
export async function reachableRemoteOf(url: string, parentStore: Store): Promise<Remote> {
  const parent = await parentStore.remote();
  const written = remoteOf(url, parent);
  const [address, server] = [cloneUrl(written.url), cloneUrl(parent.url)];
  if (address?.protocol !== 'ssh:' || !server?.protocol.startsWith('http')) return written;
  if (address.hostname.toLowerCase() !== server.hostname) return written;
  const overHttp = remoteOf(server.origin + address.pathname, parent);
  const answer = parentStore.once(`reaches ${overHttp.url}`, () => hasBranches(parentStore.git, overHttp));
  return answer.then(
    () => overHttp,
    () => written,
  );
}

function besides(parent: string, relative: string): string {
  if (parent.includes('://')) return new URL(relative, `${parent.replace(/\/$/, '')}/`).href;
  const [, server, path = ''] = /^([^:]+:)(.*)$/.exec(parent) ?? [];
  return `${server}${resolve('/', path, relative).slice(path.startsWith('/') ? 0 : 1)}`;
}
