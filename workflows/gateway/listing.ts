import type { Client, WorkflowExecutionDescription, WorkflowExecutionInfo, WorkflowHandle } from '@temporalio/client';
import { asStuck, type CardMemo } from '../../domain/overview/views.ts';
import type { Listed } from '../../domain/ports/gateway.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import { hasEnded } from '../../domain/work-item/stage.ts';
import { ids, SEARCH_ATTRIBUTES } from '../messages.ts';
import { readMemo } from '../migrations/before-key.ts';
import { StuckRuns } from '../stuck.ts';
import { ifThere, quoted } from './calls.ts';

export const RUNNING = "ExecutionStatus = 'Running'";
const LATEST = "ExecutionStatus != 'ContinuedAsNew'";
const LIST_LAG = 60_000;

/** An upgrade terminates a run and starts the next in one call, but a list may show the first alone for a while. */
const mayHaveSuccessor = ({ status, closeTime }: WorkflowExecutionInfo): boolean =>
  status.name === 'TERMINATED' && Date.now() - Number(closeTime) < LIST_LAG;

/** Cards as their memos show them. It queries no workflow, so it needs no worker. */
export class CardListing {
  protected readonly stuck: StuckRuns;

  constructor(
    readonly client: Client,
    /** The factory's task queue. */
    readonly factory: string,
  ) {
    this.stuck = new StuckRuns(client);
  }

  async look(card: CardId): Promise<Listed | null> {
    const description = await ifThere(this.cardHandle(card).describe());
    return description && this.listed(description, await this.stuck.causeOf(description));
  }

  running(project: string): Promise<Listed[]> {
    return this.list(project, RUNNING);
  }

  async countRunning(project: string): Promise<number> {
    return (await this.client.workflow.count(this.cardsWhere(RUNNING, project))).count;
  }

  /** The latest run of every card that Temporal retains. */
  list(project?: string, condition = LATEST): Promise<Listed[]> {
    return this.listWhere(this.cardsWhere(condition, project), Number.POSITIVE_INFINITY);
  }

  /** The running cards, and so many of those that ended last. It takes no longer when thousands have ended before them. */
  recent(project: string | undefined, ended: number): Promise<Listed[]> {
    return ended === 0 ? this.list(project, RUNNING) : this.listWhere(this.cardsWhere(LATEST, project), ended);
  }

  /** Temporal lists running workflows first, and then the others by when they closed, the latest first. */
  private async listWhere(query: string, mostClosed: number): Promise<Listed[]> {
    const pageSize = Math.min(mostClosed + 150, 1000);
    const latest = new Map<string, WorkflowExecutionInfo>();
    let closed = 0;
    for await (const run of this.client.workflow.list({ query, pageSize })) {
      const known = latest.get(run.workflowId);
      if (run.startTime >= (known?.startTime ?? 0)) latest.set(run.workflowId, run);
      if (!known && run.closeTime && ++closed >= mostClosed) break;
    }
    const causes = await this.stuck.among([...latest.values()]);
    const listed = [...latest.values()].map(async (run) => {
      const card = await this.listed(run, causes.get(run.runId));
      return card && mayHaveSuccessor(run) ? this.look(card.view) : card;
    });
    return (await Promise.all(listed)).filter((card) => card !== null);
  }

  protected cardHandle(card: CardId): WorkflowHandle {
    return this.client.workflow.getHandle(ids.card(this.factory, card));
  }

  /** Null for a workflow that a stranger has started. */
  private async listed(
    run: WorkflowExecutionInfo | WorkflowExecutionDescription,
    stuck?: string | null,
  ): Promise<Listed | null> {
    const memo = await readMemo(this.client, run);
    return memo.view && memo.watch ? listedFrom({ memo, status: run.status }, stuck) : null;
  }

  private cardsWhere(condition: string, project?: string): string {
    return [
      `${SEARCH_ATTRIBUTES.factory.name} = ${quoted(this.factory)}`,
      ...(project ? [`${SEARCH_ATTRIBUTES.project.name} = ${quoted(project)}`] : []),
      condition,
    ].join(' AND ');
  }
}

function listedFrom({ memo, status }: Pick<WorkflowExecutionInfo, 'memo' | 'status'>, stuck?: string | null): Listed {
  const { view, watch } = memo as unknown as CardMemo;
  const running = status.name === 'RUNNING';
  if (stuck) return { view: asStuck(view, stuck), watch, running };
  if (running || hasEnded(view.stage)) return { view, watch, running };
  const stopped = {
    stage: view.mergedCommit || view.stage === 'in_staging' ? 'done' : 'dropped',
    ask: null,
    working: false,
  } as const;
  return { view: { ...view, ...stopped, status: 'Its workflow was stopped outside Jidoka.' }, watch, running };
}
