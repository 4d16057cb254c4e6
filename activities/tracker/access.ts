// The access rules where no running card can apply them: before one starts, and after its workflow has closed.
import { startDenial } from '../../domain/access/cards.ts';
import { startRequested } from '../../domain/access/requesters.ts';
import { denial } from '../../domain/access/rules.ts';
import { PermanentError } from '../../domain/faults.ts';
import { hashOf } from '../../domain/hash.ts';
import type { NewCard } from '../../domain/ports/tracker.ts';
import type { Sender } from '../../domain/work-item/reply.ts';
import { type CardStart, sourceOf } from '../../domain/work-item/state.ts';
import type { WatchOrder } from '../types.ts';
import type { NextStart } from './backlog.ts';
import type { Control } from './control.ts';

/** Starts a card that is open in its tracker, or says there why the person who handed it over may not start it. */
export async function startIfAllowed(control: Control, start: CardStart, nextStart?: NextStart): Promise<void> {
  const { project, key, source, settings } = start;
  const denied = startDenial(project, settings.policy.access, source);
  if (!denied) return startRequested(control, { ...start, ...(await nextStart?.()) });
  const note = { id: `not-started ${hashOf(denied, 16)}`, text: `Jidoka has not started this card. ${denied}` };
  await control
    .project(project)
    .tracker.conversation?.ensureComment(key, note)
    .catch((error: unknown) => {
      // A locked issue takes no comment, and that must not hold up the other cards.
      if (!(error instanceof PermanentError)) throw error;
    });
}

/** Files the follow-up that a comment on a merged card asks for, and gives the answer to that comment. */
export async function fileFollowUp(control: Control, order: WatchOrder, card: NewCard, by: Sender): Promise<string> {
  const { project, settings } = order;
  const denied = denial(project, settings.policy.access, by, 'reply');
  if (denied) return denied;
  const filed = await control.project(project).tracker.ensureCard(card);
  const start = { project, key: filed.key, source: sourceOf(filed), settings };
  if (filed.state === 'open') await startRequested(control, { ...start, requesters: by.account ? [by.account] : [] });
  return `Filed as the follow-up ${filed.key}.`;
}
