// A card in the merge queue, its merge, and what follows: clearing up and the release.

import { hashOf } from '../hash.ts';
import type { FinishResult, FinishStep, LandResult, Ticket } from '../merge-steps.ts';
import type { ReleaseRequest } from '../release.ts';
import { say } from '../text/asks.ts';
import { commitMessage, templateAnswers } from '../text/change.ts';
import { sayOfPeople } from '../text/take-over.ts';
import type { CardEvent } from '../work-item/events.ts';
import { tell } from '../work-item/history.ts';
import { mergeOf, parked, textHash, UNSTOPPED, update } from '../work-item/state.ts';
import type { StepRule } from '../work-item/step.ts';
import { awaitingHost, cleanedUp, placed, SHARED_STEPS } from '../work-item/steps.ts';
import { isMergeApproved } from './approvals.ts';
import { lastDescription } from './description.ts';
import type { EarlierLanding } from './identity.ts';
import { cardStep, identityOf } from './inputs.ts';
import { branchOf, commitsIn, refsOf, takeBranchesOf } from './refs.ts';
import { type Card, headName, underWay } from './state.ts';
import { type Failure, type Gate, short, withFlaky } from './work.ts';

/** How often the queue may send the same head back before the card stops asking. */
const SEND_BACKS = 3;

const withoutTicket = (card: Card): Card => update(card, { merge: { ticket: null } });

/** A card that may have merged needs a host to find out, even if it was dropped since. */
export const findHost = {
  ...SHARED_STEPS.findHost,
  fold: (card, host, running, now) =>
    !host && card.merge.unconfirmed ? awaitingHost(card, running.began) : placed(card, host, running, now),
} satisfies StepRule<Card, string | null>;

export const enqueue = {
  status: 'Joining the merge queue.',
  log: 'landing',
  input: ticketFor,
  begin(card) {
    const { contract, work } = underWay(card);
    const ticket = { id: ticketFor(card).id, of: headName(contract, work), withdrawing: false, held: null };
    const ticketed = { work, verdict: card.review.verdict, approval: card.merge.approval };
    return update(card, { merge: { ticket, ticketed, guidanceTaken: card.guidance.length } });
  },
  undo: withoutTicket,
} satisfies StepRule<Card>;

export const withdraw = {
  status: 'Leaving the merge queue.',
  runsWhilePaused: true,
  begin: (card) =>
    update(card, { merge: { ticket: card.merge.ticket && { ...card.merge.ticket, withdrawing: true, held: null } } }),
  undo: withoutTicket,
} satisfies StepRule<Card>;

/** The card no longer stands by that ticket, so the attempt to land it merges nothing and only finds out. */
export const confirmMerge = {
  status: 'Checking whether it has merged.',
  runsWhilePaused: true,
  input: (card) => card.merge.unconfirmed ?? ticketFor(card),
  fold(card, result, _, now) {
    const known = result.kind === 'merged' ? merged(card, result.commit, now) : card;
    return update(known, { merge: { unconfirmed: null, ticketed: null } });
  },
} satisfies StepRule<Card, LandResult>;

export const finish = {
  status: 'Cleaning up.',
  log: 'finish',
  input: (card): FinishStep => ({
    ...cardStep(card, 'finish'),
    identity: identityOf(card),
    merged: mergeOf(card)?.commit ?? null,
    landedBefore: Boolean(mergeOf(card)?.earlier),
    branches: [...(card.settings.policy.pullRequests ? [branchOf(card)] : []), ...takeBranchesOf(card)],
    work: card.change.work,
    refs: refsOf(card),
    theirs: [...commitsIn(card.change.work), ...card.take.setAside],
    pullRequest: card.pullRequest.pull?.number ?? null,
    description: lastDescription(card),
    answers: templateAnswers(card),
  }),
  fold(card, result, running, now) {
    if (result.forgotten) return landedBefore(card, result.forgotten, now);
    if (result.mergedMeanwhile) return merged(card, result.mergedMeanwhile, now);
    const isDue = result.releaseDue && !mergeOf(card)?.earlier?.ended;
    const due = isDue ? ({ state: 'due', again: false, red: Boolean(result.redBase) } as const) : null;
    const note = result.kept?.length ? sayOfPeople.kept(result.kept) : null;
    const told = note ? tell(card, now, note) : card;
    return update(cleanedUp(told, result, running), { merge: { release: due }, closing: { note } });
  },
  redBase: ({ redBase }) => redBase,
} satisfies StepRule<Card, FinishResult>;

export const release = {
  status: 'Requesting its release.',
  log: 'release',
  begin: (card) => update(card, { merge: { release: { ...releaseWanted(card), state: 'waiting' } } }),
  undo: (card) => update(card, { merge: { release: { ...releaseWanted(card), state: 'due' } } }),
} satisfies StepRule<Card>;

export const releaseWanted = ({ merge: { release } }: Card): Pick<ReleaseRequest, 'again' | 'red'> =>
  release && release.state !== 'failed' ? { again: release.again, red: release.red } : { again: false };

export function ticketFor(card: Card): Ticket {
  const { contract, work } = underWay(card);
  const { pull } = card.pullRequest;
  const { approval } = card.merge;
  return {
    ...cardStep(card, 'landing'),
    id: `${hashOf(card.runId, 8)}-${card.control.steps}`,
    identity: identityOf(card),
    host: card.placement.host ?? '',
    work,
    refs: refsOf(card),
    contract,
    text: textHash(card.source),
    ...commitMessage(card, contract),
    mergeApproved: isMergeApproved(card),
    pullRequest: pull?.number ?? null,
    reviews: { taken: pull?.reviews ?? [], approving: approval?.by.via === 'review' ? approval.id : null },
  };
}

/** A held ticket is withdrawn and filed again, which puts its next attempt at once. */
export const withTicketRenewed = (card: Card): Card =>
  update(card, { merge: { ticket: card.merge.ticket && { ...card.merge.ticket, of: '', withdrawing: false } } });

export function merged(card: Card, commit: string, now: number, gate: Gate | null = null): Card {
  const known = mergeOf(card);
  if (known) return { ...card, outcome: { ...known, gate: known.gate ?? gate } };
  const { ticket, unconfirmed, ticketed, guidanceTaken } = card.merge;
  const landedAs = (ticket || unconfirmed) && ticketed;
  // Feedback that came too late for this change is followed up.
  const followUps = card.guidance.slice(guidanceTaken ?? card.guidance.length).filter(({ question }) => !question);
  const done = update(card, {
    control: { ...UNSTOPPED, interrupts: card.control.interrupts + 1 },
    closing: { followUps, cleanedUp: false, endedAt: null },
    gate: { flakyTrees: withFlaky(card.gate.flakyTrees, gate) },
    change: landedAs ? { work: landedAs.work } : {},
    review: landedAs ? { verdict: landedAs.verdict } : {},
    merge: { ticketed: null, ...(landedAs && { approval: landedAs.approval }) },
  });
  return tell({ ...done, outcome: { kind: 'merged', commit, at: now, gate } }, now, `Merged as ${short(commit)}.`);
}

/** The base has a landing by another run. The card ends as that merge, unless a person has to say whose it is. */
export function landedBefore(card: Card, earlier: EarlierLanding, now: number): Card {
  if (mergeOf(card)) return card;
  if (earlier.unsure) {
    return card.outcome ? card : parked(update(card, { merge: { earlier } }), 'maybe_landed', say.maybeLanded(earlier));
  }
  const done = merged(tell(card, now, say.landedBefore(earlier)), earlier.commit, now);
  return { ...done, outcome: { kind: 'merged', commit: earlier.commit, at: now, gate: null, earlier } };
}

/** Takes in what the merge queue says of a ticket. */
export function landed(card: Card, ticketId: string, result: LandResult, now: number): Card {
  const { ticket, sentBack } = card.merge;
  if (result.kind === 'merged') return withoutTicket(merged(card, result.commit, now, result.gate));
  if (ticket?.id !== ticketId) return card;
  if (result.kind === 'held') return update(card, { merge: { ticket: { ...ticket, held: result } } });
  if (result.kind === 'hostLost') {
    const merge = { ticket: null, unconfirmed: result.unconfirmed ?? null };
    return update(card, { merge, placement: { host: null }, gate: { result: null } });
  }
  const out = update(card, { merge: { ticket: null, ticketed: null } });
  if (result.kind === 'withdrawn') return out;
  if (result.kind === 'ejected') return ejected(out, result.failure, now);

  const head = card.change.work?.head ?? '';
  const count = sentBack?.head === head ? sentBack.count + 1 : 1;
  const until = now + card.settings.policy.poll * 2 ** Math.min(count - 1, 8);
  const reason = count >= SEND_BACKS ? ('merge_blocked' as const) : null;
  const back = update(out, {
    gate: { result: null },
    pullRequest: { checks: null },
    merge: { sentBack: { head, count } },
    // When verifying again has changed nothing, the cause lies outside the card, and only time can mend it.
    control: { hold: count > 1 ? { reason, text: result.text, until } : null },
  });
  return tell(back, now, result.text);
}

/** Its pull request's own checks pass after each repair, so the rounds are counted apart from theirs. */
function ejected(card: Card, failure: Failure, now: number): Card {
  const { ejections } = card.pullRequest;
  const checks = { head: card.change.work?.head ?? '', failure };
  const next = update(card, { pullRequest: { checks, repairs: ejections, ejections: ejections + 1 } });
  return tell(next, now, `The hosted check ${failure.name} failed in the code host's merge queue.`);
}

export function released(
  card: Card,
  { failure, undone, turnedOff }: Extract<CardEvent, { kind: 'released' }>,
  now: number,
): Card {
  if (!card.merge.release) return card;
  if (failure) return update(card, { merge: { release: { state: 'failed', text: failure } } });
  const ended = update(card, { merge: { release: null } });
  if (turnedOff) return tell(ended, now, 'It was not released: the charter has no `release` any more.');
  return tell(ended, now, undone ? 'A later commit undoes it, and that is live.' : 'It is live.');
}
