// The turns that write: test, implement, repair, fix and resolve.
import { tail } from '../limits.ts';
import { DISPUTES, REPAIRS } from '../policy.ts';
import type { FrozenFiles, Job, Objection, TurnOutcome } from '../steps.ts';
import { say } from '../text/asks.ts';
import { fenced, paragraphs } from '../text/markdown.ts';
import { blocks, type Claim, type WritingRole } from '../turn/roles.ts';
import { tell, troubled } from '../work-item/history.ts';
import { parked, update } from '../work-item/state.ts';
import type { TurnRule } from '../work-item/turns.ts';
import { cardTurn } from './inputs.ts';
import type { Card } from './state.ts';
import { unlessLanded } from './turn.ts';

export function writing(role: WritingRole): TurnRule<Card> {
  return unlessLanded(role, {
    begin: (card, now) => (card.change.job?.role === role ? card : withJob(card, role, now)),
    input(card) {
      const { verdict } = card.review;
      const findings = role === 'fix' && verdict && !verdict.waiver ? verdict.findings.filter(blocks) : [];
      return { ...cardTurn(card, role), findings };
    },
    keep: (card, { work }) => (work ? update(card, { change: { work } }) : card),
    answered,
  });
}

/** Starting a job is what counts as a round, however many turns it then takes. */
function withJob(card: Card, role: WritingRole, now: number): Card {
  const { change, gate, review, pullRequest } = card;
  const from = role === 'implement' ? null : (change.work?.head ?? null);
  const failure = role === 'repair' ? (gate.result?.failure ?? pullRequest.checks?.failure ?? null) : null;
  const failsOnBase = role === 'repair' && Boolean(gate.result?.onBaseToo);
  const noted = failure ? troubled(card, 'repair', `${failure.name}\n${tail(failure.tail, 800)}`, now) : card;
  const next = update(noted, {
    change: { job: { role, from, failure, failsOnBase, correction: null, corrected: false } },
  });
  if (role === 'repair' && gate.result?.failure) {
    return update(next, {
      gate: { repairs: gate.repairs + 1, repairedOnRedBase: gate.repairedOnRedBase || failsOnBase },
    });
  }
  if (role === 'repair') return update(next, { pullRequest: { repairs: pullRequest.repairs + 1 } });
  const forFindings = role === 'fix' && change.feedbackApplied === change.feedback;
  return forFindings ? update(next, { review: { fixes: review.fixes + 1 } }) : next;
}

function answered(card: Card, outcome: TurnOutcome, began: Card, now: number): Card {
  const { job } = card.change;
  if (outcome.kind === 'hazard') {
    const corrected = update(card, { change: { job: job && { ...job, correction: outcome.text } } });
    return parked(corrected, 'out_of_scope', outcome.text);
  }
  if (outcome.kind !== 'claimed' || !job) return card;
  if (outcome.objection) return objected(card, job, outcome.objection, now);

  const { claim } = outcome;
  if (claim.status === 'needs_input') return update(card, { change: { question: claim.question } });
  if (claim.status === 'dispute') return disputed(card, job, claim, now);
  const { work } = card.change;
  if (claim.status === 'plan_wrong' || (claim.status === 'no_change' && (!work || work.head === work.base))) {
    return parked(card, 'plan_wrong', say.planWrong(claim.reason));
  }
  const said = claim.status === 'done' ? claim.summary : `No change: ${claim.reason}`;
  const noted = claim.status === 'done' && claim.friction ? troubled(card, 'friction', claim.friction, now) : card;
  const done = tell(update(noted, { change: { job: null } }), now, said);
  return jobDone(done, job, began, { said, changed: claim.status === 'done', files: outcome.frozen ?? {} });
}

function jobDone(
  card: Card,
  { role }: Job,
  began: Card,
  did: { said: string; changed: boolean; files: FrozenFiles },
): Card {
  const revision = began.draft.contract?.revision ?? null;
  const feedbackApplied = began.change.feedback;
  if (role === 'test') {
    const note = card.change.frozen?.note ? did.said : null;
    return update(card, { change: { frozen: { revision, files: did.files, note } } });
  }
  if (role === 'resolve') return update(card, { change: { conflicts: [] } });
  if (role === 'implement') return update(card, { change: { feedbackApplied, implemented: revision } });
  if (role === 'fix') {
    return update(card, { change: { feedbackApplied }, review: did.changed ? {} : { verdict: null, ballot: [] } });
  }
  if (did.changed) return card;
  if (card.gate.result?.failure) return update(card, { gate: { result: null, again: true } });
  // The factory cannot run a hosted check again, so a person has to.
  return update(card, { pullRequest: { repairs: REPAIRS } });
}

function objected(card: Card, job: Job, { kind, text }: Objection, now: number): Card {
  const corrected = tell(update(card, { change: { job: { ...job, correction: text, corrected: true } } }), now, text);
  if (!job.corrected) return corrected;
  const reason = kind === 'scope' ? 'out_of_scope' : job.role === 'resolve' ? 'conflict' : 'disagreement';
  return parked(corrected, reason, text);
}

function disputed(card: Card, job: Job, claim: Extract<Claim, { status: 'dispute' }>, now: number): Card {
  const { frozen, disputes } = card.change;
  const note = paragraphs(claim.reason, fenced(claim.reproduction));
  if (!frozen || job.role === 'test') return parked(card, 'plan_wrong', say.planWrong(claim.reason));
  if (disputes >= DISPUTES) return parked(card, 'plan_wrong', say.testsDisputed(note));
  const change = { job: null, disputes: disputes + 1, frozen: { ...frozen, revision: null, note } };
  return tell(update(card, { change }), now, `The frozen tests are disputed: ${claim.reason}`);
}
