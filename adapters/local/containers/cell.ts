// One program in a container of its own, behind the sandbox's proxy.
import { once } from 'node:events';
import { appendFileSync, closeSync, mkdirSync, openSync, readSync, writeFileSync } from 'node:fs';
import net, { type Socket } from 'node:net';
import { join } from 'node:path';
import { generateProxyEnvVars } from '@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Cell, Confinement, Container, Image } from '../../../domain/ports/sandbox.ts';
import type { Limits } from '../../../domain/ports/shell.ts';
import { attempt } from '../../attempts.ts';
import type { MachineSettings } from '../packages/machine.ts';
import { PROXY_PORTS } from '../sandbox/entry.ts';
import type { OpenSandbox } from '../sandbox/sandbox.ts';
import { quoted } from '../sandbox/variables.ts';
import { hostsIn } from '../sandbox/wrap.ts';
import { THREADS } from '../shell/cgroups.ts';
import { endMembers } from '../shell/members.ts';
import { memoryForSteps } from '../shell/memory.ts';
import { isRunning, listProcesses, type ProcessId } from '../shell/process-table.ts';
import { removeContainers } from './ending.ts';
import { type Engine, memoryOptions } from './engine.ts';
import { CELL, CONTROL_SOCKET, entryIn, FIRST_PROCESS, variablesIn } from './inside.ts';
import { type Mount, mountOption, mountsFor, programsAmong } from './mounts.ts';
import { newName, noteContainer } from './notes.ts';
import { type Tools, tool } from './tools.ts';

export interface Means {
  engine: Engine;
  tools: Tools;
  sandbox: OpenSandbox;
  limits: Limits;
  surroundings: Surroundings;
}

const HOSTNAME = 'jidoka';
const KILLED = 128 + 9;

/** The start of a `run` with no network, no privilege and nothing to write to. It runs as this user. */
export function walledRun(engine: Engine, { asRoot }: Pick<Image, 'asRoot'>, name: string): string[] {
  const self = `--user=${process.getuid?.()}:${process.getgid?.()}`;
  const podman = engine.kind === 'podman';
  return [
    ...engine.begin('run'),
    ...[`--name=${name}`, '--rm', '--pull=never', '--log-driver=none', '--no-healthcheck'],
    ...['--network=none', '--read-only', '--cap-drop=all', '--security-opt=no-new-privileges'],
    // SELinux would let it read no checkout, unless each were labelled anew.
    '--security-opt=label=disable',
    ...(!engine.rootless ? [self] : podman && !asRoot ? ['--userns=keep-id', self] : ['--user=0:0']),
    // Podman would pass on the machine's proxy and subscriptions, with their credentials.
    ...(podman ? ['--http-proxy=false', '--default-mounts-file=/dev/null', '--image-volume=ignore'] : []),
  ];
}

/** The group's watch keeps every limit too. With these, Linux stops what grows faster than that looks. */
function limitOptions(engine: Engine, { memory = memoryForSteps(), processes }: Limits): string[] {
  const size = Math.floor(memory);
  return [
    ...memoryOptions(engine, size),
    ...(engine.enforces.processes ? [`--pids-limit=${processes + THREADS}`] : []),
    `--shm-size=${size}`,
  ];
}

export async function encloseInContainer(means: Means, confinement: Confinement, container: Container): Promise<Cell> {
  const { engine, tools, sandbox, limits, surroundings } = means;
  const { image, forAgent } = container;
  const cell = newName();
  const env = variablesIn(container, confinement.env, sandbox.rules.env, surroundings);
  const shown = mountsFor(sandbox.rules, surroundings, confinement);
  const { dir, entry, close } = await sandbox.openWayOut({ ...confinement, env });
  try {
    appendFileSync(hostsIn(dir), `127.0.0.1 localhost ${HOSTNAME}\n::1 localhost\n`);
    const mounts: Mount[] = [
      ...['/tmp', '/var/tmp'].map((to) => ({ from: null, to })),
      ...tools.mounts,
      ...(forAgent && !image.loadsHostPrograms ? tools.systemLibraries : []),
      ...(forAgent ? lendPrograms(dir, confinement.read ?? []) : []),
      ...systemSettings(dir, entry.settings),
      ...shown,
      { from: dir, to: CELL },
      { from: hostsIn(dir), to: '/etc/hosts' },
      { from: entry.trustDir, to: entry.trustDir },
    ];
    // Docker would fill in the machine's own proxies, unless each is named.
    const proxies = generateProxyEnvVars(PROXY_PORTS.http, PROXY_PORTS.socks, undefined, undefined, true);
    const launcher = [
      ...[engine.program, ...walledRun(engine, image, cell), ...limitOptions(engine, limits)],
      ...['--interactive', '--sig-proxy=false', `--hostname=${HOSTNAME}`, `--workdir=${confinement.cwd}`],
      ...(engine.kind === 'podman' ? ['--detach-keys=', '--no-hosts'] : []),
      '--sysctl=net.ipv4.ip_unprivileged_port_start=0',
      ...[...new Map(mounts.map((mount) => [mount.to, mount])).values()].map((mount) => mountOption(engine, mount)),
      ...[...proxies, `JIDOKA_CELL=${cell}`].map((variable) => `--env=${variable}`),
      ...[`--entrypoint=${tool('bash')}`, image.digest, '--norc', '-p', '-c', FIRST_PROCESS, 'container'],
    ];
    noteContainer(engine.stateDir, cell);
    const control = await listenFor(dir, `JIDOKA_CELL=${cell}`, container, entryIn(container, entry, surroundings));
    return {
      launcher,
      env: engine.env,
      // An engine can lose the code of a container that removes itself, and then says 0.
      exitCode: (ofEngine) => (control.entered() ? ofEngine || control.code() : null),
      async close() {
        await control.close();
        // The engine removes it too, unless its client is killed at the wrong moment.
        await removeContainers(engine, [cell]).catch(() => {});
        return close();
      },
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The other end of the first process's socket. The program starts only once its group has adopted that process. */
async function listenFor(dir: string, mark: string, { adopt }: Container, entry: string) {
  let first: ProcessId | undefined;
  let code = KILLED;
  let connection: Socket | undefined;
  const server = net.createServer((socket) => {
    server.close();
    connection = socket.on('error', () => {});
    const marked = listProcesses().filter((running) => running.environmentHolds(mark));
    const found = marked.find(({ parent }) => !marked.some(({ pid }) => pid === parent));
    const lastLook = found && attempt(() => adopt(found.pid));
    if (!lastLook) return void socket.destroy();
    first = found;
    socket.write(`${entry}\0`);
    socket.once('close', lastLook);
    socket.once('data', (said) => {
      code = /^\d+\n$/.test(String(said)) ? Number(said) : KILLED;
      lastLook();
      socket.destroy();
    });
  });
  await once(server.listen(join(dir, CONTROL_SOCKET)), 'listening');
  return {
    entered: (): boolean => first !== undefined,
    code: (): number => code,
    async close(): Promise<void> {
      server.close();
      connection?.destroy();
      // Its group names one that cannot be ended.
      if (first && isRunning(first)) await endMembers([first], mark).catch(() => {});
    },
  };
}

/** Puts an agent's own programs on its PATH. A script for Node gets this host's, since the image's may be too old. */
function lendPrograms(dir: string, read: string[]): Mount[] {
  mkdirSync(join(dir, 'bin'));
  return programsAmong(read).flatMap(({ name, file }) => {
    const inImageToo = /^(\/usr(\/local)?)?\/s?bin\/[^/]+$/.test(file);
    const at = inImageToo ? `/.jidoka/programs/${name}` : file;
    if (['bash', 'node', 'git'].includes(name)) return [];
    const node = /^#!.*\bnode\b/.test(startOf(file)) ? `${tool('node')} ` : '';
    writeFileSync(join(dir, 'bin', name), `#!/bin/sh\nexec ${node}${quoted(at)} "$@"\n`, { mode: 0o755 });
    return inImageToo ? { from: file, to: at } : [];
  });
}

function startOf(file: string): string {
  const [descriptor, start] = [openSync(file, 'r'), Buffer.alloc(128)];
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.toString('latin1');
}

/** This machine's system-wide settings for package managers, with no credential. They name its registries. */
function systemSettings(dir: string, settings: MachineSettings[]): Mount[] {
  return settings.flatMap(({ file, inHome, text }, nth) => {
    if (inHome || !file || !/^(\/usr\/local)?\/etc\//.test(file)) return [];
    writeFileSync(join(dir, `settings-${nth}`), text);
    return { from: join(dir, `settings-${nth}`), to: file };
  });
}
