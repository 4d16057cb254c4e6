// Learning and evaluation: long runs that a caller starts and follows.
import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { PermanentError, UsageError } from '../domain/faults.ts';
import { LIMITS } from '../domain/limits.ts';
import { CURRENT, candidateName, type EvalOrder, type Learned, type TrialProgress } from '../domain/upkeep/inputs.ts';
import { chooseCases, expectedUsd } from '../domain/upkeep/studies.ts';
import type { Arm, Comparison } from '../domain/upkeep/trials.ts';
import { ids } from '../workflows/messages.ts';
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

/** What a comparison would run, and what that is likely to cost. It spends nothing. */
export async function prepareEval(
  client: JidokaClient,
  wanted: { names: [string, string]; cards: number; project?: string },
): Promise<{ order: EvalOrder; expectedUsd: number }> {
  const { name: project, policy, options } = client.project(wanted.project);
  const { names, cards } = wanted;
  function armOf(name: string): Arm {
    const candidate = name === CURRENT ? {} : Object.hasOwn(options.candidates, name) && options.candidates[name];
    const known = [CURRENT, ...Object.keys(options.candidates)].join(', ');
    if (!candidate)
      throw new UsageError(`There is no candidate ${name}. Name two of ${known}, or add to \`candidates\`.`);
    const { agent, instructions } = candidate;
    return { name, agentName: agent ? candidateName(name) : null, instructions, rules: {} };
  }
  const arms: EvalOrder['arms'] = [armOf(names[0]), armOf(names[1])];
  if (!Number.isInteger(cards) || cards < 1 || cards > LIMITS.trialCards) {
    throw new UsageError(`A comparison runs from 1 to ${LIMITS.trialCards} cards.`);
  }
  const records = await allRecords(client, project);
  const cases = chooseCases(records, cards);
  if (cases.length === 0) throw new PermanentError(`${project} has no merged card to run again.`);
  return { order: { project, policy, arms, cases }, expectedUsd: expectedUsd(records, cases) };
}

export const evaluate = (client: JidokaClient, order: EvalOrder, following: Following = {}): Promise<Comparison> =>
  run(client, 'evaluate', order, following);

async function run<T>(
  jidoka: JidokaClient,
  type: 'learn' | 'evaluate',
  order: Pick<EvalOrder, 'project' | 'policy'>,
  { progress, signal }: Following,
): Promise<T> {
  jidoka.require('operate', order.project);
  const { client, factory } = jidoka.gateway;
  const workflowId = ids[type](factory, order.project);
  const handle = await client.workflow.start(type, { workflowId, taskQueue: factory, args: [order] }).catch((error) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    throw new PermanentError(
      `Another learn or eval run of ${order.project} is under way, as the workflow ${workflowId}.`,
    );
  });
  for (let said = ''; ; await sleep(PROGRESS_POLL)) {
    if (signal?.aborted) {
      await handle.cancel();
      throw new PermanentError('It was cancelled.');
    }
    const { status, memo } = await handle.describe();
    // An upgrade may have handed the work to a later run than the one that was started here.
    if (status.name !== 'RUNNING') return client.workflow.result(workflowId);
    const { text = said, spentUsd = 0 } = (memo ?? {}) as Partial<TrialProgress>;
    if (text !== said) progress?.({ text, spentUsd });
    said = text;
  }
}
