// The turns that write: test, implement, repair, fix and resolve.
import { failureExcerpt } from '../gate/failure-lines.ts';
import { clip } from '../limits.ts';
import { DISPUTES, REPAIRS } from '../policy.ts';
import type { OfferedClaim } from '../schemas/outputs.ts';
import type { FrozenFiles } from '../steps.ts';
import { say } from '../text/asks.ts';
import { fenced, paragraphs } from '../text/markdown.ts';
import { blocks, type Claim, distinct, type Finding, type WritingRole } from '../turn/roles.ts';
import type { Job, Objection, TurnOutcome } from '../turn/step.ts';
import { tell, troubled } from '../work-item/history.ts';
import { parked, update } from '../work-item/state.ts';
import type { TurnRule } from '../work-item/turns.ts';
import { askedForAdvice, mayConsult } from './consult.ts';
import { cardTurn } from './inputs.ts';
import { askedForCard, mayWait } from './needed-card.ts';
import { widened } from './path-request.ts';
import { type Card, pathRequestOf } from './state.ts';
import { unlessLanded } from './turn.ts';

const NOTES_KEPT = 20;
const RESOLUTIONS_KEPT = 3;

export function writing(role: WritingRole): TurnRule<Card> {
  return unlessLanded(role, {
    begin: (card, now) => (card.change.job?.role === role ? card : withJob(card, role, now)),
    input(card) {
      const { verdict } = card.review;
      const findings = role === 'fix' && verdict && !verdict.waiver ? verdict.findings.filter(blocks) : [];
      const { knownLimits, needs } = card.change;
      const asked = { addedPaths: pathRequestOf(card)?.paths, waited: role === 'resolve' ? null : needs?.ending };
      return { ...cardTurn(card, role), findings, knownLimits, ...asked, offered: offeredTo(card, role) };
    },
    keep: (card, { work }) => (work ? update(card, { change: { work } }) : card),
    answered,
  });
}

function offeredTo(card: Card, role: WritingRole): OfferedClaim[] {
  return [
    // Only frozen tests can be disputed, and not by their author.
    ...(card.settings.policy.frozenTests && role !== 'test' ? (['dispute'] as const) : []),
    ...(mayConsult(card) ? (['needs_advice'] as const) : []),
    ...(mayWait(card, role) ? (['needs_card'] as const) : []),
  ];
}

/** Starting a job is what counts as a round, however many turns it then takes. */
function withJob(card: Card, role: WritingRole, now: number): Card {
  const { change, gate, review, pullRequest } = card;
  const from = role === 'implement' ? null : (change.work?.head ?? null);
  const failure = role === 'repair' ? (gate.result?.failure ?? pullRequest.checks?.failure ?? null) : null;
  const failsOnBase = role === 'repair' && Boolean(gate.result?.onBaseToo);
  const noted = failure ? troubled(card, 'repair', `${failure.name}\n${failureExcerpt(failure.tail, 800)}`, now) : card;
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
  if (claim.status === 'needs_advice') return askedForAdvice(card, job, claim.question, now);
  if (claim.status === 'needs_card') return askedForCard(card, job.role, claim, now);
  if (claim.status === 'dispute') return disputed(card, job, claim, now);
  if (claim.status === 'needs_path') {
    if (outcome.widening) return widened(card, outcome.widening, claim.reason, now);
    return parked(card, 'plan_wrong', say.forbiddenPaths(claim));
  }
  const { work } = card.change;
  if (claim.status === 'plan_wrong' || (claim.status === 'no_change' && (!work || work.head === work.base))) {
    return parked(card, 'plan_wrong', say.planWrong(claim.reason));
  }
  const said = claim.status === 'done' ? claim.summary : `No change: ${claim.reason}`;
  const noted = claim.status === 'done' ? withNotes(card, claim, now) : card;
  // A message is checked with the gate, which runs again after a change or a repair.
  const proposed = (claim.status === 'done' || job.role === 'repair') && claim.commit;
  const needs = job.role === 'resolve' ? card.change.needs : null;
  const done = tell(
    update(noted, { change: { job: null, needs, message: proposed || card.change.message } }),
    now,
    said,
  );
  return jobDone(done, job, began, { said, changed: claim.status === 'done', files: outcome.frozen ?? {} });
}

/** A turn may lift a limit, so its list replaces the last. Nothing that it does mends a bug that it was not sent to. */
function withNotes(card: Card, claim: Extract<Claim, { status: 'done' }>, now: number): Card {
  const as = (severity: Finding['severity'], notes: Omit<Finding, 'severity'>[]): Finding[] =>
    notes.map(({ file, line, text }) => ({ severity, file: clip(file, 300), line, text: clip(text, 1000) }));
  const knownLimits = claim.knownLimits ? as('minor', claim.knownLimits) : card.change.knownLimits;
  const otherBugs = distinct([...card.change.otherBugs, ...as('pre-existing', claim.otherBugs ?? [])]);
  const change = { knownLimits: knownLimits.slice(0, NOTES_KEPT), otherBugs: otherBugs.slice(0, NOTES_KEPT) };
  return update(claim.friction ? troubled(card, 'friction', claim.friction, now) : card, { change });
}

function jobDone(
  card: Card,
  { role, from }: Job,
  began: Card,
  did: { said: string; changed: boolean; files: FrozenFiles },
): Card {
  const revision = began.draft.contract?.revision ?? null;
  const unheard = card.guidance.slice(began.guidance.length).filter(({ question }) => !question);
  const feedbackApplied = card.change.feedback - unheard.length;
  if (role === 'test') {
    const note = card.change.frozen?.note ? did.said : null;
    return update(card, { change: { frozen: { revision, files: did.files, note } } });
  }
  if (role === 'resolve') {
    const to = card.change.work?.head;
    const resolutions = [...card.review.resolutions, ...(from && to ? [{ from, to }] : [])].slice(-RESOLUTIONS_KEPT);
    return update(card, { change: { conflicts: [] }, review: { resolutions } });
  }
  if (role === 'implement') return update(card, { change: { feedbackApplied, implemented: revision } });
  if (role === 'fix') {
    return update(card, { change: { feedbackApplied }, review: did.changed ? {} : { verdict: null, ballot: [] } });
  }
  const repaired = update(card, { change: { feedbackApplied } });
  if (did.changed) return repaired;
  if (card.gate.result?.failure) return update(repaired, { gate: { result: null, again: true } });
  // The factory cannot run a hosted check again, so a person has to.
  return update(repaired, { pullRequest: { repairs: REPAIRS } });
}

function objected(card: Card, job: Job, { kind, text }: Objection, now: number): Card {
  const corrected = tell(update(card, { change: { job: { ...job, correction: text, corrected: true } } }), now, text);
  if (!job.corrected) return corrected;
  const reason = kind === 'scope' ? 'out_of_scope' : job.role === 'resolve' ? 'conflict' : 'disagreement';
  return parked(corrected, reason, paragraphs(text, job.failure && say.stillRed('The change', job.failure)));
}

function disputed(card: Card, job: Job, claim: Extract<Claim, { status: 'dispute' }>, now: number): Card {
  const { frozen, disputes } = card.change;
  const note = paragraphs(claim.reason, fenced(claim.reproduction));
  if (!frozen || job.role === 'test') return parked(card, 'plan_wrong', say.planWrong(claim.reason));
  if (disputes >= DISPUTES) return parked(card, 'plan_wrong', say.testsDisputed(note));
  const change = { job: null, disputes: disputes + 1, frozen: { ...frozen, revision: null, note } };
  return tell(update(card, { change }), now, `The frozen tests are disputed: ${claim.reason}`);
}
