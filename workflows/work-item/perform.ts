// Carrying out one step, and telling the project what it cost and found.

import { getExternalWorkflowHandle } from '@temporalio/workflow';
import type { Settlement } from '../../domain/budget/ledger.ts';
import type { Guidance } from '../../domain/card/contract.ts';
import type { CallOutcome } from '../../domain/migrations/versions.ts';
import type { HostStep } from '../../domain/steps.ts';
import type { TurnResult, TurnStep } from '../../domain/turn/step.ts';
import { hasDroppedRedBase } from '../../domain/work-item/holds.ts';
import type { WorkItem } from '../../domain/work-item/state.ts';
import type { ResultOf, RunningStep, StepRule, StepRules } from '../../domain/work-item/step.ts';
import { isUntried } from '../../domain/work-item/turns.ts';
import { factory, faultOf, findHost, onControl, onHost } from '../calls.ts';
import { ids, toProject } from '../messages.ts';
import { budgetedTurn, settleElsewhere } from '../turn.ts';

export type Performers<Item extends WorkItem, Steps = StepRules<Item>> = {
  [Name in keyof Steps]?: (item: Item) => Promise<ResultOf<Steps[Name]>>;
};

const SHARED: Performers<WorkItem> = {
  findHost: ({ project, key, settings: { policy }, placement }) =>
    findHost({ project, policy }, placement.lastHost, { project, key }),
  followUp: ({ project, key, settings, display }) =>
    onControl(settings.policy, display.status).followUp({ project, key }),
};

/**
 * Whatever goes wrong becomes a fault, which the rules then judge. A step with no input and no performer only folds.
 * `admitted` is called once a turn has its budget.
 */
export async function perform<Item extends WorkItem>(
  name: string,
  rule: StepRule<Item, unknown>,
  item: Item,
  performers: Performers<Item>,
  admitted?: () => void,
): Promise<CallOutcome> {
  const { policy } = item.settings;
  const host = onHost(item.placement.host ?? '', policy, item.display.status);
  try {
    const performer = performers[name] ?? SHARED[name];
    if (performer || !rule.input) return { value: await performer?.(item) };
    const input = rule.input(item);
    if (rule.role) return { value: await budgetedTurn(host, policy, input as TurnStep, item.key, admitted) };
    return { value: await (Reflect.get(host, name) as (input: HostStep) => Promise<unknown>)(input) };
  } catch (error) {
    return { fault: faultOf(error) };
  }
}

/** Nothing waits for this. Feedback that does not reach the turn stays with the card, and goes to the next one. */
export function steer({ placement, settings, display }: WorkItem, feedback: Guidance[]): void {
  onHost(placement.host ?? '', settings.policy, 'Passing feedback on.')
    .steer(display.log ?? '', feedback)
    .catch(() => {});
}

/** Settles a turn's reservation, whatever became of the turn, and reports a base that turned out red. */
export async function tellProject<Item extends WorkItem>(
  rule: StepRule<Item, unknown>,
  { began }: RunningStep<Item>,
  ended: CallOutcome,
  [before, after]: [Item, Item],
  turnIsNext: boolean,
): Promise<void> {
  const { key, placement, control } = began;
  const project = getExternalWorkflowHandle(ids.project(factory(), began.project));
  const sent: Promise<void>[] = [];
  const redBase = 'value' in ended && rule.redBase?.(ended.value);
  const foundBy = { key, host: placement.host };
  if (redBase) sent.push(project.signal(toProject.baseRed, { ...redBase, ...(redBase.inSetUp && { foundBy }) }));
  else if (hasDroppedRedBase(before, after)) sent.push(project.signal(toProject.baseRed, null));

  const result = 'value' in ended ? (ended.value as TurnResult) : null;
  const unreserved = rule.role && result?.outcome.kind === 'held' && !redBase && !result.outcome.earlier;
  if (rule.role && rule.input && !unreserved) {
    const step = rule.input(began) as TurnStep;
    const { id: turn, funds, capUsd, priority: rank } = step;
    // Not `rankOf(step)`: a card that has had a turn has begun, also where that was its draft.
    const next = turnIsNext ? { capUsd, rank } : undefined;
    const account = result ? accountIn(result, control.manualRetry) : undefined;
    const usd = after.spend.usd - before.spend.usd;
    sent.push(
      project.signal(toProject.settle, { key, turn, usd, funds, account, next }),
      ...settleElsewhere(step, usd),
    );
  }
  // They leave in the task that saves the step's result, so a takeover loses none. Without its project a card can still end.
  await Promise.allSettled(sent);
}

/** Only a turn that a person asked for clears a stop: another may have begun before the account was stopped. */
function accountIn({ outcome, account: name }: TurnResult, manualRetry: boolean): Settlement['account'] {
  if (outcome.kind === 'accountStopped') return { name, stop: outcome.stop };
  return manualRetry && !isUntried(outcome) ? { name, stop: null } : undefined;
}
