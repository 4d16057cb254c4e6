import { getExternalWorkflowHandle } from '@temporalio/workflow';
import { type UpkeepInput, WATCHDOG } from '../../domain/upkeep/inputs.ts';
import type { BaseHealth } from '../../domain/upkeep/signals.ts';
import { anyHost, factory, faultOf, onHost } from '../calls.ts';
import { ids, toProject } from '../messages.ts';
import { job } from '../resumable.ts';
import { onUpkeep, raise } from './calls.ts';

/** One round of a project's watchdog. A schedule starts it. */
export const watchdog = job(round);

async function round(input: UpkeepInput): Promise<void> {
  const { project } = input;
  const alarms: string[] = [];
  const alarm = (what: string, error: unknown): null => {
    alarms.push(`The watchdog could not ${what}: ${faultOf(error).message}`);
    return null;
  };

  async function examine(): Promise<BaseHealth | null> {
    const last = await onUpkeep(input).lastRound(project);
    const base = await onHost(await anyHost(input), input.policy, 'Examining the base.').examineBase(project, last);
    // The project finds out by itself when a red base is green again.
    if (base && base.kind !== 'green') {
      await getExternalWorkflowHandle(ids.project(factory(), project)).signal(toProject.baseRed, base.redBase);
    }
    return base;
  }

  const base = await examine().catch((error) => alarm('gate the base', error));
  const raised = await onUpkeep(input)
    .finishRound(project, base)
    .catch((error) => alarm('finish its round', error));
  await raise(input, WATCHDOG, [...alarms, ...(raised ?? [])]);
}
