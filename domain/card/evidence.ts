// The evidence that takes work of its own: the test probe, the reviewer's second look at it, and explain-back.

import { gapsIn, type ProbeResult } from '../evidence/probe.ts';
import { clip } from '../limits.ts';
import type { ProbeStep } from '../steps.ts';
import { probeSummary } from '../text/probe.ts';
import type { TurnStep } from '../turn/step.ts';
import { panelOf } from '../upkeep/swaps.ts';
import { tell } from '../work-item/history.ts';
import { logRef } from '../work-item/names.ts';
import { isPaused, isSpent, update } from '../work-item/state.ts';
import { isObsolete, stepLog, type TurnRule, turnRule, turnStep } from '../work-item/turns.ts';
import { checksOf } from './contract.ts';
import { cardStep, cardTurn } from './inputs.ts';
import { probeOf } from './probe.ts';
import { type Card, changeName, currentChange, headName } from './state.ts';
import { short } from './work.ts';

const LONGEST_EXPLANATION = 2000;
const FINDINGS_KEPT = 10;

/** The probe that should be running beside the card's steps. Null: none should. */
export function probeStep(card: Card): ProbeStep | null {
  const { contract } = card.draft;
  const { work, job } = card.change;
  const { result } = card.gate;
  const { evidence } = card.settings.policy;
  if (!contract || !work || !evidence || job || card.take.phase || isPaused(card)) return null;
  if (result?.of !== headName(contract, work) || result.failure || !probeOf(card)?.pending) return null;
  return {
    ...cardStep(card, 'probe'),
    log: logRef(card, card.runId, `probe-${short(work.change)}`),
    of: changeName(contract, work),
    work,
    checks: checksOf(contract),
    timeLimit: evidence.timeLimit,
    gateTime: result.took ?? 0,
    blocking: evidence.tests === 'block',
  };
}

/** Takes in what the probe has found so far. Nothing that an ask or an approval names is touched. */
export function probed(card: Card, of: string, result: ProbeResult, now: number): Card {
  const { probe } = card.evidence;
  // The receipt names the evidence as it was at the merge.
  if (card.outcome || of !== currentChange(card) || (probe?.of === of && probe.result.ended)) return card;
  const next = update(card, { evidence: { probe: { of, result } } });
  return result.ended ? tell(next, now, probeSummary({ ...result, pending: false })) : next;
}

/** What a reviewer is told of the evidence. */
export function forReviewer(card: Card): Pick<TurnStep, 'gaps' | 'explanation'> {
  const { explanation } = card.evidence;
  const probe = probeOf(card);
  return {
    ...(probe && gapsIn(probe) > 0 && { gaps: probe }),
    ...(explanation?.of === currentChange(card) && { explanation: explanation.text }),
  };
}

/** Notes how many gaps the review that began in this state was shown. */
export function shownToReviewer(card: Card, began: Card): Card {
  const probe = probeOf(began);
  return update(card, { evidence: { reviewedGaps: probe ? gapsIn(probe) : 0 } });
}

/** While a person is asked anyway, the reviewer reads what survived after its verdict. It gets one try for each change. */
export function isSecondLookDue(card: Card): boolean {
  const probe = probeOf(card);
  const { secondLook, reviewedGaps } = card.evidence;
  const unread = probe?.ended && gapsIn(probe) > reviewedGaps && secondLook?.of !== currentChange(card);
  const { hold } = card.control;
  const unhindered = !hold && !isPaused(card) && !isSpent(card) && !card.settings.redBase && card.placement.host;
  return Boolean(unread && unhindered);
}

/** It only advises, so whatever befalls it, the ask stays as it is. */
export const secondLook: TurnRule<Card> = {
  status: null,
  role: 'review',
  interruptible: true,
  optional: true,
  isUnwanted: (card, began) =>
    card.display.ask?.id !== began.display.ask?.id ||
    card.input.revision !== began.input.revision ||
    card.gate.result?.of !== began.gate.result?.of,
  input: (card) => ({
    ...cardTurn(card, 'review'),
    ...forReviewer(card),
    agentName: panelOf(card.settings)[0]?.name,
    secondLook: true,
  }),
  begin(card, now) {
    const tried = update(card, { evidence: { secondLook: { of: currentChange(card) ?? '', findings: null } } });
    return tell(tried, now, 'The reviewer looks at what got past the tests.', stepLog(card, 'review'));
  },
  fold(card, { outcome }, { began }) {
    if (outcome.kind !== 'reviewed' || isObsolete(card, began)) return card;
    const findings = outcome.findings
      .slice(0, FINDINGS_KEPT)
      .map((finding) => ({ ...finding, file: clip(finding.file, 300), text: clip(finding.text, 1000) }));
    return update(card, { evidence: { secondLook: { of: currentChange(began) ?? '', findings } } });
  },
};

export function isExplanationDue(card: Card): boolean {
  const mode = card.settings.policy.evidence?.explain;
  const reviewed = card.review.verdict?.of === currentChange(card);
  // A new revision of its plan can make a card the last after its review.
  const wanted = card.assignment?.last ? mode === 'always' || mode === 'plans' : mode === 'always' && !reviewed;
  return wanted && card.evidence.explanation?.of !== currentChange(card);
}

const explaining = turnRule<Card>('explain', {
  // Nothing of what was asked for: no title, no text, no contract and no feedback.
  input: (card) => ({
    ...turnStep(card, 'explain', card.change.work?.head),
    ...{ title: '', body: '', uploads: [], setback: null },
    work: card.change.work,
  }),
  answered(card, outcome, began) {
    if (outcome.kind !== 'explained') return card;
    const explanation = { of: currentChange(began) ?? '', text: clip(outcome.text, LONGEST_EXPLANATION) };
    // Only a review holds it against the contract, so one that came before it does not count.
    const review = card.review.verdict?.of === explanation.of ? { verdict: null } : {};
    return update(card, { evidence: { explanation }, review });
  },
});

export const explain: TurnRule<Card> = {
  ...explaining,
  // It was given no attachments, so it has no word on those that were left out.
  fold: (card, { leftOut: _, ...turn }, running, now) => explaining.fold(card, turn, running, now),
};
