import { nameOf } from '../access/identity.ts';
import type { Guidance } from '../card/contract.ts';
import { clip } from '../limits.ts';
import type { NewCard } from '../ports/tracker.ts';
import { reportId } from '../report/report.ts';
import type { CardView } from '../schemas/views.ts';
import { refusal } from '../text/asks.ts';
import { paragraphs } from '../text/markdown.ts';
import { LABELS } from './labels.ts';
import { lastLine } from './last-line.ts';
import { type Outcome, type Reply, refused } from './reply.ts';
import type { WorkItem } from './state.ts';

/** The card that feedback on a merged card or on a report becomes. */
export function followUpOf(merged: CardView, feedback: Guidance, releaseFailure?: string): NewCard {
  if (merged.kind === 'report') return revisionOf(merged, feedback);
  return {
    id: feedback.id,
    title: `Follow-up: ${clip(merged.title, 200)}`,
    body: paragraphs(
      feedback.text,
      `This is feedback from ${feedback.by} on ${merged.key}${merged.mergedCommit ? `, merged as ${merged.mergedCommit}` : ''}.`,
      releaseFailure && paragraphs('Its release has failed.', releaseFailure),
      releaseFailure && merged.mergedCommit && lastLine('Mends', merged.mergedCommit),
    ),
  };
}

function revisionOf({ key, title, life }: CardView, { id, by, text }: Guidance): NewCard {
  return {
    id,
    title: `Revise: ${clip(title.replace(/^Revise: /, ''), 200)}`,
    body: paragraphs(text, `This is feedback from ${by} on the report of ${key}.`, lastLine('Revises', reportId(life))),
    labels: [LABELS.report],
  };
}

/** A reply to a card whose workflow has closed: one that it judged before, feedback for a follow-up, or too late. */
export function judgeLate(ended: CardView, judged: WorkItem['replies'], reply: Reply): Outcome | { followUp: NewCard } {
  const earlier = judged.find(({ id }) => id === reply.id);
  if (earlier) return { status: earlier.status, text: earlier.text };
  const reported = ended.kind === 'report' && ended.stage === 'done';
  if (reply.kind !== 'feedback' || ended.stage !== 'done' || !reply.text.trim()) {
    if (reported) return refused(refusal.reported(ended.key));
    return refused(refusal.ended(ended.key, ended.stage === 'done' ? 'done' : 'dropped'));
  }
  if (reply.unlessMerged) return refused((reported ? refusal.reportedMeanwhile : refusal.mergedMeanwhile)(ended.key));
  return { followUp: followUpOf(ended, { id: reply.id, by: nameOf(reply.by), text: reply.text }) };
}
