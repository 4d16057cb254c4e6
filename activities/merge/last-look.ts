// Just before a merge, all is read again. People may have acted during the gate, or while no poll was running.
import { wantsChanges } from '../../domain/card/pull-request.ts';
import { readChecks } from '../../domain/gate/hosted-checks.ts';
import type { Ticket } from '../../domain/steps.ts';
import { textHash } from '../../domain/work-item/state.ts';
import { replyIn } from '../tracker/comments.ts';
import type { StepContext } from '../workspace/context.ts';

/** Gives the reason to send the ticket back. What people have said goes to the card, which judges it. */
export async function lastLook(context: StepContext, ticket: Ticket, baseBranch: string): Promise<string | null> {
  const { tracker, codeHost, policy } = context.project;
  const source = await tracker.read(ticket.key);
  if (source?.state !== 'open' || source.problem || textHash(source) !== ticket.text) {
    return 'The card has changed in the tracker.';
  }
  const pulls = codeHost.pullRequests;
  const checks = pulls && (await readChecks(pulls, policy, { head: ticket.work.head, baseBranch, settled: true }));
  if (checks && checks.kind !== 'green') return 'Hosted checks are no longer green.';
  await relayCommands(context, ticket);
  await relayReviews(context, ticket);
  return null;
}

async function relayCommands({ host: { gateway }, project }: StepContext, ticket: Ticket): Promise<void> {
  const { conversation } = project.tracker;
  const cursor = conversation && (await gateway.cursor(ticket.project));
  if (!cursor) return;
  for (const comment of (await conversation.replies(cursor)).replies) {
    const { key, allowed, intent } = comment;
    if (key === ticket.key && allowed && intent) await gateway.reply(ticket, replyIn(comment, intent));
  }
}

/** The card is told only of what stops the merge: a new request for changes, or its approving review gone. */
async function relayReviews({ host, project }: StepContext, ticket: Ticket): Promise<void> {
  const pull = ticket.pullRequest === null ? null : await project.codeHost.pullRequests?.read(ticket.pullRequest);
  if (!pull) return;
  const { taken, approving } = ticket.reviews;
  const withdrawn = approving !== null && !pull.reviews.some(({ id }) => id === approving);
  const requested = pull.reviews.some((review) => wantsChanges(review) && !taken.includes(review.id));
  if (withdrawn || requested) await host.gateway.inform(ticket, [{ kind: 'pull', pull }]);
}
