// Finds Podman or Docker, and what it can do and needs on this machine.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import * as z from 'zod';
import { messageOf } from '../../../domain/faults.ts';
import { hashOf } from '../../../domain/hash.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { attempt } from '../../attempts.ts';
import { type Client, callEngine, type EngineCall } from './client.ts';
import { removeContainers } from './ending.ts';
import { newName, noteContainer } from './notes.ts';

export interface Engine extends Client {
  version: string;
  /** Whether a container's root is this user. */
  rootless: boolean;
  /** Whether it can hold a container to a size of memory, a number of processes and a share of the CPUs. */
  enforces: Record<'memory' | 'processes' | 'cpus', boolean>;
  /** Stands for the state folder. All that this factory makes has it as the label `jidoka.factory`. */
  factory: string;
  /** The arguments that begin a `run`, `create` or `build`: the label, and what this machine needs to start a container. */
  begin(verb: 'run' | 'create' | 'build'): string[];
  /** Gives the standard output. Rejects with what the engine said. */
  call(args: string[], options?: EngineCall): Promise<string>;
}

const KINDS = ['podman', 'docker'] as const;

export const factoryOf = (stateDir: string): string => hashOf(attempt(() => realpathSync(stateDir)) ?? stateDir, 12);

/** Podman if it answers, or else Docker. `JIDOKA_CONTAINER_ENGINE` names one. Rejects with why there is none. */
export async function findEngine(stateDir: string, given: Surroundings['env']): Promise<Engine> {
  const named = given.JIDOKA_CONTAINER_ENGINE;
  const kinds = KINDS.filter((kind) => !named || kind === named);
  if (kinds.length === 0) throw new Error(`JIDOKA_CONTAINER_ENGINE is "${named}". Set it to podman or docker.`);
  const env = Object.fromEntries(Object.entries(given).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  const faults: string[] = [];
  for (const kind of kinds) {
    const program = await which(kind, { path: env.PATH, nothrow: true });
    if (!program) continue;
    try {
      return await connect({ kind, program, env, stateDir });
    } catch (error) {
      faults.push(`${kind} does not answer: ${messageOf(error)}`);
    }
  }
  throw new Error(faults.join('\n') || `Install ${kinds.join(' or ')}, as with \`sudo apt install podman\`.`);
}

async function connect(client: Client): Promise<Engine> {
  const call: Engine['call'] = (args, options) => callEngine(client, args, options);
  const facts = INFO[client.kind].parse(JSON.parse(await call(['info', '--format', '{{json .}}'])));
  const needs = client.kind === 'podman' ? await podmanNeeds(client) : [];
  const factory = factoryOf(client.stateDir);
  return { ...client, ...facts, factory, call, begin: (verb) => [verb, ...needs, `--label=jidoka.factory=${factory}`] };
}

/** Holds a container to this many bytes, with no swap, where the engine can. */
export const memoryOptions = ({ enforces }: Engine, bytes: number): string[] =>
  enforces.memory ? [`--memory=${bytes}`, `--memory-swap=${bytes}`] : [];

/** Calls the engine with the arguments that run a container of a new name, and leaves nothing of that. */
export async function runOnce(client: Client, args: (name: string) => string[], call?: EngineCall): Promise<string> {
  const name = noteContainer(client.stateDir, newName());
  return callEngine(client, args(name), call).finally(() => removeContainers(client, [name]).catch(() => {}));
}

const INFO = {
  podman: z
    .object({
      version: z.object({ Version: z.string() }),
      host: z.object({
        cgroupControllers: z.array(z.string()).nullish(),
        security: z.object({ rootless: z.boolean() }),
      }),
    })
    .transform(({ version, host }) => {
      const has = (controller: string): boolean => host.cgroupControllers?.includes(controller) ?? false;
      const enforces = { memory: has('memory'), processes: has('pids'), cpus: has('cpu') };
      return { version: version.Version, rootless: host.security.rootless, enforces };
    }),
  docker: z
    .object({
      ServerVersion: z.string(),
      SecurityOptions: z.array(z.string()).nullish(),
      MemoryLimit: z.boolean(),
      PidsLimit: z.boolean(),
      CpuCfsQuota: z.boolean(),
    })
    .transform((info) => ({
      version: info.ServerVersion,
      rootless: info.SecurityOptions?.includes('name=rootless') ?? false,
      enforces: { memory: info.MemoryLimit, processes: info.PidsLimit, cpus: info.CpuCfsQuota },
    })),
};

/**
 * Inside a virtual machine or another container, Podman may be refused the resource limits that it asks for, and its
 * default runtime may not work. So a container is started on the host's own programs, first with no option at all.
 */
async function podmanNeeds(client: Client): Promise<string[]> {
  const [limits, runc] = [ownLimits(), ['--runtime=runc']];
  const root = await mkdtemp(join(tmpdir(), 'jidoka-root-'));
  const shown = ['/usr', '/bin', '/lib', '/lib64'].filter(existsSync).map((path) => `--volume=${path}:${path}:ro`);
  const trial = ['--rm', '--network=none', '--security-opt=label=disable', ...shown, '--rootfs', root, '/bin/true'];
  try {
    for (const needs of [[], limits, runc, [...runc, ...limits]]) {
      const said = await runOnce(client, (name) => ['run', `--name=${name}`, ...needs, ...trial]).catch(() => null);
      if (said !== null) return needs;
    }
    // The first real container will say what is wrong.
    return [];
  } finally {
    await rm(root, { recursive: true, force: true }).catch(() => {});
  }
}

/** Limits that this process may hand on. Podman lowers its own for processes to the highest pid. */
function ownLimits(): string[] {
  const read = (file: string): string => attempt(() => readFileSync(file, 'ascii')) ?? '';
  const hard = (name: string): number =>
    Number(new RegExp(`^Max ${name} +\\S+ +(\\d+)`, 'm').exec(read('/proc/self/limits'))?.[1] ?? 2 ** 20);
  const processes = Math.min(hard('processes'), Number(read('/proc/sys/kernel/pid_max')) || 2 ** 15);
  return Object.entries({ nofile: hard('open files'), nproc: processes }).map(
    ([name, n]) => `--ulimit=${name}=${n}:${n}`,
  );
}
