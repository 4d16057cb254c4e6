import { checksOf } from '../../domain/card/contract.ts';
import { landingTrailer } from '../../domain/card/landings.ts';
import { wantsChanges } from '../../domain/card/pull-request.ts';
import type { Work } from '../../domain/card/work.ts';
import { readChecks } from '../../domain/gate/hosted-checks.ts';
import { tail } from '../../domain/limits.ts';
import type { Ahead, LandResult, Ticket } from '../../domain/merge-steps.ts';
import type { MergeOutcome } from '../../domain/ports/code-host.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import { say } from '../../domain/text/asks.ts';
import { code, pathList } from '../../domain/text/markdown.ts';
import { sayOfPeople } from '../../domain/text/take-over.ts';
import { textHash } from '../../domain/work-item/state.ts';
import { unseenPush } from '../gate/catch-up.ts';
import { checkChanges } from '../gate/check-changes.ts';
import { gate } from '../gate/gate.ts';
import { scopeBreach } from '../gate/inspect.ts';
import { commandsOn, replyIn } from '../tracker/intake.ts';
import type { StepContext } from '../workspace/context.ts';
import { fetchUnlessLanded, landedBefore } from './landed.ts';
import { readPull } from './pull.ts';

/** The queue's gates go before those of cards that are still being written. */
const HEAD_RANK = -1000;
/** How often the base may move under one attempt before the card is sent back. */
const RACES = 5;

const sentBack = (text: string, blamed = false): LandResult => ({ kind: 'sentBack', text, blamed });

/** Gates the tree that the base will have if all those ahead land. It only fills the gate's memory. */
export async function gateCandidate(context: StepContext, ticket: Ticket, ahead: Ahead[]): Promise<boolean> {
  const { mirror } = context.project;
  let { tip: base } = await mirror.fetchBase();
  for (const { work } of ahead) {
    const candidate = await squash(mirror, base, work, 'A card ahead in the merge queue');
    if ('commit' in candidate) base = candidate.commit;
  }
  const candidate = await squash(mirror, base, ticket.work, ticket.subject);
  if ('conflicts' in candidate) return false;
  const order = { commit: candidate.commit, base, checks: checksOf(ticket.contract), rank: HEAD_RANK + ahead.length };
  return !(await gate(context, order)).failure;
}

/** Builds the ticket's change on the base as it is now, gates that tree, and merges exactly that. */
export async function land(context: StepContext, ticket: Ticket): Promise<LandResult> {
  for (let race = 0; race < RACES; race++) {
    const result = await attempt(context, ticket);
    if (result) return result;
    context.log.line('The base moved, so the change is built on it again.');
  }
  return sentBack('The base keeps moving before the change can be merged.');
}

async function attempt(context: StepContext, ticket: Ticket): Promise<LandResult | null> {
  const { host, project } = context;
  const { mirror, codeHost } = project;
  const { work, subject, body, pullRequest } = ticket;
  const [{ branch: baseBranch, tip: base }, wanted] = await Promise.all([
    mirror.fetchBase(),
    host.gateway.standsBy(ticket, ticket.id),
  ]);
  // A card that is leaving needs no work, and after a restore its ref may be gone.
  const forgotten = await fetchUnlessLanded(context, ticket, work).catch((error) => wanted && Promise.reject(error));
  if (forgotten) return sentBack('It seems to have landed already.');
  // Before the look, or the code host's queue could merge it just after.
  if (!wanted && pullRequest !== null) await codeHost.pullRequests?.ensureDequeued?.(pullRequest);
  const landed =
    pullRequest === null
      ? await mirror.findCommit(work.base, base, landingTrailer(ticket.runId))
      : (await readPull(context, pullRequest))?.mergedCommit;
  if (landed) return { kind: 'merged', commit: landed };
  // A card that is leaving only needed to know that it has not merged.
  if (!wanted) return { kind: 'withdrawn' };
  if (await landedBefore(context, ticket, base)) return sentBack('Another run of this card seems to have landed.');

  if (!(await mirror.isAncestor(work.base, base)))
    return sentBack('The base was force-pushed, so the change moves onto it.');
  const candidate = await squash(mirror, base, work, `${subject}\n\n${body}`);
  if ('conflicts' in candidate) return sentBack(say.conflict(candidate.conflicts), true);
  // A code host does not know the rule for changelogs, so the branch has to take the base in first.
  if (pullRequest !== null && candidate.settled.length > 0)
    return sentBack(`The base has new entries in ${pathList(candidate.settled)}, so it is merged into the branch.`);
  const files = await mirror.changes(base, candidate.commit);
  const unfit = files.length === 0 ? say.empty : await scopeBreach(project, ticket.contract, base, files);
  if (unfit) return sentBack(unfit, true);
  // The base's checks may have come to use a file that the card changes.
  if (!ticket.mergeApproved && (await checkChanges(project, base, candidate.commit)).length > 0) {
    return sentBack('On the newest base, the change alters its own checks.');
  }
  const order = { commit: candidate.commit, base, checks: checksOf(ticket.contract), rank: HEAD_RANK };
  const { remembered, ...gated } = await gate(context, order);
  if (gated.failure) return sentBack(`On the newest base, the gate is red at ${code(gated.failure.name)}.`, true);

  const objection = (await lastLook(context, ticket, baseBranch)) ?? (await unseenCommits(context, ticket, base));
  if (objection) return sentBack(objection);
  // A card hears of its project's pause only when the poll has come to it.
  const [stands, paused] = await Promise.all([
    host.gateway.standsBy(ticket, ticket.id),
    host.gateway.isPaused(ticket.project),
  ]);
  if (!stands) return { kind: 'withdrawn' };
  if (paused) return { kind: 'held', reason: null, text: 'Its project is paused.' };
  // An attempt that Temporal has given up on must not merge behind the queue's back.
  context.heartbeat.signal.throwIfAborted();
  if (pullRequest !== null && project.policy.pullRequest?.draft)
    await codeHost.pullRequests?.ensureReady?.(pullRequest);
  const outcome = await codeHost.merge({
    baseBranch,
    base,
    subject,
    body,
    squashed: { commit: candidate.commit, gitDir: mirror.gitDir },
    pullRequest: pullRequest === null ? null : { number: pullRequest, head: work.head },
  });
  return outcome.kind === 'merged' ? { ...outcome, gate: gated, regated: !remembered } : notMerged(outcome, host.mask);
}

function notMerged(
  outcome: Exclude<MergeOutcome, { kind: 'merged' }>,
  mask: (text: string) => string,
): LandResult | null {
  switch (outcome.kind) {
    case 'baseMoved':
      return null;
    case 'behind':
      return sentBack('The code host requires the branch to be up to date with the base.');
    case 'pullRequestChanged':
      return sentBack('The pull request has changed.');
    case 'enqueued':
      return { kind: 'held', reason: null, text: "In the code host's merge queue." };
    case 'ejected':
      return { kind: 'ejected', failure: { name: outcome.check, tail: tail(mask(outcome.log)) } };
    case 'blocked':
      return { kind: 'held', reason: outcome.reason, text: outcome.text };
  }
}

/** The work as one commit on `base`. */
async function squash(
  mirror: Mirror,
  base: string,
  work: Work,
  message: string,
): Promise<{ commit: string; settled: string[] } | { conflicts: string[] }> {
  await mirror.ensureCommit(work.head, work.ref);
  const { tree, conflicts, settled } = await mirror.merge(base, work.head);
  return conflicts.length > 0
    ? { conflicts }
    : { commit: await mirror.commit(tree, [base], message, { signed: true }), settled };
}

// Just before a merge, all is read again. People may have acted during the gate, or while no poll was running.

/** Gives the reason to send the ticket back. What people have said goes to the card, which judges it. */
async function lastLook(context: StepContext, ticket: Ticket, baseBranch: string): Promise<string | null> {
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

async function unseenCommits(context: StepContext, { work, refs }: Ticket, base: string): Promise<string | null> {
  const ref = refs && (await unseenPush(context, { work, refs }, base));
  return ref ? sayOfPeople.pushed(ref) : null;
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

/** The card is told only of what may stop the merge: a command, a new request for changes, or its approving review gone. */
async function relayReviews(context: StepContext, ticket: Ticket): Promise<void> {
  const { host } = context;
  const pull = await readPull(context, ticket.pullRequest);
  if (!pull) return;
  const card = pull.commands && (await host.gateway.look(ticket));
  for (const command of card ? commandsOn(pull, card.view) : [])
    if (command.allowed && command.intent) await host.gateway.reply(ticket, replyIn(command, command.intent));
  const { taken, approving } = ticket.reviews;
  const withdrawn = approving !== null && !pull.reviews.some(({ id }) => id === approving);
  const requested = pull.reviews.some((review) => wantsChanges(review) && !taken.includes(review.id));
  if (withdrawn || requested) await host.gateway.inform(ticket, [{ kind: 'pull', pull }]);
}
