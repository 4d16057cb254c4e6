// A service that is a container. It is stopped and not removed between turns, since its data is inside it.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chmod, mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../../domain/faults.ts';
import { kindOf, loginOf, type Service } from '../../../domain/gate/services.ts';
import { hashOf } from '../../../domain/hash.ts';
import type { ServiceOrder } from '../../../domain/ports/services.ts';
import { code } from '../../../domain/text/markdown.ts';
import { GRACE_SECONDS } from '../containers/abandoned.ts';
import type { EngineCall } from '../containers/client.ts';
import { removeContainers, stopContainers } from '../containers/ending.ts';
import { type Engine, memoryOptions } from '../containers/engine.ts';
import { pullImage } from '../containers/images.ts';
import { noteContainer } from '../containers/notes.ts';
import { THREADS } from '../shell/cgroups.ts';
import { memoryForSteps } from '../shell/memory.ts';
import { argumentsOf, listProcesses } from '../shell/process-table.ts';
import { type Address, answers, listens, type Started } from './readiness.ts';
import { type Relays, relaysFor } from './relays.ts';

/** Says that a checkout's services have containers, so that no other checkout has to ask the engine. */
export const containerMark = (dir: string, name: string): string => join(dir, `${name}.container`);
export const containerName = (dir: string, name: string): string => `jidoka-${hashOf(dir, 12)}-${name}`;

export interface Image {
  id: string;
  /** The lowest that it exposes. */
  port?: number;
  entrypoint: string[];
  command: string[];
}

const Stored = z.array(
  z.object({
    GraphDriver: z.object({ Data: z.object({ UpperDir: z.string().optional() }).nullish() }).nullish(),
    Mounts: z.array(z.object({ Type: z.string(), Source: z.string() })),
  }),
);
const PULL_TIMEOUT = 20 * 60_000;

/** The host's folders that take what the container writes, as far as this user can see them. */
async function foldersOf(engine: Engine, id: string): Promise<string[]> {
  const [stored] = Stored.parse(JSON.parse(await engine.call(['container', 'inspect', id])));
  const volumes = stored?.Mounts.flatMap(({ Type, Source }) => (Type === 'volume' ? Source : [])) ?? [];
  return [stored?.GraphDriver?.Data?.UpperDir ?? [], volumes].flat().filter(existsSync);
}

export async function findImage(engine: Engine, name: string, call: EngineCall): Promise<Image> {
  const { Id, Config } = await pullImage(engine, name, { ...call, timeout: PULL_TIMEOUT });
  const ports = Object.keys(Config?.ExposedPorts ?? {}).flatMap((port) => /^\d+(?=\/tcp$|$)/.exec(port) ?? []);
  const port = ports.length > 0 ? Math.min(...ports.map(Number)) : undefined;
  return { id: Id.replace('sha256:', ''), port, entrypoint: Config?.Entrypoint ?? [], command: Config?.Cmd ?? [] };
}

/** Its first process, if it runs on this kernel. The parent of that, in either engine, has the container's id as an argument. */
async function firstProcessOf(engine: Engine, name: string): Promise<number | undefined> {
  const [pid, id = ''] = (await engine.call(['container', 'inspect', '--format={{.State.Pid}} {{.Id}}', name])).split(
    ' ',
  );
  return listProcesses().find((running) => running.pid === Number(pid) && argumentsOf(running.parent).includes(id))
    ?.pid;
}

function limitsOf(engine: Engine, { limits }: ServiceOrder): string[] {
  const { enforces } = engine;
  return [
    ...memoryOptions(engine, Math.floor(limits.memory ?? memoryForSteps())),
    ...(enforces.processes ? [`--pids-limit=${limits.processes + THREADS}`] : []),
    ...(enforces.cpus && limits.cpus ? [`--cpus=${limits.cpus}`] : []),
  ];
}

/** A Postgres listens while it is still starting up, and refuses every login. */
const readyCommand = (service: Service, port: number): string | undefined =>
  service.ready ?? (kindOf(service) === 'postgres' ? `pg_isready -q -h 127.0.0.1 -p ${port}` : undefined);

/** `$0` is the engine and `$1` the container, which is stopped when the input ends, and so when the host is killed. */
const ATTACHED = `exec 3<&0
"$0" start --attach "$1" </dev/null 3<&- & attached=$!
{ read -r _ <&3; while kill -0 $attached; do "$0" stop --time=${GRACE_SECONDS} "$1"; sleep 0.1; done; } >/dev/null 2>&1 &
wait $attached`;

export interface Container {
  engine: Engine;
  image: Image;
  /** The port that it listens on inside. */
  port: number;
  password: string;
  project: string;
}

/** Leaves the service's container stopped, with the data that it has. */
async function prepare(order: ServiceOrder, container: Container, address: Address, relays?: Relays): Promise<string> {
  const { dir, name, service } = order;
  const { engine, image, port, password, project } = container;
  const [id, mark] = [containerName(dir, name), containerMark(dir, name)];
  await mkdir(join(dir, name), { recursive: true });
  // The engine may have been away when the last checkout in this place was removed.
  const isKept = existsSync(mark) && Boolean(await engine.call(['container', 'inspect', id]).catch(() => null));
  await (isKept ? stopContainers(engine, [id], GRACE_SECONDS) : removeContainers(engine, [id]));
  await writeFile(mark, '');
  noteContainer(engine.stateDir, id, { project, mark });
  if (address.socket) {
    // The folder above is private. The container's root may be any user of the host.
    await Promise.all([chmod(dirname(address.socket), 0o777), rm(address.socket, { recursive: true, force: true })]);
  }
  if (isKept) return id;

  const login = kindOf(service) === 'postgres' && !loginOf(service).password && { POSTGRES_PASSWORD: password };
  const [first, ...rest] = relays?.prelude ?? [];
  await engine.call([
    ...[...engine.begin('create'), `--name=${id}`, '--security-opt=no-new-privileges', ...limitsOf(engine, order)],
    ...(relays?.options ?? [`--publish=127.0.0.1:${address.port}:${port}`]),
    // It would hand on the host's proxy, and the password in that.
    ...(engine.kind === 'podman' ? ['--http-proxy=false'] : []),
    ...Object.entries({ ...service.env, ...login }).map(([variable, value]) => `--env=${variable}=${value}`),
    ...(first
      ? [`--entrypoint=${first}`, image.id, ...rest, ...image.entrypoint, ...(service.args ?? image.command)]
      : [image.id, ...(service.args ?? [])]),
  ]);
  return id;
}

export async function startContainer(order: ServiceOrder, container: Container, address: Address): Promise<Started> {
  const { service, signal } = order;
  const { engine, port } = container;
  const relays = address.socket ? await relaysFor(order, port, address.socket, engine.env.PATH) : undefined;
  const id = await prepare(order, container, address, relays);

  const watch = order.watch(await foldersOf(engine, id));
  const child = spawn('/bin/sh', ['-c', ATTACHED, engine.program, id], { cwd: '/', env: engine.env, detached: true });
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', order.log);
  watch.signal.addEventListener('abort', () => child.stdin.destroy());
  // Node closes a child's input when it exits.
  const ended = once(child, 'exit')
    .finally(watch.stop)
    .then(async ([exitCode]) => {
      if (watch.signal.aborted) return String(watch.signal.reason);
      const killed = await engine.call(['container', 'inspect', '--format={{.State.OOMKilled}}', id]).catch(() => '');
      return killed === 'true'
        ? 'It ran out of memory. `limits.memory` gives it more.'
        : `It exited with code ${exitCode}.`;
    }, messageOf);

  const passes = (...args: string[]): Promise<boolean> =>
    engine.call(['exec', ...args], { signal }).then(
      () => true,
      () => false,
    );
  const toOthers = [...(relays?.toOthers ?? [])];
  let offered = false;
  async function relay({ knock, offer }: Relays): Promise<boolean> {
    while (toOthers[0] && (await passes('--detach', '--user=0', id, ...toOthers[0]))) toOthers.shift();
    offered ||= (await passes('--user=0', id, ...knock)) && (await passes('--detach', '--user=0', id, ...offer));
    return offered && listens(address);
  }
  async function begins(): Promise<boolean> {
    if (!(await (relays ? relay(relays) : answers(address)))) return false;
    const first = await firstProcessOf(engine, id).catch(() => undefined);
    if (first) watch.include(first);
    return true;
  }
  const ready = readyCommand(service, port);
  let listening = false;
  return {
    ended,
    async isReady() {
      listening ||= await begins();
      return listening && (!ready || passes(`--env=PORT=${port}`, id, 'sh', '-c', ready));
    },
    awaited: () => (listening ? `${code(ready ?? '')} still fails` : `it takes no connection on port ${port}`),
    async stop() {
      child.stdin.destroy();
      await ended;
      // Its client may have been killed, as when memory ran out.
      if (child.exitCode !== 0) await stopContainers(engine, [id], GRACE_SECONDS).catch(() => {});
    },
  };
}
