// When a plan has a fresh agent hold its work against its brief. That is a report card of its own, which the plan files
// while it rests and never waits for.
import { hashOf } from '../hash.ts';
import { backoff } from '../policy.ts';
import { DAY } from '../time.ts';
import { tell } from '../work-item/history.ts';
import { isPaused, textHash, update } from '../work-item/state.ts';
import { type Next, type StepRules, step } from '../work-item/step.ts';
import { currentProposal, type Plan, type Stewardship } from './state.ts';

const WEEK = 7 * DAY;
/** However many decisions come within this time, they get one report. */
const REST = 60 * 60_000;

function standingOf({ source, guidance, adopted, members }: Plan): NonNullable<Stewardship['seen']> {
  const cards = members.map(({ key, stage, mergedCommit }) => [key, stage === 'dropped', mergedCommit]);
  return { said: hashOf([textHash(source), guidance.length], 16), work: hashOf([adopted?.revision, cards], 16) };
}

/** Null while nothing has changed. A revision is seen once it has been agreed, and so is the text that led to it. */
function dueAt(plan: Plan): number | null {
  const { seen, at, notBefore } = plan.steward;
  const isAgreed = plan.adopted && plan.adopted.revision === currentProposal(plan)?.revision;
  // Beginning a step would end the hold.
  const isStopped = plan.outcome || isPaused(plan) || plan.control.hold || plan.source.problem;
  if (!plan.settings.policy.steward || !seen || !isAgreed || isStopped) return null;
  const { said, work } = standingOf(plan);
  if (said !== seen.said) return notBefore;
  return work === seen.work ? null : Math.max(notBefore, at + WEEK);
}

/** The plan's own steps go first. While it rests, it files the report card that is due, or wakes for the next. */
export function withSteward<Name extends string>(
  plan: Plan,
  next: Next<Name>,
  now: number,
): Next<Name | 'fileSteward'> {
  const due = dueAt(plan);
  if (due === null || next.kind === 'step' || next.kind === 'close') return next;
  return due <= now ? step(next.stage, 'fileSteward') : { ...next, until: Math.min(next.until ?? due, due) };
}

export function stewardChore({ steward, adopted, outcome, settings }: Plan): 'beginWatch' | 'dismissSteward' | null {
  if (outcome) return outcome.kind === 'dropped' && steward.key && !steward.dismissed ? 'dismissSteward' : null;
  return settings.policy.steward && adopted && !steward.seen ? 'beginWatch' : null;
}

/** Each takes a moment, and changes nothing of what the plan asks. */
export const STEWARD_STEPS = {
  beginWatch: {
    status: null,
    fold: (plan, _: unknown, __, now) => update(plan, { steward: { seen: standingOf(plan), at: now } }),
  },
  fileSteward: {
    status: null,
    optional: true,
    // A fault leaves the plan as it is now, so the wait before the next attempt is set beforehand.
    begin(plan, now) {
      const faults = plan.steward.faults + 1;
      return update(plan, { steward: { faults, notBefore: now + backoff(plan.settings.policy, faults) } });
    },
    fold(plan, key: string | null, { began }, now) {
      if (key === null) return plan;
      const count = plan.steward.count + 1;
      const steward = { seen: standingOf(began), at: now, notBefore: now + REST, count, key, faults: 0 };
      return tell(update(plan, { steward }), now, `Asked the steward for a report: ${key}.`);
    },
  },
  dismissSteward: { status: null, fold: (plan, _: unknown) => update(plan, { steward: { dismissed: true } }) },
} satisfies StepRules<Plan>;

/** Whether the steward may be shown the plan as it is now. */
export const isStewardDue = (plan: Plan): boolean => dueAt(plan) !== null;
