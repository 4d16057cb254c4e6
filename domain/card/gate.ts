// Catching up with the base, and running the gate on the result.

import type { CatchUpResult, CatchUpStep, VerifyResult, VerifyStep } from '../steps.ts';
import { say } from '../text/asks.ts';
import { GATE_STATUS } from '../text/status.ts';
import { sayOfPeople } from '../text/take-over.ts';
import { tell } from '../work-item/history.ts';
import { parked, update } from '../work-item/state.ts';
import type { RunningStep, StepRule } from '../work-item/step.ts';
import { cardStep, identityOf } from './inputs.ts';
import { trailersOf } from './landings.ts';
import { landedBefore, merged } from './merge.ts';
import { refsOf, withPushes } from './refs.ts';
import { type Card, headName, underWay } from './state.ts';
import { withFlaky } from './work.ts';

export const verify = {
  status: GATE_STATUS,
  log: 'gate',
  interruptible: true,
  input,
  fold,
  redBase: (result) => (result.kind === 'gated' ? result.redBase : null),
} satisfies StepRule<Card, VerifyResult>;

export function catchUpInput(card: Card, log: string): CatchUpStep {
  return { ...cardStep(card, log), identity: identityOf(card), work: underWay(card).work, refs: refsOf(card) };
}

function input(card: Card): VerifyStep {
  const { contract } = underWay(card);
  const { again, excused, passOnBase } = card.gate;
  return {
    ...catchUpInput(card, 'gate'),
    contract,
    again,
    excused,
    wording: { title: card.source.title, proposed: card.change.message, trailers: trailersOf(card, contract.hash) },
    tryChecksOnBase: passOnBase?.revision !== contract.revision,
    frozen: card.settings.policy.frozenTests ? (card.change.frozen?.files ?? null) : null,
  };
}

export function afterCatchingUp(before: Card, result: CatchUpResult, began: Card, now: number): Card {
  if (before.control.restarts !== began.control.restarts) return before;
  if (result.kind === 'merged') return merged(before, result.commit, now);
  if (result.kind === 'landedBefore') {
    return before.input.revision === began.input.revision ? landedBefore(before, result.earlier, now) : before;
  }
  const card = withPushes(before, result.work, result.seen, now);
  if (result.kind === 'current') return card;
  const told = result.work.base === began.change.work?.base ? sayOfPeople.conflict : say.conflict;
  return tell(update(card, { change: { conflicts: result.paths } }), now, told(result.paths));
}

function fold(before: Card, result: VerifyResult, { began }: RunningStep<Card>, now: number): Card {
  if (result.kind === 'merged' || result.kind === 'landedBefore' || result.kind === 'conflict')
    return afterCatchingUp(before, result, began, now);
  if (before.control.restarts !== began.control.restarts) return before;
  const card = withPushes(before, result.work, result.seen, now);
  if (result.kind === 'gated') return gated(card, result, began, now);
  // The rest is about a contract that is being redrafted.
  if (card.input.revision !== began.input.revision) return card;
  if (result.kind === 'outOfScope') return parked(card, 'out_of_scope', result.text);
  if (result.kind === 'empty') return parked(update(card, { change: { implemented: null } }), 'plan_wrong', say.empty);
  const frozen = card.change.frozen && { ...card.change.frozen, revision: null, note: result.text };
  return tell(update(card, { change: { frozen } }), now, result.text);
}

function gated(card: Card, result: Extract<VerifyResult, { kind: 'gated' }>, began: Card, now: number): Card {
  const { contract } = underWay(began);
  const { gate, work, overview, passOnBase, redBase, pictures = null, message = null } = result;
  const next = update(card, {
    settings: { redBase: card.settings.redBase ?? redBase ?? null },
    gate: {
      result: { ...gate, of: headName(contract, work) },
      again: false,
      excused: Boolean(gate.onBaseToo),
      overview,
      pictures,
      message,
      ...(!gate.failure && { repairs: 0, repairedOnRedBase: false }),
      ...(passOnBase && {
        passOnBase: { revision: contract.revision, checks: passOnBase, failures: result.failOnBase },
      }),
      flakyTrees: withFlaky(card.gate.flakyTrees, gate),
    },
  });
  return tell(next, now, say.gate(gate));
}
