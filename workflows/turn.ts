import { CancellationScope, getExternalWorkflowHandle, sleep } from '@temporalio/workflow';
import type { HostActivities } from '../activities/types.ts';
import { type Admission, reservationTime } from '../domain/budget/ledger.ts';
import { NO_USAGE } from '../domain/budget/usage.ts';
import type { Policy } from '../domain/policy.ts';
import { rankOf, type TurnResult, type TurnStep } from '../domain/turn/step.ts';
import { cardName } from '../domain/work-item/names.ts';
import { factory, onControl } from './calls.ts';
import { ids, toProject } from './messages.ts';
import { isAnswered } from './resumable.ts';

const ledgerOf = (project: string) => getExternalWorkflowHandle(ids.project(factory(), project));

/**
 * Reserves the turn's cap, and only then sends it to the host, so that no turn waits for budget in an agent slot.
 * The caller settles the reservation. `card` is woken when the budget that it waits for is free.
 */
export async function budgetedTurn(
  host: HostActivities,
  policy: Policy,
  step: TurnStep,
  card: string | null,
  admitted?: () => void,
): Promise<TurnResult> {
  if (isAnswered('turn', [step])) return host.turn(step);
  // Or the settlement of a cancelled turn could overtake its reservation.
  const admission = await CancellationScope.nonCancellable(() => reserve(policy, step, card));
  if (admission.kind === 'hold') {
    return { outcome: { kind: 'held', hold: admission.hold }, usage: NO_USAGE, agent: '', account: '', work: null };
  }

  admitted?.();

  async function keepReserved(): Promise<never> {
    for (;;) {
      await sleep(Math.max(reservationTime(policy) / 2, 1000));
      for (const project of new Set([step.project, ...step.funds.flatMap((fund) => fund.project ?? [])])) {
        await ledgerOf(project).signal(toProject.renew, step.id);
      }
    }
  }
  const renewing = new CancellationScope();
  renewing.run(keepReserved).catch(() => {});
  try {
    return await host.turn({ ...step, capUsd: admission.capUsd, whenCapped: admission.whenCapped });
  } finally {
    renewing.cancel();
  }
}

/** A plan's fund has one ledger, that of the plan's project. A turn in another project needs the word of both. */
async function reserve(policy: Policy, step: TurnStep, card: string | null): Promise<Admission> {
  const { project, key, id: turn, role, agentName, capUsd, funds, manualRetry } = step;
  const control = onControl(policy, 'Reserving budget.');
  const application = { card, turn, capUsd, funds, manualRetry, rank: rankOf(step) };
  const own = await control.reserve(application, { project, role, agentName });
  const fund = funds.find((each) => each.project);
  if (own.kind === 'hold' || !fund?.project) return own;

  const asked = { ...application, card: cardName(step), from: { project, key }, capUsd: own.capUsd, funds: [fund] };
  const plans = await control.reserve(asked, { project: fund.project, role });
  if (plans.kind === 'go') return { ...plans, whenCapped: plans.whenCapped ?? own.whenCapped };
  await ledgerOf(project).signal(toProject.settle, { key, turn, usd: 0, funds: [] });
  return plans;
}

/** Enters a turn's spend in the ledgers of other projects that keep one of its funds. */
export const settleElsewhere = ({ key, id: turn, funds }: TurnStep, usd: number): Promise<void>[] =>
  funds.flatMap((fund) =>
    fund.project
      ? ledgerOf(fund.project).signal(toProject.settle, { key, turn, usd, funds: [fund], fundsOnly: true })
      : [],
  );
