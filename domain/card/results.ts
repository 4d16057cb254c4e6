import { tail } from '../limits.ts';
import { afterPlanStep } from '../plan/results.ts';
import { backoff } from '../policy.ts';
import type { Fault, Job, PublishResult, VerifyResult } from '../steps.ts';
import { say } from '../text/asks.ts';
import { writes } from '../turn/roles.ts';
import { type Begun, held, type Result } from './begun.ts';
import { merged } from './news.ts';
import type { Step } from './next.ts';
import { hostStep, ticketFor, underWay } from './orders.ts';
import { drop } from './replies.ts';
import { type Card, headName, tell, troubled } from './state.ts';
import { afterTurn, bookTurn, failed, STALLED } from './turns.ts';
import { short } from './work.ts';

export function begin(before: Card, step: Step, now: number): Begun {
  let card: Card = { ...before, steps: before.steps + 1, hold: null };
  if (step.kind === 'turn' && writes(step.role) && card.job?.role !== step.role) card = withJob(card, step.role, now);
  if (step.kind === 'enqueue') {
    const { contract, work } = underWay(card);
    const { guidance, verdict, mergeApproval } = card;
    const ticket = { id: ticketFor(card).id, of: headName(contract, work), withdrawing: false, held: null };
    card = { ...card, ticket, offered: guidance.length, ticketed: { work, verdict, mergeApproval } };
  }
  if (step.kind === 'release') card = { ...card, release: { state: 'waiting' } };
  if (step.kind === 'withdraw') card = { ...card, ticket: card.ticket && { ...card.ticket, withdrawing: true } };

  const log = logNameOf(step);
  const again = before.release?.state === 'again';
  return { step, at: now, again, card: log ? tell(card, now, card.status, hostStep(card, log).log) : card };
}

function logNameOf(step: Step): string | undefined {
  if (step.kind === 'turn') return step.role;
  const names: Partial<Record<Step['kind'], string>> = {
    verify: 'gate',
    enqueue: 'landing',
    finish: 'finish',
    prove: 'proof',
    release: 'release',
  };
  return names[step.kind];
}

/** Starting a job is what counts as a round, however many turns it then takes. */
function withJob(card: Card, role: Job['role'], now: number): Card {
  const from = role === 'implement' ? null : (card.work?.head ?? null);
  const failure = role === 'repair' ? (card.gate?.failure ?? card.checks?.failure ?? null) : null;
  const noted = failure ? troubled(card, 'repair', `${failure.name}\n${tail(failure.tail, 800)}`, now) : card;
  const failsOnBase = role === 'repair' && Boolean(card.gate?.onBaseToo);
  const next = { ...noted, job: { role, from, failure, failsOnBase, correction: null, corrected: false } };
  if (role === 'repair' && card.gate?.failure) {
    return { ...next, repairs: card.repairs + 1, repairedOnRedBase: card.repairedOnRedBase || failsOnBase };
  }
  if (role === 'repair') return { ...next, checkRepairs: card.checkRepairs + 1 };
  if (role === 'fix' && card.heard === card.feedback) return { ...next, fixes: card.fixes + 1 };
  return next;
}

export function fold(current: Card, begun: Begun, result: Result, now: number): Card {
  const booked = bookTurn(current, begun, result, now);
  if (result.kind === 'fault') return faulted(booked, begun, result.fault, now);
  const card = { ...booked, faults: result.kind === 'place' ? booked.faults : 0 };
  const restarted = card.restarts !== begun.card.restarts;

  switch (result.kind) {
    case 'turn':
      return restarted || card.merged || card.dropped ? card : afterTurn(card, begun, result.turn, now);
    case 'verify':
      return restarted ? card : verified(card, begun, result.verified, now);
    case 'publish':
      return published(card, begun, result.published, now);
    case 'trace':
      return { ...(result.commit ? merged(card, result.commit, now) : card), doubt: null };
    case 'place':
      return placed(card, begun, result.host, now);
    case 'finish': {
      const release = result.finished.releaseDue ? { state: 'due' as const } : null;
      return { ...card, release, finished: Boolean(card.merged) === Boolean(begun.card.merged) };
    }
    case 'followUp':
      return tell({ ...card, followUps: card.followUps.slice(1) }, now, `Filed the follow-up ${result.key}.`);
    case 'end':
      return Boolean(card.merged) === Boolean(begun.card.merged) ? { ...card, endedAt: now } : card;
    case 'enqueue':
    case 'withdraw':
    case 'release':
      return card;
    default:
      return card.plan ? afterPlanStep(card, card.plan, begun, result, now) : card;
  }
}

function verified(before: Card, begun: Begun, result: VerifyResult, now: number): Card {
  if (result.kind === 'merged') return merged(before, result.commit, now);
  const { work } = result;
  const card = { ...before, work };
  if (result.kind === 'conflict') return tell({ ...card, conflicts: result.paths }, now, say.conflict(result.paths));
  if (result.kind !== 'gated' && card.basis !== begun.card.basis) return card;
  if (result.kind === 'outOfScope') return { ...card, park: { reason: 'out_of_scope', text: result.text } };
  if (result.kind === 'thawed') {
    return tell(
      { ...card, frozen: card.frozen && { ...card.frozen, revision: null, note: result.text } },
      now,
      result.text,
    );
  }
  if (result.kind === 'empty') return { ...card, implemented: null, park: { reason: 'plan_wrong', text: say.empty } };

  const { contract } = underWay(begun.card);
  const { gate, overview, passOnBase } = result;
  const gated: Card = {
    ...card,
    gate: { ...gate, of: headName(contract, work) },
    gateAgain: false,
    excused: Boolean(gate.onBaseToo),
    settings: { ...card.settings, redBase: card.settings.redBase ?? result.redBase ?? null },
    overview,
    repairs: gate.failure ? card.repairs : 0,
    repairedOnRedBase: Boolean(gate.failure) && card.repairedOnRedBase,
    passOnBase: passOnBase ? { revision: contract.revision, checks: passOnBase } : card.passOnBase,
    flakyTrees: gate.flaky ? [...new Set([...card.flakyTrees, gate.tree])] : card.flakyTrees,
  };
  return tell(gated, now, say.gate(gate));
}

function published(card: Card, begun: Begun, result: PublishResult, now: number): Card {
  if (result.kind === 'merged') return merged(card, result.commit, now);
  if (result.kind === 'closed') return drop(card, 'Its pull request was closed.');
  if (result.kind === 'branchMoved') return { ...card, gate: null };
  const { head } = underWay(begun.card).work;
  const pull = {
    number: result.number,
    url: result.url,
    head: card.restarts === begun.card.restarts ? head : null,
    verdict: begun.card.verdict?.id ?? '',
    publishedAt: now,
    seen: null,
    reviews: card.pull?.reviews ?? [],
  };
  return tell(
    { ...card, pull, offered: begun.card.guidance.length },
    now,
    `Published ${short(head)} in ${result.url}.`,
  );
}

function placed(card: Card, begun: Begun, host: string | null, now: number): Card {
  if (host === card.lastHost && host) return { ...card, host, lostTurn: false };
  if (host) {
    const placement = card.placement + 1;
    const moved = tell({ ...card, host, lastHost: host, placement, lostTurn: false }, now, `Placed on ${host}.`);
    // The turn may be what took its host down, and one host after another would be paid to run it.
    return card.lostTurn ? { ...failed(moved, STALLED.message, false, now), faults: 0, hold: null } : moved;
  }
  // Hosts sweep up after a dropped card, so it does not wait for one.
  if (card.dropped && !card.doubt) return { ...card, finished: true };
  return held(card, begun, { reason: 'no_host', text: say.noHost(card.settings.policy), until: null });
}

function faulted(before: Card, { step, again }: Begun, fault: Fault, now: number): Card {
  const { policy } = before.settings;
  const queueing = step.kind === 'enqueue' || step.kind === 'withdraw';
  const release = step.kind === 'release' ? { state: again ? ('again' as const) : ('due' as const) } : before.release;
  const card = { ...before, release, ticket: queueing ? null : before.ticket };
  if (fault.kind === 'interrupted') return card;
  if (fault.kind === 'hostLost') {
    const lostTurn = step.kind === 'turn' && card.faults > 0;
    return tell({ ...card, host: null, lostTurn }, now, `The host ${card.host} takes no work.`);
  }

  const faults = card.faults + 1;
  const told = tell({ ...card, faults }, now, `That failed: ${fault.message}`);
  const ending = Boolean(card.merged || card.dropped);
  const hopeless = fault.kind === 'permanent' || faults >= policy.retry.attempts;
  if (hopeless && card.dropped && step.kind === 'finish') return { ...told, faults: 0, finished: true };
  if (fault.kind === 'permanent' && !ending) return { ...told, park: { reason: 'failed', text: fault.message } };
  if (faults === 1 && !hopeless) return told;
  // Trying again costs nothing, since a turn is answered from the journal. So it goes on after a person is told.
  const text = hopeless ? say.keepsTrying(fault.message) : say.triesAgain(fault.message);
  return { ...told, hold: { reason: hopeless ? 'failed' : null, text, until: now + backoff(policy, faults) } };
}
