// Publishing the pull request, and taking in its reviews and its hosted checks.

import { replyDenial } from '../access/cards.ts';
import { hashOf } from '../hash.ts';
import { clip, LIMITS } from '../limits.ts';
import type { PublishResult, PublishStep } from '../merge-steps.ts';
import type { PersonReview, PullRequest } from '../ports/code-host.ts';
import { pullRequestBody, templateAnswers } from '../text/change.ts';
import { code } from '../text/markdown.ts';
import { sayOfPeople } from '../text/take-over.ts';
import type { Finding } from '../turn/roles.ts';
import { endAsk } from '../work-item/asks.ts';
import { tell } from '../work-item/history.ts';
import { hasRoomFor } from '../work-item/replies.ts';
import { intentOf, type Sender } from '../work-item/reply.ts';
import { dropped, mergeOf, update } from '../work-item/state.ts';
import type { RunningStep, StepRule } from '../work-item/step.ts';
import type { Guidance } from './contract.ts';
import { lacksEvidence, lateEvidence } from './description.ts';
import { cardStep } from './inputs.ts';
import { merged, withTicketRenewed } from './merge.ts';
import { branchOf, branchRef, refsOf } from './refs.ts';
import { withFeedback } from './replies.ts';
import { ruled } from './review.ts';
import { type Card, currentChange, type Pull, underWay } from './state.ts';
import { type Failure, short } from './work.ts';

const whyClosed = ({ mergedInto }: Pick<PullRequest, 'mergedInto'>): string =>
  mergedInto
    ? `Its pull request was merged into ${code(mergedInto)}, which is not the project's base.`
    : 'Its pull request was closed.';

/** A pull request that was merged into another branch has landed nothing, so it counts as closed. */
export async function judgedAgainst(pull: PullRequest, base: () => Promise<string>): Promise<PullRequest> {
  const { state, baseBranch } = pull;
  if (state !== 'merged' || !baseBranch || baseBranch === (await base())) return pull;
  return { ...pull, state: 'closed', mergedCommit: null, mergedInto: baseBranch };
}

export const publish = { status: 'Publishing the pull request.', input, fold } satisfies StepRule<Card, PublishResult>;

function input(card: Card): PublishStep {
  const { contract, work } = underWay(card);
  const { pull } = card.pullRequest;
  const { verdict } = card.review;
  const findings = verdict?.findings.filter((finding) => !pull?.findings?.includes(nameOf(finding))) ?? [];
  return {
    ...cardStep(card, 'publish'),
    work,
    branch: branchOf(card),
    refs: refsOf(card),
    theirs: card.take.setAside,
    number: pull?.number ?? null,
    title: card.gate.message?.subject ?? card.source.title,
    cardUrl: card.source.url,
    answers: templateAnswers(card),
    body: pullRequestBody(card, contract),
    review: { id: verdict?.id ?? '', findings },
  };
}

/** Null unless the pull request is of the card's change as it stands, and lacks some of its evidence. */
export function outdatedDescription(card: Card): { shows: string; step: PublishStep } | null {
  // The queue needs the card's workspace, and is not to wait for this. What is left to say then, `finish` says.
  if (card.outcome || card.merge.ticket || card.change.job || !lacksEvidence(card)) return null;
  return { shows: lateEvidence(card), step: input(card) };
}

const nameOf = ({ severity, file, text }: Finding): string => hashOf([severity, file, text], 8);

function fold(card: Card, result: PublishResult, { began }: RunningStep<Card>, now: number): Card {
  if (result.kind === 'merged') return merged(card, result.commit, now);
  if (result.kind === 'closed') return dropped(card, whyClosed(result));
  if (result.kind === 'branchMoved') return update(card, { gate: { result: null } });
  const { head } = underWay(began).work;
  const pull = {
    number: result.number,
    url: result.url,
    head: card.control.restarts === began.control.restarts ? head : null,
    verdict: began.review.verdict?.id ?? '',
    publishedAt: now,
    seen: null,
    reviews: card.pullRequest.pull?.reviews ?? [],
    findings: began.review.verdict?.findings.map(nameOf),
    shows: lateEvidence(began),
  };
  const seen = { ...card.change.seen, ...(pull.head && { [branchRef(branchOf(card))]: head }) };
  const told = result.kept ? tell(card, now, sayOfPeople.kept([result.kept])) : card;
  const next = update(told, {
    change: { seen },
    pullRequest: { pull },
    merge: { guidanceTaken: began.guidance.length },
  });
  return tell(next, now, `Published ${short(head)} in ${result.url}.`);
}

/** Takes in the pull request as the poll has seen it. */
export function pullSeen(before: Card, known: Pull, pull: PullRequest, now: number): Card {
  const reviews = pull.reviews.filter(({ id }) => !known.reviews.includes(id));
  const taken = { ...known, seen: hashOf(pull, 16), reviews: [...known.reviews, ...reviews.map(({ id }) => id)] };
  let card = update(before, { pullRequest: { pull: taken } });
  const commit = mergeOf(card)?.commit ?? pull.mergedCommit;
  if (commit) {
    card = merged(card, commit, now);
    const late = reviews
      .filter((review) => wantsChanges(review) && !reviewDenial(card, review))
      .map((review) => feedbackIn(card, review));
    return update(card, { closing: { followUps: [...card.closing.followUps, ...late] } });
  }
  if (pull.state === 'closed') return dropped(card, whyClosed(pull));
  if (card.outcome) return card;

  const { approval, ticket } = card.merge;
  if (approval?.by.via === 'review' && !pull.reviews.some(({ id }) => id === approval.id)) {
    const text = `The approving review of ${approval.by.name} was withdrawn.`;
    card = tell(update(card, { merge: { approval: null } }), now, text);
  }
  // What blocked the merge may be gone.
  if (ticket?.held?.reason) card = withTicketRenewed(card);
  // Verifying takes in whatever a person pushed.
  if (known.head && pull.head !== known.head) card = update(card, { gate: { result: null } });
  return reviews.reduce((reviewing, review) => reviewed(reviewing, review, now), card);
}

export const wantsChanges = ({ verdict }: PersonReview): boolean => verdict !== 'approved';

function reviewerOf({ author, account = `code-host:${author}` }: PersonReview): Sender {
  return { name: author, via: 'review', identifiedBy: 'code-host', account };
}

const reviewDenial = (card: Card, review: PersonReview): string | null =>
  replyDenial(card, reviewerOf(review), intentOf(wantsChanges(review) ? 'feedback' : 'approve'));

/** A review cannot be sent back as a reply can, so on a full card only its text is left out. */
function feedbackIn(card: Card, review: PersonReview): Guidance {
  const { id, author: by, text } = review;
  const said = clip(text.trim(), LIMITS.reply / 4) || 'Changes were requested, with no comment.';
  const kept = hasRoomFor(card, said) ? said : 'Changes were requested on the pull request.';
  return { id, by, account: reviewerOf(review).account, text: kept };
}

function reviewed(card: Card, review: PersonReview, now: number): Card {
  const { id, author } = review;
  const denied = reviewDenial(card, review);
  if (denied) return tell(card, now, `Ignored a review: ${denied}`);
  if (wantsChanges(review)) {
    const done = `${review.verdict === 'commented' ? 'Comments given' : 'Changes requested'} by ${author} (review).`;
    return tell(endAsk(withFeedback(card, feedbackIn(card, review)), now, done), now, done);
  }
  const of = currentChange(card);
  if (!of || review.commit !== card.change.work?.head || card.review.verdict?.of !== of) return card;
  const done = `Merge approved by ${author} (review).`;
  const settled = card.display.ask?.kind === 'merge' ? endAsk(card, now, done) : card;
  const approval = { id, of, by: reviewerOf(review), at: now };
  return tell(update(ruled(settled, true), { merge: { approval } }), now, done);
}

export function checksSeen(card: Card, head: string, failure: Failure | null, now: number): Card {
  const { checks, repairs } = card.pullRequest;
  if (head !== card.change.work?.head || checks?.head === head) return card;
  const next = update(card, { pullRequest: { checks: { head, failure }, repairs: failure ? repairs : 0 } });
  return tell(next, now, failure ? `The hosted check ${failure.name} failed.` : 'Hosted checks passed.');
}
