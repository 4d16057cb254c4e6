import type { Client, WorkflowHandle } from '@temporalio/client';
import { type Host, type HostStatus, isAlive, isRecent, type Need } from '../../domain/fleet.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import { type FleetMemo, ids, type PlaceRequest, toFleet } from '../messages.ts';
import { Batches } from './batches.ts';
import { ifThere, memoIn } from './calls.ts';

/** `TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY`. */
const ACTIVITY_TASKS = 2;
/** A worker that runs asks for tasks again each minute. */
const LONGEST_POLL = 80_000;

/** The client's side of the `fleet` workflow. */
export class FleetGateway {
  private readonly placing: Batches<PlaceRequest, string | null>;

  constructor(
    private readonly client: Client,
    private readonly factory: string,
  ) {
    this.placing = new Batches(client, (requests) => this.handle().executeUpdate(toFleet.place, { args: [requests] }));
  }

  place(need: Need, card: CardId | null, signal?: AbortSignal): Promise<string | null> {
    return this.placing.ask({ need, card }, signal);
  }

  async join(status: HostStatus): Promise<void> {
    const fleet = { workflowId: ids.fleet(this.factory), taskQueue: this.factory };
    await this.client.workflow.signalWithStart('fleet', { ...fleet, signal: toFleet.join, signalArgs: [status] });
  }

  /** True when the host is to drain. */
  update(status: HostStatus): Promise<boolean> {
    const send = (): Promise<boolean> => this.handle().executeUpdate(toFleet.report, { args: [status] });
    return this.client.withDeadline(Date.now() + status.interval, send);
  }

  drain(host: string, draining: boolean): Promise<void> {
    return this.handle().signal(toFleet.drain, host, draining);
  }

  /** An idle host seldom reports. Temporal still shows, free of charge, whether it asks for tasks. */
  async hosts(): Promise<Host[]> {
    const { hosts = [] } = await memoIn<FleetMemo>(this.handle());
    const checked = async (host: Host): Promise<Host> => {
      if (isRecent(host, Date.now()) || !isAlive(host, Date.now())) return host;
      const { pollers } = await this.client.workflowService.describeTaskQueue({
        namespace: this.client.options.namespace,
        taskQueue: { name: ids.hostQueue(this.factory, host.id) },
        taskQueueType: ACTIVITY_TASKS,
      });
      const askedAt = pollers.map(({ lastAccessTime }) => Number(lastAccessTime?.seconds) * 1000);
      return { ...host, silent: !askedAt.some((at) => Date.now() - at < LONGEST_POLL) };
    };
    return Promise.all(hosts.map((host) => checked(host).catch(() => host)));
  }

  /** What a running fleet knows of the host. */
  async host(id: string): Promise<Host | undefined> {
    const fleet = await ifThere(this.handle().describe());
    const { hosts } = (fleet?.status.name === 'RUNNING' ? { ...fleet.memo } : {}) as Partial<FleetMemo>;
    return hosts?.find((host) => host.id === id);
  }

  private handle(): WorkflowHandle {
    return this.client.workflow.getHandle(ids.fleet(this.factory));
  }
}
