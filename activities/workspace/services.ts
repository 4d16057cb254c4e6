// A checkout's services. They run while a step uses the checkout, and their data lasts as long as the checkout does.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { messageOf } from '../../domain/faults.ts';
import { MOST_SERVICES, mentions, type Service, type Services } from '../../domain/gate/services.ts';
import type { Workspace } from '../../domain/ports/host.ts';
import type { Image } from '../../domain/ports/sandbox.ts';
import type { Reach, RunningService } from '../../domain/ports/services.ts';
import { firstLine } from '../../domain/text/markdown.ts';
import { watchIn } from './admission.ts';
import type { LocalContext } from './context.ts';
import { ServiceFault, serviceLog } from './service-faults.ts';

const MOST_RESTARTS = 3;
/** How long after a service has stopped answering its end may be reported. */
const NOTICED_WITHIN = 5000;

/** Where ports are the host's, checkouts whose services need particular ones take turns. */
const fixedPorts = new PQueue({ concurrency: 1 });
/** Each step opens its workspace anew. */
const ofSteps = new WeakMap<Workspace, Map<string, CheckoutServices>>();

interface Place {
  purpose: string;
  cwd: string;
  env: Record<string, string>;
  image(): Promise<Image | undefined>;
}

/** `nth` is its place in the charter. */
type Listed = { name: string; service: Service; nth: number };

type Running = RunningService & { fault(what: string): ServiceFault };

/** The same throughout a step, however often that asks for the checkout. */
export function servicesFor(workspace: Workspace, place: Place): CheckoutServices {
  const known = ofSteps.get(workspace) ?? new Map<string, CheckoutServices>();
  const services = known.get(place.purpose) ?? new CheckoutServices(workspace, place);
  ofSteps.set(workspace, known.set(place.purpose, services));
  return services;
}

export class CheckoutServices {
  private readonly running = new Map<string, Running>();
  /** The handling of each one's end. */
  private readonly endings = new Map<string, Promise<void>>();
  private readonly folder: string;
  private death = new AbortController();
  private restarts = 0;
  /** Aborts to end its turn with the fixed ports. */
  private turn?: AbortController;

  constructor(
    private readonly workspace: Workspace,
    private readonly place: Place,
  ) {
    this.folder = `${place.purpose}-services`;
  }

  /** Aborts with a `ServiceFault` when one has died. */
  get died(): AbortSignal {
    return this.death.signal;
  }

  /** Where two give the same variable, the one that has started first wins. */
  get variables(): Record<string, string> {
    return Object.assign({}, ...[...this.running.values()].map(({ variables }) => variables).reverse());
  }

  get reach(): Reach {
    const all = [...this.running.values()].map(({ reach }) => reach);
    return { ports: all.flatMap(({ ports }) => ports), services: all.flatMap(({ services }) => services) };
  }

  /** Starts those that do not run yet, on the data that they have. One that is to reach those above it waits for them. */
  async start(context: LocalContext, services: Services, when?: 'beforeSetUp'): Promise<void> {
    const all = Object.entries(services);
    this.died.throwIfAborted();
    if (!context.project.services.privatePorts && all.some(([, { port }]) => port)) await this.takeTurn(context);
    const started: Promise<[string, Running]>[] = [];
    const allReady = async (): Promise<void> => {
      const results = await Promise.allSettled(started);
      for (const result of results) if (result.status === 'fulfilled') this.running.set(...result.value);
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    };
    for (const [nth, [name, service]] of all.entries()) {
      if (this.running.has(name) || (when && service.afterSetup)) continue;
      if (service.command || (service.image && all.slice(0, nth).some(([other]) => mentions(service, other))))
        await allReady();
      started.push(this.startOne(context, { name, service, nth }).then((one) => [name, one]));
    }
    await allReady();
  }

  /** Says whether all of them run. Where one does not, the log says why. */
  async startIfPossible(context: LocalContext, services: Services, when?: 'beforeSetUp'): Promise<boolean> {
    if (this.died.aborted) await this.stop();
    try {
      await this.start(context, services, when);
      return true;
    } catch (error) {
      if (!context.heartbeat.signal.aborted) context.log.line(firstLine(messageOf(error)));
      return false;
    }
  }

  /** An agent cannot start one again, and would spend its turn on finding that out. */
  restartOnDeath(): void {
    this.restarts = MOST_RESTARTS;
  }

  /** After a command has failed. A service's death may be the cause, and be noticed only a moment later. */
  async throwIfDead(): Promise<void> {
    const look = async ([name, service]: [string, Running]): Promise<void> => {
      if (await service.answers()) return;
      await Promise.race([this.endings.get(name), sleep(NOTICED_WITHIN, null, { ref: false })]);
      // A watcher such as `node --watch` outlives its server.
      if (this.running.get(name) === service && !(await service.answers()))
        this.death.abort(service.fault('has stopped answering.'));
    };
    await Promise.all([...this.running].map(look));
    this.died.throwIfAborted();
  }

  /** Their data stays. */
  async stop(): Promise<void> {
    this.death.abort();
    try {
      await Promise.all([...this.running.values()].map((service) => service.stop()));
      // One may have been starting again.
      await Promise.all(this.endings.values());
    } finally {
      this.running.clear();
      this.endings.clear();
      this.turn?.abort();
      [this.death, this.restarts, this.turn] = [new AbortController(), 0, undefined];
    }
  }

  /** Stops them, and removes their data. */
  async discard({ project }: LocalContext): Promise<void> {
    await this.stop();
    await project.services.removeData(await this.dir());
  }

  /** Whether those that set-up ran with still have what it stored. */
  async hasData({ project }: LocalContext, services: Services): Promise<boolean> {
    const names = Object.keys(services).filter((name) => !services[name]?.afterSetup);
    return names.length === 0 || project.services.hasData(await this.dir(), names);
  }

  private dir = async (): Promise<string> => (await this.workspace.folders(this.folder)).dir;

  private async takeTurn({ heartbeat, log }: LocalContext): Promise<void> {
    if (this.turn) return;
    heartbeat.signal.throwIfAborted();
    if (fixedPorts.pending > 0) log.line("Waiting for another checkout's services, which have the same ports.");
    this.turn = new AbortController();
    const over = once(this.turn.signal, 'abort');
    heartbeat.queued = true;
    await new Promise<void>((resolve, reject) => {
      heartbeat.signal.addEventListener('abort', () => reject(heartbeat.signal.reason));
      void fixedPorts.add(() => {
        resolve();
        return over;
      });
    });
    heartbeat.queued = false;
  }

  private async startOne(context: LocalContext, listed: Listed): Promise<Running> {
    const { host, project, workspace, heartbeat, log } = context;
    const { name, service, nth } = listed;
    const { died } = this;
    const output = serviceLog(context, name);
    const fault = (what: string): ServiceFault => new ServiceFault(context, name, what, output.last());
    const firstPort = workspace.portBase(this.folder) + nth;
    const group = host.processes.group(`${workspace.name}/${this.folder}/${name}`);
    // What its last run has left.
    await group.end();
    log.line(`# Starting the service ${name}.`);
    const running = await project.services
      .start({
        name,
        service,
        dir: await this.dir(),
        cwd: this.place.cwd,
        env: { ...this.place.env, ...this.variables },
        shell: project.shell,
        image: await this.place.image(),
        reach: this.reach,
        sparePorts: [firstPort, firstPort + MOST_SERVICES],
        group,
        limits: project.limits,
        watch: (folders) => watchIn(context, group, folders),
        signal: AbortSignal.any([heartbeat.signal, died]),
        log: output.write,
      })
      .catch((error) => {
        for (const signal of [heartbeat.signal, died]) signal.throwIfAborted();
        throw fault(`did not start. ${messageOf(error)}`);
      });

    const afterEnd = async (ending: string): Promise<void> => {
      if (died.aborted) return;
      log.line(`The service ${name} has died. ${ending}`);
      if (this.restarts-- <= 0) throw fault(`has died. ${ending}`);
      await running.stop();
      const again = await this.startOne(context, listed);
      if (died.aborted) await again.stop();
      else this.running.set(name, again);
    };
    const handled = running.ended.then(afterEnd).catch((error) => void (died.aborted || this.death.abort(error)));
    this.endings.set(name, handled);
    return { ...running, fault };
  }
}

/** What would run for each, by name. A result holds only while that stays the same. */
export async function identifyServices(context: LocalContext, all: Services): Promise<Record<string, string>> {
  const { project, heartbeat } = context;
  const identify = async ([name, service]: [string, Service]): Promise<[string, string]> => [
    name,
    await project.services
      .identify(service, { signal: heartbeat.signal, log: serviceLog(context, name).write })
      .catch((error) => {
        heartbeat.signal.throwIfAborted();
        throw new ServiceFault(context, name, `did not start. ${messageOf(error)}`);
      }),
  ];
  return Object.fromEntries(await Promise.all(Object.entries(all).map(identify)));
}
