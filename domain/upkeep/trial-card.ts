// A trial is a card that starts from a past commit, follows the usual rules, and ends where it would have merged.
// No person is behind it, so this says what becomes of each ask.

import { awaitedCard, waitEnded } from '../card/needed-card.ts';
import { probeOf } from '../card/probe.ts';
import { isReport } from '../card/report.ts';
import { isRevertDue } from '../card/revert.ts';
import { CARD_RULES } from '../card/rules.ts';
import { type Card, newCard } from '../card/state.ts';
import type { Work } from '../card/work.ts';
import { migrateItem } from '../migrations/migrate.ts';
import { type Policy, settingsFor } from '../policy.ts';
import { type Artifacts, nullIfDamaged, readJson } from '../ports/artifacts.ts';
import { blocks } from '../turn/roles.ts';
import type { ParkReason } from '../work-item/ask.ts';
import type { CardId } from '../work-item/names.ts';
import { applyReply } from '../work-item/replies.ts';
import type { Intent } from '../work-item/reply.ts';
import { updateStatus } from '../work-item/rules.ts';
import { UNSTOPPED, update } from '../work-item/state.ts';
import type { Arm, Attempt, Case } from './trials.ts';

/** Behind every card of a team's own. */
export const LAST = 100;
const QUESTIONS_ANSWERED = 2;
const NO_ANSWER = 'Nobody can answer this. Go by the card and the code, and choose what seems likeliest.';
/** Longer than any wait after a failure or an overload. */
const LONGEST_REST = 30 * 60_000;

export interface Parked {
  reason: ParkReason | 'question' | 'waiting';
  text: string;
}

export interface Trial {
  card: Card;
  /** How long its steps took, without the waits for budget. */
  took: number;
  /** The commit that the reviewers saw first. */
  firstReviewed: string | null;
  /** How it stood when the readiness check parked it. It goes on all the same, to show what that spared. */
  unready: (Parked & { asks: number; turns: number; took: number }) | null;
}

/** Between two runs of a workflow: a trial that is under way, or what came of it. */
export type StoredTrial<Result> = { version: 1 } & ({ trial: Trial } | { result: Result });

export const storedTrialRef = (id: string): string => `trial-cards/${id}.json`;

export const readStoredTrial = <Result>(artifacts: Artifacts, id: string): Promise<StoredTrial<Result> | null> =>
  readJson<StoredTrial<Result>>(artifacts, storedTrialRef(id)).catch(nullIfDamaged);

export interface TrialOrder extends CardId, Pick<Case, 'title' | 'body' | 'base'> {
  /** One that has been begun under this id goes on, and one that has ended is not run again. */
  id: string;
  arm: Arm;
  /** False for an outsider's text. */
  trusted?: boolean;
  /** With these, it begins at `implement`, and ends before any repair or fix. */
  firstPass?: Pick<Case, 'contract' | 'guidance'>;
  /** A first pass whose change has been written already, on that host, begins at the gate. */
  written?: { work: Work; host: string | null };
}

function policyFor({ firstPass }: TrialOrder, { access: _, ...policy }: Policy): Policy {
  const alone = { ...policy, pullRequests: false, chat: false };
  return firstPass ? { ...alone, panel: policy.panel.slice(0, 1), frozenTests: false, evidence: undefined } : alone;
}

export function newTrial(order: TrialOrder, policy: Policy, runId: string, now: number): Trial {
  const { project, key, title, body, trusted = true, firstPass, written } = order;
  const source = {
    title,
    body,
    url: null,
    priority: LAST,
    blockedBy: [],
    problem: null,
    trusted,
  };
  const fresh = newCard({ project, key, source, settings: settingsFor(policyFor(order, policy)) }, runId, now);
  const card: Card = { ...fresh, past: { runId, commit: order.base, rules: order.arm.rules } };
  const begun = { took: 0, firstReviewed: null, unready: null };
  if (!firstPass) return { ...begun, card };
  const { contract, guidance } = firstPass;
  const draft = { contract, ready: contract.revision, stepsDone: contract.humanSteps ?? [] };
  const change = written ? { work: written.work, implemented: contract.revision } : {};
  const placement = { lastHost: written?.host ?? null };
  return { ...begun, card: update({ ...card, guidance }, { draft, change, placement }) };
}

/** By a fault of its host, or by an agent that failed before any model had answered. Any other park is the card's own. */
function isParkedFromOutside({ control, history }: Card): boolean {
  const last = history.turns.at(-1);
  const neverRan = last?.ending === 'failed' && last.costUsd === 0 && !last.tokens?.output;
  return control.faults > 0 || (control.park?.reason === 'failed' && neverRan);
}

/** Under today's policy, and without what had stopped it. */
export function resumedTrial(trial: Trial, order: TrialOrder, policy: Policy): Trial {
  const card = {
    ...(migrateItem(trial.card) as Card),
    past: trial.card.past,
    settings: settingsFor(policyFor(order, policy)),
  };
  const control = isParkedFromOutside(card) ? UNSTOPPED : { hold: null, overloads: 0 };
  return { ...trial, card: update(card, { control, placement: { host: null } }) };
}

/** Its host no longer has its work. The contract stays, and is not checked for readiness again. */
export function withoutWork(trial: Trial, now: number): Trial {
  const { card } = replied(trial, { kind: 'control', action: 'restart' }, now);
  return { ...trial, card: update(card, { draft: { ready: trial.card.draft.ready } }), firstReviewed: null };
}

export type Move = { trial: Trial } & (
  | { kind: 'step'; name: string }
  /** Until then, or until the test probe has ended. */
  | { kind: 'rest'; until: number | null }
  /** With no park, it would have merged, or its first pass is over. */
  | { kind: 'end'; parked: Parked | null }
  /** What stands in its way says nothing about the work. `all`: no other trial could go on either. */
  | { kind: 'blocked'; text: string; all: boolean }
);

/** What `decide` says, with every approval given at once and counted. */
export function nextMove(before: Trial, firstPass: boolean, now: number): Move {
  const next = CARD_RULES.decide(before.card, now);
  const { hold } = before.card.control;
  if (next.kind === 'close' || before.card.outcome)
    return { trial: before, kind: 'blocked', text: 'The card ended by itself.', all: false };
  if (next.kind === 'ask' && (next.ask.reason === 'base_red' || hold?.reason || isParkedFromOutside(before.card)))
    return { trial: before, kind: 'blocked', text: next.ask.text, all: next.ask.reason === 'usage_limit' };

  const card = updateStatus(CARD_RULES, before.card, next, now);
  const trial = { ...before, card };
  const end = (parked: Parked | null): Move => ({ trial, kind: 'end', parked });
  const goOn = (changed: Trial): Move => nextMove(changed, firstPass, now);
  if (isReport(card) || isRevertDue(card))
    return end({ reason: 'plan_wrong', text: 'The card was not taken for a change to write.' });
  const needed = awaitedCard(card);
  // No other card will ever merge into its base.
  if (needed) return goOn({ ...trial, card: waitEnded(card, needed.key, { kind: 'unknown' }, now) });
  if (next.kind === 'wait') {
    const rests = next.until === null ? !hold && probeOf(card)?.pending : next.until - now <= LONGEST_REST;
    return rests ? { trial, kind: 'rest', until: next.until } : end({ reason: 'waiting', text: next.text });
  }
  if (next.kind === 'step') {
    const { name } = next;
    if (name === 'enqueue' || (firstPass && (name === 'repair' || name === 'fix'))) return end(null);
    const firstReviewed = trial.firstReviewed ?? (name === 'review' ? (card.change.work?.head ?? null) : null);
    return { trial: { ...trial, firstReviewed }, kind: 'step', name };
  }

  const { kind, reason = 'question', text } = next.ask;
  if (kind === 'contract' || kind === 'merge') return goOn(replied(trial, { kind: 'approve' }, now));
  const answers = card.guidance.filter(({ text }) => text === NO_ANSWER).length;
  if (kind === 'question' && !firstPass && answers < QUESTIONS_ANSWERED)
    return goOn(replied(trial, { kind: 'answer', text: NO_ANSWER }, now));

  const { asked, turns } = card.history;
  if (reason !== 'plan_wrong' || turns.at(-1)?.role !== 'readiness') return end({ reason, text });
  const unready = trial.unready ?? { reason, text, asks: asked.length, turns: turns.length, took: trial.took };
  const ready = card.draft.contract?.revision ?? null;
  return goOn({ ...trial, unready, card: update(card, { control: UNSTOPPED, draft: { ready } }) });
}

function replied(trial: Trial, intent: Intent, now: number): Trial {
  const { replies, display } = trial.card;
  const reply = {
    ...intent,
    id: `trial-${replies.length}`,
    askId: display.ask?.id ?? null,
    by: { name: 'Jidoka', via: 'a trial' },
  };
  const card = applyReply(CARD_RULES.replies, trial.card, reply, now);
  const outcome = card.replies.at(-1);
  if (outcome?.status !== 'accepted') throw new Error(outcome?.text);
  return { ...trial, card };
}

/** What a first pass came to. Throws where the agent gave no answer, since that says nothing about what is on trial. */
export function attemptOf({ card: { gate, review, spend } }: Trial, parked: Parked | null): Attempt {
  if (parked?.reason === 'failed' || parked?.reason === 'budget') throw new Error(parked.text);
  const green = Boolean(gate.result && !gate.result.failure);
  return { green, blocking: review.verdict?.findings.filter(blocks).length ?? 0, costUsd: spend.usd };
}
