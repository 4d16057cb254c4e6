// What a sandboxed program sees of the disk: the system, its toolchains, its checkout and what the project allows.

import { realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir, tmpdir, userInfo } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import { PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Confinement } from '../../../domain/ports/sandbox.ts';
import { attempt } from '../../attempts.ts';
import { namesIn } from '../disk/files.ts';
import type { MachineSettings } from '../packages/machine.ts';
import { isWithin, linksTo, real } from './paths.ts';
import { systemFolders, systemSecrets } from './system.ts';
import { namedBy, programsOn, toolchainsIn, withSiblings } from './toolchains.ts';

/** All are whole paths. */
export interface PathRules {
  hide: string[];
  /** The objects that checkouts borrow. Asked for each program, since a submodule brings a new mirror. */
  borrowed(): string[];
  read: string[];
  write: string[];
  unixSockets: boolean;
}

export interface View {
  /** Nothing else can be read. A path that passes through a link is listed both as it is spelled and where it leads. */
  allowRead: string[];
  /** Hidden although a folder above may be read. What `allowRead` names below one is open again. */
  denyRead: string[];
  allowWrite: string[];
  /** Folders that programs expect to find. On Linux each is empty, and forgets what is written to it. */
  scratch: string[];
}

const MOUNTED_SECRETS = ['/run/secrets', '/var/run/secrets', '/run/credentials', '/run/user'];
/** Where Docker and databases have their sockets. */
const SOCKET_FOLDERS = ['/run', '/var/run'];
/** Variables whose value is where a credential lies. */
const POINTS_AT_SECRETS =
  /TOKEN|SECRET|CREDENTIAL|(^|_)KEY(_|$)|^(CLAUDE_CONFIG_DIR|CODEX_HOME|KUBECONFIG|XDG_CONFIG_HOME|TEMPORAL_CONFIG_FILE)$/;
/** Nothing could run with one of these hidden. */
const ESSENTIAL = /^\/(etc|dev|usr|usr\/local|(usr\/)?s?bin)?$/;
/** The runtime would read a path with one of these as a pattern. */
const WILDCARD = /[*?[\]]/;
/** It holds the program that filters system calls, which starts inside the sandbox. */
const RUNTIME = dirname(dirname(createRequire(import.meta.url).resolve('@anthropic-ai/sandbox-runtime')));

export const homeOf = ({ env }: Surroundings): string => env.HOME ?? homedir();

/** Where HOME points elsewhere, the account's own home still holds its credentials. A container's user may have none. */
function homesOf(surroundings: Surroundings): string[] {
  return [homeOf(surroundings), homedir(), ...(attempt(() => [userInfo().homedir]) ?? [])];
}

/** None of these is opened whole because a program lies in it. */
export function closedPaths({ hide }: PathRules, surroundings: Surroundings): string[] {
  return real([
    ...homesOf(surroundings),
    tmpdir(),
    '/tmp',
    ...MOUNTED_SECRETS,
    ...credentialsOf(surroundings),
    ...hide,
  ]);
}

/** A program could make a path that it may write a link to a hidden one. */
export function beyondReach(changeable: string[]): (path: string) => boolean {
  return (path) =>
    ![path, ...real([path]), ...linksTo(path).map((link) => link.path)].some((at) => isWithin(at, changeable));
}

export function viewOf(
  paths: PathRules,
  surroundings: Surroundings,
  { cwd, writes, env, read = [] }: Confinement,
  settings: MachineSettings[],
): View {
  const homes = homesOf(surroundings);
  const scratch = [...homes, tmpdir(), '/tmp'];
  const closed = closedPaths(paths, surroundings);
  const writable = [...(writes ? [cwd] : []), ...(env.TMPDIR ? [env.TMPDIR] : []), ...paths.write];
  const allowWrite = real(writable);

  const trusted = beyondReach([...real([cwd]), ...allowWrite]);
  const tools = [
    ...programsOn(env.PATH, homes, trusted),
    ...homes.flatMap((home) => toolchainsIn(home).map((name) => join(home, name))),
    ...namedBy(env, settings),
    ...read.flatMap((path) => withSiblings(path, homes)),
    RUNTIME,
  ];
  // A PATH that names the home itself must not open it. What is hidden deeper in an opened folder stays hidden.
  const needed = [...new Set(tools)].filter((path) => real([path]).some((to) => to !== '/' && !closed.includes(to)));
  const opened = [
    ...systemFolders(),
    ...(paths.unixSockets ? SOCKET_FOLDERS : []),
    ...[...needed, ...paths.borrowed(), ...paths.read].filter(trusted),
    ...[cwd, ...writable],
  ];

  // To allow a folder in /etc is to allow its private files. To allow all of /etc is not.
  const asked = real([...paths.read, ...paths.write]).filter((path) => !ESSENTIAL.test(path));
  const secrets = systemSecrets().filter((path) => !isWithin(path, asked) && !WILDCARD.test(path));
  const hidden = [...closed, ...real([surroundings.dir, join(surroundings.dir, '.env')]), ...secrets];
  const view = {
    allowRead: [...new Set([...opened, ...real(opened)])],
    denyRead: hidden.filter((path) => !ESSENTIAL.test(path)),
    allowWrite,
    scratch: scratch.filter((path) => real([path]).some((to) => !ESSENTIAL.test(to))),
  };
  const odd = [...view.denyRead, ...view.allowWrite, cwd].find((path) => WILDCARD.test(path));
  if (odd) throw new PermanentError(`The sandbox cannot name ${odd}, since it holds one of * ? [ ]. Rename it.`);
  return view;
}

function credentialsOf(surroundings: Surroundings): string[] {
  const pointedAt = Object.entries(surroundings.env).flatMap(([name, value = '']) =>
    POINTS_AT_SECRETS.test(name) && isAbsolute(value) ? value : [],
  );
  return [...pointedAt, ...loginsOf(surroundings)];
}

/** Credentials that lie among the toolchains, or wherever a variable has moved a tool's folder. */
function loginsOf(surroundings: Surroundings): string[] {
  const { CARGO_HOME, NETRC, NVM_DIR = join(homeOf(surroundings), '.nvm'), PATH = '' } = surroundings.env;
  const nodes = join(NVM_DIR, 'versions/node');
  // The one in use is shown without its credentials.
  const unused = namesIn(nodes).filter((version) => !PATH.includes(join(nodes, version, 'bin')));
  return [
    ...(CARGO_HOME ? ['credentials', 'credentials.toml'].map((name) => join(CARGO_HOME, name)) : []),
    ...(NETRC ? [NETRC] : []),
    ...unused.map((version) => join(nodes, version, 'etc/npmrc')),
  ];
}

/** The settings that a program could read where they lie, with the text that it gets to see there. */
export function masksFor(
  settings: MachineSettings[],
  { read }: PathRules,
  surroundings: Surroundings,
): { file: string; text: string }[] {
  return settings.flatMap(({ file, text, confidential, inHome }) => {
    if (!file || !confidential || read.some((path) => `${file}/`.startsWith(`${path}/`))) return [];
    return inHome && realpathSync(file).startsWith(`${real([homeOf(surroundings)])}/`) ? [] : { file, text };
  });
}
