// Learning and evaluation, and what they share with a backtest: long runs that a caller starts and follows.
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError, WorkflowFailedError } from '@temporalio/client';
import { PermanentError, UsageError } from '../domain/faults.ts';
import { hashOf } from '../domain/hash.ts';
import { LIMITS } from '../domain/limits.ts';
import {
  CURRENT,
  candidateName,
  type EvalOrder,
  type Evaluated,
  type Learned,
  type TrialProgress,
  type UpkeepInput,
} from '../domain/upkeep/inputs.ts';
import { chooseCases, expectedUsd } from '../domain/upkeep/studies.ts';
import type { Arm } from '../domain/upkeep/trials.ts';
import { ids } from '../workflows/messages.ts';
import type { ClientProject } from './access/projects.ts';
import type { JidokaClient } from './client.ts';
import { allRecords } from './records.ts';

const PROGRESS_POLL = 500;

export interface Following {
  progress?(progress: TrialProgress): void;
  /** Cancels the run itself. */
  signal?: AbortSignal;
}

export function learn(client: JidokaClient, project?: string, following: Following = {}): Promise<Learned> {
  const { name, policy } = client.project(project);
  return run(client, 'learn', { project: name, policy }, following);
}

export function armOf({ candidates }: ClientProject['options'], name: string): Arm {
  const candidate = name === CURRENT ? {} : Object.hasOwn(candidates, name) && candidates[name];
  const known = [CURRENT, ...Object.keys(candidates)].join(', ');
  if (!candidate)
    throw new UsageError(`There is no candidate ${name}. Choose from ${known}, or add to \`candidates\`.`);
  return { name, agentName: candidate.agent ? candidateName(name) : null, instructions: candidate.instructions };
}

/** What a comparison would run, and what that is likely to cost. It spends nothing. */
export async function prepareEval(
  client: JidokaClient,
  wanted: { names: [string, string]; cards: number; project?: string },
): Promise<{ order: EvalOrder; expectedUsd: number }> {
  const { name: project, policy, options } = client.project(wanted.project);
  const { names, cards } = wanted;
  const arms: EvalOrder['arms'] = [
    { ...armOf(options, names[0]), rules: {} },
    { ...armOf(options, names[1]), rules: {} },
  ];
  if (!Number.isInteger(cards) || cards < 1 || cards > LIMITS.trialCards) {
    throw new UsageError(`A comparison runs from 1 to ${LIMITS.trialCards} cards.`);
  }
  const records = await allRecords(client, project);
  const cases = chooseCases(records, cards);
  if (cases.length === 0) throw new PermanentError(`${project} has no merged card to run again.`);
  return { order: { project, policy, arms, cases }, expectedUsd: expectedUsd(records, cases) };
}

export const evaluate = (client: JidokaClient, order: EvalOrder, following: Following = {}): Promise<Evaluated> =>
  run(client, 'evaluate', order, following);

export async function run<T>(
  jidoka: JidokaClient,
  type: 'learn' | 'evaluate' | 'findCommits' | 'backtest',
  order: UpkeepInput | EvalOrder,
  following: Following,
): Promise<T> {
  jidoka.require('operate', order.project);
  const { client, factory } = jidoka.gateway;
  const workflowId = ids[type === 'findCommits' ? 'backtest' : type](factory, order.project);
  // A command that has lost its run may ask for the same again. A backtest has its own way to go on.
  const memo = { asked: hashOf('arms' in order ? [order.arms, order.cases.length] : type, 16) };
  await client.workflow.start(type, { workflowId, taskQueue: factory, args: [order], memo }).catch(async (error) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    const running = await client.workflow.getHandle(workflowId).describe();
    if ((type === 'learn' || type === 'evaluate') && running.memo?.asked === memo.asked)
      return following.progress?.({
        text: 'Following the run that is under way.',
        spentUsd: Number(running.memo.spentUsd ?? 0),
      });
    throw new PermanentError(`Another such run of ${order.project} is under way, as the workflow ${workflowId}.`);
  });
  return follow(jidoka, workflowId, following);
}

/** After a cancel it waits for the run to end, so that what its turns had done and cost is kept. */
export async function follow<T>(jidoka: JidokaClient, workflowId: string, { progress, signal }: Following): Promise<T> {
  // With no run's id, since an upgrade may hand the work to a later run.
  const handle = jidoka.gateway.client.workflow.getHandle(workflowId);
  for (let [said, cancelled] = ['', false]; ; await sleep(PROGRESS_POLL)) {
    const { status, memo } = await handle.describe();
    if (status.name !== 'RUNNING')
      return handle.result().catch((error) => {
        if (!(error instanceof WorkflowFailedError)) throw error;
        throw new PermanentError(status.name === 'CANCELLED' ? 'It was cancelled.' : firstCause(error).message);
      });
    if (signal?.aborted && !cancelled) {
      cancelled = true;
      await handle.cancel();
    }
    const { text = said, spentUsd = 0 } = (memo ?? {}) as Partial<TrialProgress>;
    const shown = cancelled ? 'Stopping.' : text;
    if (shown !== said) progress?.({ text: shown, spentUsd });
    said = shown;
  }
}

const firstCause = (error: Error): Error => (error.cause instanceof Error ? firstCause(error.cause) : error);
