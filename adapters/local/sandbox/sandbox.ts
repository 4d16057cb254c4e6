import { randomBytes } from 'node:crypto';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import which from 'which';
import type { OwnPackage } from '../../../domain/backtest/own-packages.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Cell, Confinement, Sandbox } from '../../../domain/ports/sandbox.ts';
import { type Child, startChild } from '../child-process.ts';
import { certificateSources, machineSettings } from '../packages/machine.ts';
import type { RegistryGate } from '../packages/packages.ts';
import type { Needs } from '../packages/repository.ts';
import { loopbackPorts, routesTo } from '../packages/routes.ts';
import { networkLauncher } from './direct.ts';
import {
  type Entry,
  entryScript,
  PROXY_PORTS,
  PROXY_VARIABLE,
  type ProxiedEntry,
  releaseEntryScript,
} from './entry.ts';
import type { Allowances, ReleaseAllowances } from './options.ts';
import type { SandboxFunctions } from './process-main.ts';
import type { UnixSockets } from './sockets.ts';
import { findPrograms, socketRules, tryOut } from './support.ts';
import { TRUST_VARIABLES } from './variables.ts';
import { homeOf, masksFor, type PathRules, viewOf } from './view.ts';

export interface SandboxRules extends PathRules, Pick<Allowances, 'hosts' | 'ports'> {
  /** What release commands get on top. */
  release: ReleaseAllowances;
  /** The project's own variables, which count as this machine's settings. */
  env: Record<string, string>;
  /** What no registry may give. */
  withheld?: OwnPackage[];
}

/** A proxy for a program that gets its walls elsewhere. `dir` holds its sockets and its list of hosts. */
export interface WayOut extends Pick<Cell, 'close'> {
  dir: string;
  entry: ProxiedEntry;
}

export interface OpenSandbox extends Sandbox, RegistryGate {
  rules: SandboxRules;
  openWayOut(confinement: Confinement): Promise<WayOut>;
  /** False where this machine cannot tell a program's own Unix sockets from the host's, so that it gets none. */
  ownSockets: boolean;
  /** For release commands. They have the machine's network, and what they start outlives them. */
  forReleases: Sandbox;
  /** Frees all that it holds, once the programs in it have ended. Without it, it lasts as long as this process. */
  close(): Promise<void>;
}

const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin';
const INSIDE = 'eval "unset -f listen; unset JIDOKA_ENTRY JIDOKA_PROGRAM; $JIDOKA_ENTRY\nexec $JIDOKA_PROGRAM"';
/** It is often a link into /run. */
const NAME_SERVERS = '/etc/resolv.conf';

type Preparation<T> = (child: Child<SandboxFunctions>, cell: string) => Promise<T>;

/** Anthropic's sandbox runtime. It is tried once first, so this rejects with the reason where it does not work. */
export async function openSandbox(rules: SandboxRules, surroundings: Surroundings): Promise<OpenSandbox> {
  const programs = await findPrograms(surroundings);
  const setpriv = await which('setpriv', { path: surroundings.env.PATH, nothrow: true });
  const network = programs.bwrap && setpriv ? await networkLauncher(programs.bwrap, setpriv) : null;
  const machine = { ...surroundings.env, ...rules.env };
  let needs: Needs = { named: [], variables: [] };
  let running: Child<SandboxFunctions> | undefined;
  let closed = false;
  const open = new Set<string>();

  /** Has the sandbox process prepare a cell. One that fails is ended, so that the next request gets a new one. */
  async function openOnce<T>(prepare: Preparation<T>): Promise<T & Pick<Cell, 'close'>> {
    const proxies = Object.entries(machine).filter(([name]) => PROXY_VARIABLE.test(name));
    const env = { ...Object.fromEntries(proxies), PATH: `${SYSTEM_PATH}:${surroundings.env.PATH}` };
    const child = running?.alive() ? running : startSandboxProcess(env);
    const cell = randomBytes(6).toString('hex');
    running = child;
    open.add(cell);
    const prepared = await prepare(child, cell).catch(async (error) => {
      open.delete(cell);
      await child.close();
      throw error;
    });
    return {
      ...prepared,
      async close() {
        const refusals = await child.call.close(cell).catch(() => []);
        open.delete(cell);
        // A step that began before the sandbox was closed may still run commands in it.
        if (closed) await close();
        return refusals;
      },
    };
  }

  /** A sandbox process may just have been killed, or have had its files swept from the temporary folder. */
  const openSurely = <T>(prepare: Preparation<T>) => openOnce(prepare).catch(() => openOnce(prepare));

  /** `prepare` gives the command that enters the cell, and the lines that run first inside it. */
  async function openCell(prepare: Preparation<{ wrapped: string; entry: string }>): Promise<Cell> {
    const { wrapped, entry, close } = await openSurely(prepare);
    const outside = `printf -v JIDOKA_PROGRAM '%q ' "$@"; export JIDOKA_PROGRAM; exec ${wrapped}`;
    const launcher = [programs.bash, '--norc', '-c', outside, 'sandbox'];
    return { launcher, env: { PATH: SYSTEM_PATH, JIDOKA_ENTRY: entry }, close };
  }

  function entryFor({ env }: Confinement, { read, write }: PathRules): Entry {
    const settings = machineSettings(machine, homeOf(surroundings));
    return {
      read,
      write,
      env,
      settings,
      expected: [...needs.variables, ...settings.flatMap(({ variables }) => variables)],
    };
  }

  function filesFor(confinement: Confinement, paths: PathRules, { settings }: Entry) {
    const own = [programs.bash, programs.socat, programs.perl].flatMap((path) => (path ? [path, dirname(path)] : []));
    const view = viewOf(paths, surroundings, { ...confinement, read: [...(confinement.read ?? []), ...own] }, settings);
    return { command: INSIDE, cwd: confinement.cwd, view, masks: masksFor(settings, paths, surroundings), programs };
  }

  function networkFor(confinement: Confinement) {
    const entry = entryFor(confinement, rules);
    const registries = routesTo(needs.named, entry.settings);
    const ports = [...new Set([...rules.ports, ...(confinement.ports ?? [])])];
    const { services, serves } = confinement;
    const request = {
      reach: {
        hosts: [...rules.hosts, ...ports.map((port) => `127.0.0.1:${port}`)],
        registries,
        services,
        withheld: rules.withheld,
      },
      certificates: certificateSources(entry.settings, machine, homeOf(surroundings), TRUST_VARIABLES),
    };
    const proxied = {
      ...entry,
      ports,
      services,
      serves,
      registryPorts: loopbackPorts(registries).filter((port) => !Object.values(PROXY_PORTS).includes(port)),
      tunnels: rules.hosts.length + rules.ports.length > 0,
      direct: network !== null,
      socat: programs.socat,
    };
    return { request, entry: proxied };
  }

  async function enclose(confinement: Confinement, unixSockets: UnixSockets): Promise<Cell> {
    const { request, entry } = networkFor(confinement);
    const policy = { ...filesFor(confinement, rules, entry), ports: entry.ports, unixSockets, network };
    return openCell(async (child, cell) => {
      const { wrapped, trustDir } = await child.call.open({ ...request, policy, cell });
      return { wrapped, entry: entryScript({ ...entry, trustDir }, surroundings) };
    });
  }

  async function openWayOut(confinement: Confinement): Promise<WayOut> {
    const { request, entry } = networkFor(confinement);
    const { dir, trustDir, close } = await openSurely((child, cell) => child.call.openProxy({ ...request, cell }));
    return { dir, entry: { ...entry, trustDir }, close };
  }

  async function encloseRelease(confinement: Confinement): Promise<Cell> {
    const paths = {
      ...rules,
      read: [...rules.read, ...rules.release.read, NAME_SERVERS],
      write: [...rules.write, ...rules.release.write],
      unixSockets: rules.unixSockets || rules.release.unixSockets,
    };
    const entry = entryFor(confinement, paths);
    const policy = filesFor(confinement, paths, entry);
    // On Linux it reaches the sockets that are in its view.
    const unixSockets = paths.unixSockets || programs.bwrap ? 'all' : 'seatbelt';
    return openCell(async (child, cell) => ({
      wrapped: await child.call.openForRelease(cell, { ...policy, ports: [], unixSockets, network: null }),
      entry: releaseEntryScript(entry, surroundings),
    }));
  }

  function allowDownloads(given: Needs): void {
    needs = given;
  }

  async function close(): Promise<void> {
    closed = true;
    if (open.size === 0) await running?.close();
  }

  let fault: unknown;
  for (const unixSockets of socketRules(rules.unixSockets, programs)) {
    const sandbox = { enclose: (confinement: Confinement) => enclose(confinement, unixSockets) };
    fault = await tryOut(sandbox).catch((error) => error);
    const forReleases = { enclose: encloseRelease };
    if (!fault)
      return { ...sandbox, rules, openWayOut, forReleases, close, ownSockets: unixSockets !== 'none', allowDownloads };
  }
  await close();
  throw fault;
}

function startSandboxProcess(env: Surroundings['env']): Child<SandboxFunctions> {
  // Short, because it holds sockets.
  const cwd = mkdtempSync(join(realpathSync(tmpdir()), 'jidoka-'));
  const options = { cwd, env: { ...env, HOME: cwd, TMPDIR: cwd } };
  const child = startChild<SandboxFunctions>("The sandbox's proxy", '#sandbox-process', options);
  void child.ended.then(() => rmSync(cwd, { recursive: true, force: true }));
  return child;
}
