// A writing turn that cannot finish before another card has merged. Its card waits, and the project's poll tells it when that is over.
import { clip } from '../limits.ts';
import { WAITS } from '../policy.ts';
import type { CatchUpResult, CatchUpStep } from '../steps.ts';
import { say } from '../text/asks.ts';
import { oneLine } from '../text/markdown.ts';
import type { Role } from '../turn/roles.ts';
import { tell } from '../work-item/history.ts';
import type { WaitEnding } from '../work-item/stage.ts';
import { parked, update } from '../work-item/state.ts';
import type { StepRule } from '../work-item/step.ts';
import { afterCatchingUp, catchUpInput } from './gate.ts';
import type { Card, NeededCard } from './state.ts';

/** Tests are written against the base as it is, and a conflict is between what is there already. */
export const mayWait = (card: Card, role: Role): boolean =>
  role !== 'test' && role !== 'resolve' && card.change.waits < WAITS;

/** Null unless it is waiting. */
export const awaitedCard = ({ change: { needs }, outcome }: Card): NeededCard | null =>
  !outcome && needs?.ending === null ? needs : null;

export function askedForCard(card: Card, role: Role, wanted: { key: string; reason: string }, now: number): Card {
  const [key, reason] = [oneLine(wanted.key).replace(/^#(?=\d+$)/, ''), clip(oneLine(wanted.reason), 500)];
  const needs = { key, reason, since: now, ending: null, behind: false };
  if (!mayWait(card, role)) return parked(card, 'plan_wrong', say.cannotWait(needs));
  return tell(update(card, { change: { needs, waits: card.change.waits + 1 } }), now, say.waitsFor(needs));
}

/** However the wait has ended, the writer is told and goes on. */
export function waitEnded(card: Card, key: string, how: WaitEnding, now: number): Card {
  const needs = awaitedCard(card);
  if (needs?.key !== key) return card;
  const ending = say.waitEnded(key, how);
  const behind = how.kind === 'merged' && card.change.work !== null;
  return tell(update(card, { change: { needs: { ...needs, ending, behind } } }), now, ending);
}

export const catchUp = {
  status: 'Merging the base.',
  log: 'base',
  input: (card): CatchUpStep => catchUpInput(card, 'base'),
  fold(before, result, { began }, now) {
    const card = afterCatchingUp(before, result, began, now);
    const { needs } = card.change;
    // The job begins again, since the base may have mended what it was sent to.
    return needs?.behind ? update(card, { change: { needs: { ...needs, behind: false }, job: null } }) : card;
  },
} satisfies StepRule<Card, CatchUpResult>;
