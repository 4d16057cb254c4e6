// A card that asks a question. One turn investigates the base, and the card ends in what it wrote.

import { isTrusted } from '../access/cards.ts';
import { asksToApprove } from '../policy.ts';
import { type Report, refutedIn, reportId, type Written } from '../report/report.ts';
import { citationsLine, doubtsText } from '../text/report.ts';
import type { TurnStep } from '../turn/step.ts';
import { tell } from '../work-item/history.ts';
import { labelled } from '../work-item/labels.ts';
import { namedInLastLine } from '../work-item/last-line.ts';
import { isSpent, update } from '../work-item/state.ts';
import { type TurnRule, turnRule, turnStep } from '../work-item/turns.ts';
import type { Card } from './state.ts';

/** Work that has begun is not thrown away for a label, and a plan waits for each of its cards to merge. */
const mayEndInReport = ({ change, take, source, assignment }: Card): boolean =>
  !change.work && !change.job && take.count === 0 && !assignment && !labelled(source, 'planned');

/** By its label, or by the drafter's word, which holds until the card's text changes or feedback comes. */
export function isReport(card: Card): boolean {
  const { outcome, source, input, report } = card;
  if (outcome && outcome.kind !== 'dropped') return outcome.kind === 'reported';
  return mayEndInReport(card) && (labelled(source, 'report') || report.questionAt === input.revision);
}

/** A card that mends the base or acts on a report asks for a change, however it is worded. */
export const mayBeQuestion = (card: Card): boolean =>
  mayEndInReport(card) && !labelled(card.source, 'repair') && !namedInLastLine(card.source, 'Follows');

export function foundQuestion(card: Card, now: number): Card {
  const text = 'The drafter found that the card asks a question, so it ends in a report.';
  return tell(update(card, { report: { questionAt: card.input.revision } }), now, text);
}

/** A report is posted unseen and ends its card, so it is agreed first where an outsider's text or a drafter's guess would decide that. */
export function needsReportApproval(card: Card): boolean {
  const { source, settings, report, input } = card;
  const approvesContracts = asksToApprove(settings.policy, 'contract');
  return (
    report.approvedAt !== input.revision && (!isTrusted(card) || (approvesContracts && !labelled(source, 'report')))
  );
}

const isCorrecting = ({ report, input }: Card): boolean => report.correctedAt === input.revision;

const investigating = (role: 'report' | 'steward', more: (card: Card) => Partial<TurnStep>): TurnRule<Card> =>
  turnRule<Card>(role, {
    input: (card) => ({
      ...turnStep(card, role),
      recalls: true,
      guidance: card.guidance,
      lastReport: card.report.written,
      correcting: isCorrecting(card),
      ...more(card),
    }),
    // Feedback that came during the turn revises what the turn wrote, so the investigation is not paid for again.
    keep: (card, { outcome }) =>
      outcome.kind === 'reported' ? update(card, { report: { written: outcome.written } }) : card,
    answered: (card, outcome, _, now) =>
      outcome.kind === 'reported' && isReport(card) ? written(card, outcome.written, now) : card,
  });

export const report = investigating('report', ({ source }) => ({ revises: namedInLastLine(source, 'Revises') }));

/** Behind every card, where the day's budget is short. */
const STEWARD_PRIORITY = 5;

export const steward = investigating('steward', ({ source }) => ({
  dossier: namedInLastLine(source, 'Dossier'),
  priority: STEWARD_PRIORITY,
}));

export const reporterOf = ({ source, settings }: Card): 'report' | 'steward' =>
  settings.policy.steward && namedInLastLine(source, 'Dossier') ? 'steward' : 'report';

/** The agent gets one turn to correct what is refuted. What is left after that is shown with the report. */
function written(card: Card, report: Written, now: number): Card {
  const refuted = refutedIn(report);
  if (refuted.length > 0 && !isCorrecting(card) && !isSpent(card)) {
    const correcting = update(card, { report: { correctedAt: card.input.revision } });
    return tell(correcting, now, `The report goes back to be corrected.\n${doubtsText(refuted)}`);
  }
  const outcome = { kind: 'reported', commit: report.commit, at: now } as const;
  return tell({ ...card, outcome }, now, `Wrote the report. ${citationsLine(report)}`);
}

/** Null unless the card has ended in one. */
export function reportOf({ outcome, report: { written }, project, key, runId, spend }: Card): Report | null {
  if (outcome?.kind !== 'reported' || !written) return null;
  return { id: reportId(runId), project, key, ...written, costUsd: spend.usd, at: outcome.at };
}
