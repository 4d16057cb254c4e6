// Decides what runs for a service, and where it answers.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { messageOf } from '../../../domain/faults.ts';
import {
  isOffered,
  kindOf,
  loginOf,
  portOf,
  type Service,
  type ServiceKind,
  USUAL_PORTS,
  variablesOf,
} from '../../../domain/gate/services.ts';
import type { RunningService, ServiceOrder, ServiceRunner } from '../../../domain/ports/services.ts';
import type { EngineCall } from '../containers/client.ts';
import { removeContainers } from '../containers/ending.ts';
import type { Engine } from '../containers/engine.ts';
import { removeLargeFolder } from '../disk/files.ts';
import { containerMark, containerName, findImage, type Image, startContainer } from './image.ts';
import { startProcess } from './process.ts';
import { installed, type Program } from './programs.ts';
import { type Address, answers, listens, type Started, untilReady } from './readiness.ts';
import { postgres, redis } from './recipes.ts';

export interface RunnerOptions {
  privatePorts: boolean;
  /** The PATH to find them on. */
  path: string | undefined;
  cacheDir: string;
  project: string;
  /** Rejects with why there is none. */
  engine(): Promise<Engine>;
}

type Source = { command: string } | { program: Program } | { engine: Engine; image: Image };

const PACKAGES: Record<ServiceKind, string> = { postgres: 'postgresql', redis: 'redis-server' };

export function createServiceRunner(options: RunnerOptions): ServiceRunner {
  const { privatePorts, cacheDir } = options;

  async function imageSource(name: string, call: EngineCall): Promise<Source> {
    const engine = await options.engine();
    return { engine, image: await findImage(engine, name, call) };
  }

  async function sourceFor({ kind, version, image, command = '' }: Service, call: EngineCall): Promise<Source> {
    if (image) return imageSource(image, call);
    if (!kind) return { command };
    const programs = await installed(kind, options.path);
    const program = programs.find((found) => !version || found.version.split('.')[0] === version);
    if (program) return { program };
    return imageSource(`library/${kind}:${version ?? 'latest'}`, call).catch((error) => {
      const has = programs.map((found) => found.version).join(' and ');
      const lack = has
        ? `This host has ${kind} ${has}, and not ${version}. Install that version, or leave the version out.`
        : `This host has no ${kind}. Install it, as with \`sudo apt install ${PACKAGES[kind]}\`.`;
      throw new Error(`${lack} Its image cannot be run either: ${messageOf(error)}`);
    });
  }

  async function addressOf(
    { dir, name, service, sparePorts, reach }: ServiceOrder,
    exposed?: number,
  ): Promise<Address> {
    if (privatePorts) {
      const isFree =
        exposed && isOffered(exposed) && !reach.services.some((other) => other.port === exposed && other.name !== name);
      return { port: portOf(service) ?? (isFree ? exposed : (sparePorts[0] ?? 0)), socket: join(dir, name, 'port') };
    }
    const ports = service.port ? [service.port] : sparePorts;
    // Whatever listens there would pass for the service, and be given the tests' data.
    for (const port of ports) if (!(await listens({ port }))) return { port };
    throw new Error(`Another program on this host listens on port ${ports[0]}. Stop that, or leave \`port\` out.`);
  }

  /** On the host's loopback every user of the machine could log in, so a password that nobody chose is random. */
  async function passwordFor({ dir, name, service }: ServiceOrder): Promise<string> {
    const chosen = loginOf(service).password ?? (privatePorts || kindOf(service) !== 'postgres' ? 'postgres' : null);
    const file = join(dir, `${name}.password`);
    if (!chosen && !existsSync(file)) await writeFileAtomic(file, randomBytes(12).toString('hex'), { fsync: false });
    return chosen ?? readFile(file, 'ascii');
  }

  async function launch(order: ServiceOrder, source: Source, address: Address, password: string): Promise<Started> {
    const { service } = order;
    if ('command' in source) return startProcess(order, { script: source.command }, address);
    if ('image' in source) {
      const kind = kindOf(service);
      const port = service.imagePort ?? (kind && USUAL_PORTS[kind]) ?? source.image.port ?? service.port;
      if (!port) throw new Error('Its image exposes no port. Name the one that it listens on with `imagePort`.');
      return startContainer(order, { ...source, port, password, project: options.project }, address);
    }
    const trusts = privatePorts || service.env?.POSTGRES_HOST_AUTH_METHOD === 'trust';
    const cluster = { ...source, cacheDir, password: trusts ? null : password };
    // The machine's programs run outside the checkout's image, and without the variables that are for that.
    const env = { PATH: `${dirname(source.program.path)}:${options.path ?? '/usr/bin:/bin'}`, LC_ALL: 'C' };
    const own = {
      ...order,
      image: undefined,
      env: { ...env, ...variablesOf(order.name, service, address.port, password) },
    };
    return startProcess(
      own,
      service.kind === 'redis' ? redis(source.program, service) : await postgres(cluster, own),
      address,
    );
  }

  async function start(order: ServiceOrder): Promise<RunningService> {
    const { name, service, dir } = order;
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const source = await sourceFor(service, order);
    const address = await addressOf(order, 'image' in source ? source.image.port : undefined);
    const { port, socket } = address;
    const password = await passwordFor(order);
    const started = await launch(order, source, address, password);
    await untilReady(started, order).catch(async (error) => {
      await started.stop();
      throw error;
    });
    return {
      port,
      variables: variablesOf(name, service, port, password),
      reach: socket ? { ports: [], services: [{ name, port, socket }] } : { ports: [port], services: [] },
      ended: started.ended,
      stop: started.stop,
      answers: () => answers(address),
    };
  }

  async function hasData(dir: string, name: string): Promise<boolean> {
    if (!existsSync(containerMark(dir, name))) return existsSync(join(dir, name));
    const inspected = options.engine().then(({ call }) => call(['container', 'inspect', containerName(dir, name)]));
    return Boolean(await inspected.catch(() => null));
  }

  return {
    privatePorts,
    start,
    async identify(service, call) {
      const source = await sourceFor(service, call);
      if ('command' in source) return 'a command';
      return 'image' in source ? `image ${source.image.id.slice(0, 12)}` : `${service.kind} ${source.program.version}`;
    },
    hasData: async (dir, names) => (await Promise.all(names.map((name) => hasData(dir, name)))).every(Boolean),
    async removeData(dir) {
      if (!existsSync(dir)) return;
      const services = (await readdir(dir)).flatMap((file) => /^.*(?=\.container$)/.exec(file) ?? []);
      const names = services.map((name) => containerName(dir, name));
      // Without its engine, the host's sweep removes them later.
      const engine = names.length > 0 ? await options.engine().catch(() => null) : null;
      if (engine) await removeContainers(engine, names);
      await removeLargeFolder(dir);
    },
  };
}
