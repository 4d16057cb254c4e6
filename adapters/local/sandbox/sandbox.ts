import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { getApplySeccompBinaryPath } from '@anthropic-ai/sandbox-runtime/dist/sandbox/generate-seccomp-filter.js';
import which from 'which';
import { messageOf } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { type Cell, type Confinement, launch, type Sandbox } from '../../../domain/ports/sandbox.ts';
import { type Child, startChild } from '../child-process.ts';
import { certificateSources, machineSettings } from '../packages/machine.ts';
import type { RegistryGate } from '../packages/packages.ts';
import type { Needs } from '../packages/repository.ts';
import { loopbackPorts, routesTo } from '../packages/routes.ts';
import { networkLauncher } from './direct.ts';
import { entryScript, PROXY_PORTS, PROXY_VARIABLE } from './entry.ts';
import type { Allowances } from './options.ts';
import type { CellRequest, SandboxFunctions } from './process-main.ts';
import type { UnixSockets } from './sockets.ts';
import { TRUST_VARIABLES } from './variables.ts';
import { homeOf, masksFor, type PathRules, viewOf } from './view.ts';
import type { Programs } from './wrap.ts';

export interface SandboxRules extends PathRules, Pick<Allowances, 'hosts' | 'ports' | 'unixSockets'> {
  /** The project's own variables, which count as this machine's settings. */
  env: Record<string, string>;
}

export interface OpenSandbox extends Sandbox, RegistryGate {
  /** False where this machine cannot tell a program's own Unix sockets from the host's, so that it gets none. */
  ownSockets: boolean;
  /** Frees all that it holds, once the programs in it have ended. Without it, it lasts as long as this process. */
  close(): Promise<void>;
}

const SYSTEM_PATH = '/usr/bin:/bin:/usr/sbin:/sbin';
const INSIDE = 'eval "unset -f listen; unset JIDOKA_ENTRY JIDOKA_PROGRAM; $JIDOKA_ENTRY\nexec $JIDOKA_PROGRAM"';
const TEST_TIMEOUT = 60_000;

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

  /** A sandbox process that fails is ended, so that the next request gets a new one. */
  async function openCell(request: CellRequest) {
    const proxies = Object.entries(machine).filter(([name]) => PROXY_VARIABLE.test(name));
    const env = { ...Object.fromEntries(proxies), PATH: `${SYSTEM_PATH}:${surroundings.env.PATH}` };
    const child = running?.alive() ? running : startSandboxProcess(env);
    running = child;
    open.add(request.cell);
    try {
      return { child, ...(await child.call.open(request)) };
    } catch (error) {
      open.delete(request.cell);
      await child.close();
      throw error;
    }
  }

  async function enclose(confinement: Confinement, unixSockets: UnixSockets): Promise<Cell> {
    const { cwd, env } = confinement;
    const cell = randomBytes(6).toString('hex');
    const settings = machineSettings(machine, homeOf(surroundings));
    const registries = routesTo(needs.named, settings);
    const ports = [...new Set([...rules.ports, ...(confinement.ports ?? [])])];
    const read = [...(confinement.read ?? []), ...[programs.socat, programs.perl].filter((path) => path !== null)];
    const view = viewOf(rules, surroundings, { ...confinement, read });
    const masks = masksFor(settings, rules, surroundings);
    const request: CellRequest = {
      cell,
      policy: { command: INSIDE, cwd, view, masks, ports, unixSockets, network, programs },
      reach: { hosts: [...rules.hosts, ...ports.map((port) => `127.0.0.1:${port}`)], registries },
      certificates: certificateSources(settings, machine, homeOf(surroundings), TRUST_VARIABLES),
    };
    // A sandbox process may just have been killed, or have had its files swept from the temporary folder.
    const { child, wrapped, trustDir } = await openCell(request).catch(() => openCell(request));
    const entry = {
      ...rules,
      env,
      settings,
      ports,
      registryPorts: loopbackPorts(registries).filter((port) => !Object.values(PROXY_PORTS).includes(port)),
      expected: [...needs.variables, ...settings.flatMap(({ variables }) => variables)],
      trustDir,
      tunnels: rules.hosts.length + rules.ports.length > 0,
      direct: network !== null,
      socat: programs.socat,
    };
    const outside = `printf -v JIDOKA_PROGRAM '%q ' "$@"; export JIDOKA_PROGRAM; exec ${wrapped}`;
    return {
      launcher: [programs.bash, '--norc', '-c', outside, 'sandbox'],
      env: { PATH: SYSTEM_PATH, JIDOKA_ENTRY: entryScript(entry, surroundings) },
      async close() {
        const refusals = await child.call.close(cell).catch(() => []);
        open.delete(cell);
        // A step that began before the sandbox was closed may still run commands in it.
        if (closed) await close();
        return refusals;
      },
    };
  }

  function allowDownloads(given: Needs): void {
    needs = given;
  }

  async function close(): Promise<void> {
    closed = true;
    if (open.size === 0) await running?.close();
  }

  let fault: unknown;
  for (const unixSockets of socketRules(rules, programs)) {
    const sandbox = { enclose: (confinement: Confinement) => enclose(confinement, unixSockets) };
    fault = await tryOut(sandbox).catch((error) => error);
    if (!fault) return { ...sandbox, close, ownSockets: unixSockets !== 'none', allowDownloads };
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

/** Those that may work here, the best first. */
function socketRules({ unixSockets }: SandboxRules, { bwrap, perl, unshare }: Programs): UnixSockets[] {
  if (unixSockets) return ['all'];
  if (!bwrap) return ['seatbelt'];
  // Without its filter the runtime would go on, and leave every socket open.
  const means = { landlock: perl, overlay: unshare, none: getApplySeccompBinaryPath() };
  const usable = (['landlock', 'overlay', 'none'] as const).filter((rule) => means[rule]);
  if (usable.length === 0) throw new Error('Install perl, as with `sudo apt install perl-base`.');
  return usable;
}

async function findPrograms({ env }: Surroundings): Promise<Programs> {
  if (process.platform !== 'linux' && process.platform !== 'darwin') throw new Error('It needs Linux or macOS.');
  const find = (name: string): Promise<string | null> => which(name, { path: env.PATH, nothrow: true });
  if (process.platform === 'darwin') return { bash: '/bin/bash', bwrap: null, socat: null, perl: null, unshare: null };
  const [bash, bwrap, socat] = await Promise.all([find('bash'), find('bwrap'), find('socat')]);
  if (bash && bwrap && socat) return { bash, bwrap, socat, perl: await find('perl'), unshare: await find('unshare') };
  const missing = Object.entries({ bash, bubblewrap: bwrap, socat }).flatMap(([name, found]) => (found ? [] : name));
  throw new Error(`Install ${missing.join(' and ')}, as with \`sudo apt install ${missing.join(' ')}\`.`);
}

/** Installed is not enough: many containers, and some distributions, refuse the namespaces that it needs. */
async function tryOut(sandbox: Sandbox): Promise<void> {
  const cwd = await mkdtemp(join(tmpdir(), 'jidoka-test-'));
  try {
    const cell = await sandbox.enclose({ cwd, writes: true, env: {} });
    await promisify(execFile)(...launch(cell, ['true']), { cwd, env: cell.env, timeout: TEST_TIMEOUT })
      .catch((error) => {
        const said = String(error.stderr ?? messageOf(error)).trim() || 'it gave no reason';
        throw new Error(
          `It could not start a program (${said}). Allow this user to create user namespaces, then run \`jidoka doctor\`.`,
        );
      })
      .finally(cell.close);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
