import { hashOf } from '../hash.ts';
import { clip, LIMITS } from '../limits.ts';
import { progressed } from '../plan/results.ts';
import { type Assignment, NEW_PLAN, type Progress } from '../plan/state.ts';
import type { Settings } from '../policy.ts';
import type { PersonReview, PullRequest } from '../ports/code-host.ts';
import type { LandResult } from '../steps.ts';
import { labelled } from '../work-item/labels.ts';
import type { Guidance } from './contract.ts';
import { endAsk } from './present.ts';
import { backToContract, drop, withFeedback } from './replies.ts';
import { type Card, changeName, type Pull, ruled, type Source, tell, textOf, UNSTOPPED } from './state.ts';
import { type Failure, type Gate, short } from './work.ts';

/** How often the queue may send the same head back before the card stops asking. */
const SEND_BACKS = 3;

/** What the project's poll, the fleet, the merge queue, the release and other cards tell a card. */
export type News =
  | { kind: 'source'; source: Source }
  | { kind: 'withdrawn'; why: string }
  | { kind: 'settings'; settings: Settings }
  | { kind: 'pull'; pull: PullRequest }
  | { kind: 'checks'; head: string; failure: Failure | null }
  | { kind: 'wake' }
  | { kind: 'assignment'; assignment: Assignment }
  | { kind: 'progress'; progress: Progress }
  /** `failure` is null when the card's commit is live. */
  | { kind: 'released'; failure: string | null }
  | { kind: 'landing'; ticket: string; result: LandResult };

export function learn(card: Card, news: News, now: number): Card {
  switch (news.kind) {
    case 'source':
      return edited(card, news.source, now);
    case 'withdrawn':
      return drop(card, news.why);
    case 'settings':
      return resettled(card, news.settings);
    case 'pull':
      return card.pull?.number === news.pull.number ? observed(card, card.pull, news.pull, now) : card;
    case 'checks':
      return news.head === card.work?.head ? checked(card, news, now) : card;
    case 'wake':
      return woken(card);
    case 'assignment':
      return assigned(card, news.assignment);
    case 'progress':
      return card.plan ? progressed(card, card.plan, news.progress, now) : card;
    case 'released':
      return released(card, news.failure, now);
    case 'landing':
      return landed(card, news.ticket, news.result, now);
    default:
      throw new TypeError('That is no news.');
  }
}

const woken = (card: Card): Card => ({ ...card, hold: null, wakes: card.wakes + 1 });

function assigned(card: Card, assignment: Assignment): Card {
  const stops = assignment.paused && assignment.interrupts !== card.assignment?.interrupts;
  return { ...woken(card), assignment, interrupts: card.interrupts + Number(stops) };
}

function edited(card: Card, source: Source, now: number): Card {
  // What could not be read is no edit: the last good text stays until the card is mended.
  if (source.problem) return { ...card, source: { ...card.source, problem: source.problem } };
  if (card.merged || card.dropped) return { ...card, source };
  // Two labels are seldom added at once, so the plan label still counts while no work has begun.
  if (labelled(source, 'plan') && !card.plan && !card.work && !card.job && !card.assignment) {
    const plan = { plan: NEW_PLAN, contract: null, contractApproval: null, interrupts: card.interrupts + 1 };
    return tell({ ...backToContract(card), ...plan, source }, now, 'The card has become a plan.');
  }
  if (textOf(source) === textOf(card.source)) return { ...card, source };
  return tell({ ...backToContract(card), source }, now, 'The card was edited.');
}

function released(card: Card, text: string | null, now: number): Card {
  if (!card.release) return card;
  return text ? { ...card, release: { state: 'failed', text } } : tell({ ...card, release: null }, now, 'It is live.');
}

function resettled(card: Card, settings: Settings): Card {
  if (!settings.policy) throw new TypeError('Those are no settings.');
  // A poll that began before a change may still be telling cards what it knew.
  if (settings.epoch < card.settings.epoch) return card;
  const stops = settings.paused === 'now' && card.settings.paused !== 'now';
  // What was red on a red base says nothing about the card.
  const excused = card.gate?.failure && card.settings.redBase && !settings.redBase && { gate: null, gateAgain: true };
  return { ...woken(card), ...excused, settings, interrupts: card.interrupts + Number(stops) };
}

export function merged(card: Card, commit: string, now: number, gate: Gate | null = null): Card {
  if (card.merged) return { ...card, merged: { ...card.merged, gate: card.merged.gate ?? gate } };
  const changes = { ...UNSTOPPED, dropped: null, finished: false, endedAt: null, interrupts: card.interrupts + 1 };
  // Feedback that came too late for this change is followed up.
  const late = card.guidance.slice(card.offered ?? card.guidance.length).filter(({ question }) => !question);
  const flakyTrees = gate?.flaky ? [...new Set([...card.flakyTrees, gate.tree])] : card.flakyTrees;
  const kept = { flakyTrees, followUps: late, ...((card.ticket || card.doubt) && card.ticketed) };
  return tell({ ...card, ...changes, ...kept, merged: { commit, at: now, gate } }, now, `Merged as ${short(commit)}.`);
}

function observed(card: Card, known: Pull, pull: PullRequest, now: number): Card {
  const reviews = pull.reviews.filter(({ id }) => !known.reviews.includes(id));
  const taken = { ...known, seen: hashOf(pull, 16), reviews: [...known.reviews, ...reviews.map(({ id }) => id)] };
  let next: Card = { ...card, pull: taken };
  const commit = card.merged?.commit ?? pull.mergedCommit;
  if (commit) {
    const done = merged(next, commit, now);
    return { ...done, followUps: [...done.followUps, ...reviews.filter(wantsChanges).map(feedbackIn)] };
  }
  if (pull.state === 'closed') return drop(next, 'Its pull request was closed.');
  if (card.dropped) return next;

  const approval = card.mergeApproval;
  if (approval?.by.via === 'review' && !pull.reviews.some(({ id }) => id === approval.id)) {
    next = tell({ ...next, mergeApproval: null }, now, `The approving review of ${approval.by.name} was withdrawn.`);
  }
  // What blocked the merge may be gone, so the ticket is filed again and tried at once.
  if (card.ticket?.held?.reason) next = { ...next, ticket: { ...card.ticket, of: '' } };
  // Verifying takes in whatever a person pushed.
  if (known.head && pull.head !== known.head) next = { ...next, gate: null };
  return reviews.reduce((reviewing, review) => reviewed(reviewing, review, now), next);
}

export const wantsChanges = ({ verdict }: PersonReview): boolean => verdict === 'changes_requested';

function feedbackIn({ id, author, text }: PersonReview): Guidance {
  return { id, by: author, text: clip(text.trim(), LIMITS.reply / 4) || 'Changes were requested, with no comment.' };
}

function reviewed(card: Card, review: PersonReview, now: number): Card {
  const { id, author } = review;
  const { contract, work } = card;
  if (wantsChanges(review)) {
    const done = `Changes requested by ${author} (review).`;
    return tell(endAsk(withFeedback(card, feedbackIn(review)), now, done), now, done);
  }
  const current = contract && work && review.commit === work.head && card.verdict?.of === changeName(contract, work);
  if (!current) return card;
  const mergeApproval = { id, of: changeName(contract, work), by: { name: author, via: 'review' }, at: now };
  const done = `Merge approved by ${author} (review).`;
  return tell(
    {
      ...(card.ask?.kind === 'merge' ? endAsk(card, now, done) : card),
      mergeApproval,
      rulings: ruled(card, true).rulings,
    },
    now,
    done,
  );
}

function checked(card: Card, { head, failure }: { head: string; failure: Failure | null }, now: number): Card {
  if (card.checks?.head === head) return card;
  const next = { ...card, checks: { head, failure }, checkRepairs: failure ? card.checkRepairs : 0 };
  return tell(next, now, failure ? `The hosted check ${failure.name} failed.` : 'Hosted checks passed.');
}

function landed(card: Card, ticketId: string, result: LandResult, now: number): Card {
  const { ticket } = card;
  if (result.kind === 'merged') return { ...merged(card, result.commit, now, result.gate), ticket: null };
  if (ticket?.id !== ticketId) return card;
  if (result.kind === 'held') return { ...card, ticket: { ...ticket, held: result } };

  const out = { ...card, ticket: null };
  if (result.kind === 'withdrawn') return out;
  if (result.kind === 'hostLost') return { ...out, host: null, gate: null, doubt: result.doubt ?? null };

  const head = card.work?.head ?? '';
  const count = card.sentBack?.head === head ? card.sentBack.count + 1 : 1;
  const until = now + card.settings.policy.poll * 2 ** Math.min(count - 1, 8);
  const reason = count >= SEND_BACKS ? ('merge_blocked' as const) : null;
  // When verifying again has changed nothing, the cause lies outside the card, and only time can mend it.
  const hold = count > 1 ? { reason, text: result.text, until } : null;
  return tell({ ...out, gate: null, checks: null, sentBack: { head, count }, hold }, now, result.text);
}
