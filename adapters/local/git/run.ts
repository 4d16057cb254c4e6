import { devNull } from 'node:os';
import { resolve } from 'node:path';
import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Remote } from '../../../domain/ports/code-host.ts';
import { certificateFile, curlProxyVariables, NAME_THE_AUTHORITY } from '../../http/network.ts';
import { type Execute, execute, type Output } from './execute.ts';

const NETWORK_TIMEOUT = 30 * 60_000;

/** Nothing in a repository may run code, change bytes or tidy up behind us. */
const SETTINGS = {
  'core.hooksPath': devNull,
  'core.fsmonitor': 'false',
  'core.autocrlf': 'false',
  'core.quotePath': 'false',
  'commit.gpgSign': 'false',
  'push.gpgSign': 'false',
  'push.followTags': 'false',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'submodule.recurse': 'false',
  'fetch.recurseSubmodules': 'false',
  'protocol.ext.allow': 'never',
  // One for each core.
  'checkout.workers': '0',
  'http.lowSpeedLimit': '1',
  'http.lowSpeedTime': '120',
};

/** The mode of a submodule's entry in a tree. */
export const GITLINK = '160000';

/** A fetch that changes nothing but what it is asked to. */
export const FETCH = ['fetch', '--quiet', '--no-tags', '--no-write-fetch-head'];

export interface Call {
  cwd: string;
  env?: Record<string, string>;
  /** Git's configuration, for this call alone. */
  settings?: Record<string, string>;
  input?: string;
  /** Exit codes besides 0 that are an answer and not a fault. */
  accept?: number[];
  /** Stop reading after this many bytes. */
  limit?: number;
  /** The call talks to this remote, so it gets the user's own git and SSH settings. */
  remote?: Remote;
}

export type Git = (args: string[], call: Call) => Promise<Output>;

const UNTRUSTED = /SSL certificate|certificate verification failed|x509: /i;
/** The remotes whose certificate git's own settings have refused. */
const untrusted = new Set<string>();

/** Git reads neither of Node's variables for certificates. Its own settings go first, since they may trust more. */
function trustFor(remote: Remote | undefined, environment: Surroundings['env']): Record<string, string> | undefined {
  const file = remote && untrusted.has(remote.url) && certificateFile(environment);
  return file ? { GIT_SSL_CAINFO: file, GIT_PROXY_SSL_CAINFO: file } : undefined;
}

export function gitIn(environment: Surroundings['env'], run: Execute = execute): Git {
  const usersOwn = Object.fromEntries(
    Object.entries({ ...environment, ...curlProxyVariables(environment) }).filter(
      ([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_|ALTERNATE_|NAMESPACE|CONFIG_(COUNT|KEY|VALUE))/.test(name),
    ),
  );
  const bare = { PATH: environment.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' };

  return async (args, { cwd, env, settings, input, accept = [], limit = Number.POSITIVE_INFINITY, remote }) => {
    const options = {
      cwd: resolve(cwd),
      env: { ...(remote ? usersOwn : bare), ...settingsFor(remote, settings), ...env },
      // With no terminal of its own, SSH fails where it would have asked.
      detached: Boolean(remote),
      timeout: remote && NETWORK_TIMEOUT,
    };
    const runTrusting = (trust?: object): Promise<Output> =>
      run({ args, options: { ...options, env: { ...options.env, ...trust } }, input, limit });
    const known = trustFor(remote, environment);
    let output = await runTrusting(known);
    if (remote && !known && output.code !== 0 && UNTRUSTED.test(output.stderr)) {
      untrusted.add(remote.url);
      const trust = trustFor(remote, environment);
      if (trust) output = await runTrusting(trust);
    }
    if (output.whole && output.code !== 0 && !accept.includes(output.code)) throw failure(args, output.stderr, remote);
    return output;
  };
}

function settingsFor(remote?: Remote, more?: Record<string, string>): Record<string, string> {
  const header = remote?.authorization && {
    [`http.${remote.url}.extraHeader`]: `Authorization: ${remote.authorization}`,
  };
  const settings = Object.entries({ ...SETTINGS, ...header, ...more });
  return Object.fromEntries([
    ['GIT_TERMINAL_PROMPT', '0'],
    ['GIT_LITERAL_PATHSPECS', '1'],
    ['GIT_NO_REPLACE_OBJECTS', '1'],
    ['LC_ALL', 'C'],
    ['GIT_CONFIG_COUNT', String(settings.length)],
    ...settings.flatMap(([key, value], n) => [
      [`GIT_CONFIG_KEY_${n}`, key],
      [`GIT_CONFIG_VALUE_${n}`, value],
    ]),
  ]);
}

export const withoutPassword = (text: string): string => text.replace(/(\w+:\/\/)[^/@\s]*@/g, '$1');

/** A user's name is part of an SSH address. In any other it may be a token. */
export const publicAddress = (url: string): string =>
  url.startsWith('ssh://') ? url.replace(/^(ssh:\/\/[^/:@]*):[^/@]*@/, '$1@') : withoutPassword(url);

const NO_LFS = /git-lfs: (command )?not found|'lfs' is not a git command/;
const INSTALL_LFS =
  'The repository uses Git LFS, which this host does not have. Run `apt-get install git-lfs` or `brew install git-lfs`.';

export function failure(args: string[], stderr: string, remote?: Remote): Error {
  const said = withoutPassword(stderr.trim()) || 'it was stopped';
  if (NO_LFS.test(said)) return new PermanentError(INSTALL_LFS);
  if (!remote) return new Error(`git ${args[0]} failed: ${said}`);
  const message = `Could not ${args[0] === 'push' ? 'push to' : 'read'} the repository ${withoutPassword(remote.url)}: ${said}`;
  if (said.includes('Host key verification failed'))
    return new PermanentError(`${message}\nConnect to it once with \`ssh\` as this user, and check its key.`);
  if (UNTRUSTED.test(said)) return new Error(`${message}\n${NAME_THE_AUTHORITY}`);
  const lasting =
    /does not appear to be a git repository|not found|Authentication failed|Permission denied \(|could not read Username/i;
  return lasting.test(said)
    ? new PermanentError(`${message}\nCheck the project's \`repo\` and your access to it with \`jidoka doctor\`.`)
    : new Error(message);
}

/** The fields of output that git wrote with `-z`. */
export const fields = (stdout: string): string[] => stdout.split('\0').slice(0, -1);

/** Input for git to read with `-z`. */
export const terminated = (entries: string[]): string => entries.map((entry) => `${entry}\0`).join('');

/** Runs git in one repository: a host's mirror, or a person's clone. */
export type Run = (args: string[], call?: Partial<Call>) => Promise<Output>;

export const linesOf = ({ stdout }: Output): string[] => stdout.split('\n').filter(Boolean);

/** Null when the name is of no commit here. */
export async function commitNamed(run: Run, name: string): Promise<string | null> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`];
  return linesOf(await run(args, { accept: [1, 128] }))[0] ?? null;
}
