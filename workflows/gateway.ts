// The client's side of the workflows. This file and those in gateway/ are no part of their bundle.

import {
  type Client,
  WorkflowClient,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowHandle,
} from '@temporalio/client';
import type { Admission, Application } from '../domain/budget/ledger.ts';
import { type CardOrPlan, newItem } from '../domain/card-or-plan.ts';
import type { Hint } from '../domain/hints.ts';
import { migrateItem } from '../domain/migrations/migrate.ts';
import { memoOf, type ProjectMemo, type ProjectView, projectViewOf } from '../domain/overview/views.ts';
import type { Pause, Policy, Swap } from '../domain/policy.ts';
import type { RunningActivity, WorkflowGateway } from '../domain/ports/gateway.ts';
import type { DailyBudget } from '../domain/work-item/ask.ts';
import type { CardEvent } from '../domain/work-item/events.ts';
import { labelled } from '../domain/work-item/labels.ts';
import type { CardId } from '../domain/work-item/names.ts';
import type { Outcome, Reply } from '../domain/work-item/reply.ts';
import type { CardStart } from '../domain/work-item/state.ts';
import { Batches } from './gateway/batches.ts';
import { ifThere, memoIn } from './gateway/calls.ts';
import { FleetGateway } from './gateway/fleet.ts';
import { CardListing } from './gateway/listing.ts';
import { ids, type LandingMemo, SEARCH_ATTRIBUTES, toCard, toLanding, toProject } from './messages.ts';

/** How long a sender waits to hear what became of a reply. */
const PATIENCE = 5000;
const QUERY_TIMEOUT = 30_000;
/** `PendingActivityState.PENDING_ACTIVITY_STATE_STARTED`. */
const ACTIVITY_STARTED = 2;
const QUEUED: Outcome = {
  status: 'queued',
  text: "No worker has processed the reply yet. It is kept until one does, and the card's log will say if it was refused.",
};

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export class TemporalGateway extends CardListing implements WorkflowGateway {
  readonly fleet: FleetGateway;
  private readonly admitting = new Map<string, Batches<Application, Admission>>();
  private readonly openOnly: WorkflowClient;

  constructor(client: Client, factory: string) {
    super(client, factory);
    this.fleet = new FleetGateway(client, factory);
    const { namespace, loadedDataConverter: dataConverter } = client.options;
    const { connection } = client;
    this.openOnly = new WorkflowClient({ connection, namespace, dataConverter, queryRejectCondition: 'NOT_OPEN' });
  }

  async start(card: CardStart): Promise<void> {
    const kind = labelled(card.source, 'plan') ? 'plan' : 'card';
    try {
      await this.client.workflow.start(kind, {
        workflowId: ids.card(this.factory, card),
        taskQueue: this.factory,
        args: [card],
        // So that it is listed before any worker has seen it.
        memo: { ...memoOf(newItem(kind, card, '', Date.now()), false) },
        typedSearchAttributes: [
          { key: SEARCH_ATTRIBUTES.factory, value: this.factory },
          { key: SEARCH_ATTRIBUTES.project, value: card.project },
          { key: SEARCH_ATTRIBUTES.stage, value: 'backlog' },
        ],
      });
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
  }

  async inform(card: CardId, events: CardEvent[]): Promise<boolean> {
    return (await ifThere(this.cardHandle(card).signal(toCard.events, events))) !== null;
  }

  async reply(card: CardId, { kind, ...body }: Reply): Promise<Outcome | null> {
    const handle = this.cardHandle(card);
    if ((await ifThere(handle.signal(toCard.replies[kind], body))) === null) return null;
    for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(50)) {
      const asking = this.client.withDeadline(deadline, () => handle.query(toCard.outcome, body.id));
      const outcome = await asking.catch(() => null);
      if (outcome) return { status: outcome.status, text: outcome.text };
    }
    return QUEUED;
  }

  /** A run that has closed, or that belongs to another build, is not replayed. Its history says where it stands. */
  async state(card: CardId, signal?: AbortSignal): Promise<CardOrPlan> {
    signal?.throwIfAborted();
    const workflowId = ids.card(this.factory, card);
    const fromHistory = async (error: unknown): Promise<CardOrPlan> => {
      if (signal?.aborted) throw error;
      const { itemIn, recoverRun } = await import('./migrations/recover.ts');
      return itemIn(await recoverRun(this.client, { workflowId, runId: '' }));
    };
    const ask = (): Promise<CardOrPlan> =>
      this.openOnly.getHandle(workflowId).query(toCard.state).then(migrateItem, fromHistory);
    return this.client.withDeadline(Date.now() + QUERY_TIMEOUT, () =>
      signal ? this.client.withAbortSignal(signal, ask) : ask(),
    );
  }

  async standsBy(card: CardId, ticket: string): Promise<boolean> {
    const ask = (): Promise<boolean> => this.cardHandle(card).query(toCard.standsBy, ticket);
    return (
      (await this.client.withDeadline(Date.now() + QUERY_TIMEOUT, ask)) && Boolean((await this.look(card))?.running)
    );
  }

  async isPaused(project: string): Promise<boolean> {
    return ((await this.project(project)).settings?.paused ?? 'no') !== 'no';
  }

  async awaits({ workflowExecution: run, activityId }: RunningActivity): Promise<boolean> {
    const handle = this.client.workflow.getHandle(run?.workflowId ?? '', run?.runId);
    const { status, raw } = await this.client.withDeadline(Date.now() + PATIENCE, () => handle.describe());
    const pending = raw.pendingActivities?.find((activity) => activity.activityId === activityId);
    return status.name === 'RUNNING' && pending?.state === ACTIVITY_STARTED;
  }

  cursor(project: string): Promise<string | null> {
    const ask = (): Promise<string | null> => this.projectHandle(project).query(toProject.cursor);
    return ifThere(this.client.withDeadline(Date.now() + QUERY_TIMEOUT, ask));
  }

  admit(project: string, application: Application, signal?: AbortSignal): Promise<Admission> {
    const update = (applications: Application[]): Promise<Admission[]> =>
      this.projectHandle(project).executeUpdate(toProject.admit, { args: [applications] });
    const batches = this.admitting.get(project) ?? new Batches(this.client, update);
    this.admitting.set(project, batches);
    return batches.ask(application, signal);
  }

  /** Starts the project's long-lived workflows where they are not running, and gives them the configuration. */
  async configure(name: string, policy: Policy): Promise<void> {
    const { workflow } = this.client;
    const shared = { taskQueue: this.factory, workflowIdConflictPolicy: 'USE_EXISTING' } as const;
    const former = ((await this.project(name)).settings?.policy ?? policy).landing;
    await Promise.all([
      workflow.start('fleet', { ...shared, workflowId: ids.fleet(this.factory) }),
      workflow.signalWithStart('landing', {
        ...shared,
        workflowId: ids.landing(this.factory, policy.landing),
        signal: toLanding.serve,
        signalArgs: [name, ids.landing(this.factory, former)],
      }),
      workflow.start('release', { ...shared, workflowId: ids.release(this.factory, name) }),
    ]);
    await workflow.signalWithStart('project', {
      ...shared,
      workflowId: ids.project(this.factory, name),
      args: [{ name, policy }],
      signal: toProject.configure,
      signalArgs: [policy],
    });
    await this.projectHandle(name).signal(toProject.workerStarted);
  }

  async poll(project: string, hint: Hint | null): Promise<void> {
    await ifThere(this.projectHandle(project).signal(toProject.poll, hint));
  }

  /** False when the project has never been started. */
  async pause(project: string, pause: Pause): Promise<boolean> {
    const signalled = await ifThere(this.projectHandle(project).signal(toProject.pause, pause));
    // Trials hear of a pause only when they ask for their next turn.
    for (const id of pause === 'now' ? [ids.learn, ids.evaluate, ids.backtest] : [])
      await ifThere(this.client.workflow.getHandle(id(this.factory, project)).cancel());
    return signalled !== null;
  }

  async swap(project: string, swap: Swap): Promise<void> {
    await this.projectHandle(project).signal(toProject.swap, swap);
  }

  async raiseBudget(project: string, budget: DailyBudget, usd: number): Promise<boolean> {
    return (await ifThere(this.projectHandle(project).signal(toProject.raiseBudget, budget, usd))) !== null;
  }

  project(project: string): Promise<Partial<ProjectMemo>> {
    return memoIn(this.projectHandle(project));
  }

  landing({ landing }: Policy): Promise<Partial<LandingMemo>> {
    return memoIn(this.client.workflow.getHandle(ids.landing(this.factory, landing)));
  }

  async projectView(project: { name: string; policy: Policy }): Promise<ProjectView> {
    const memo = await this.project(project.name);
    // Only a control worker asks the repository for its default branch, and so knows the queue.
    const policy = memo.settings?.policy ?? project.policy;
    const [{ queue = [] }, stuck] = await Promise.all([
      this.landing(policy),
      this.stuck.alarms({
        project: ids.project(this.factory, project.name),
        landing: ids.landing(this.factory, policy.landing),
        release: ids.release(this.factory, project.name),
        fleet: ids.fleet(this.factory),
      }),
    ]);
    return projectViewOf(project, { ...memo, alarms: { ...memo.alarms, stuck } }, queue, Date.now());
  }

  private projectHandle(project: string): WorkflowHandle {
    return this.client.workflow.getHandle(ids.project(this.factory, project));
  }
}
