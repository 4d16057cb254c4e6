// An agent's turn as a step: what is sent, what it costs, and the endings that any role can have.

import { isTrusted } from '../access/cards.ts';
import { type Fund, upkeepFund } from '../budget/fund.ts';
import { addUsd, type Usage } from '../budget/usage.ts';
import { hashOf } from '../hash.ts';
import { backoff } from '../policy.ts';
import type { HostStep } from '../steps.ts';
import { say } from '../text/asks.ts';
import { fenced } from '../text/markdown.ts';
import { TURN_STATUS } from '../text/status.ts';
import type { Role } from '../turn/roles.ts';
import type { TurnOutcome, TurnResult, TurnStep } from '../turn/step.ts';
import type { Hold } from './ask.ts';
import { delivered } from './deliveries.ts';
import { type Turn, tell } from './history.ts';
import { foundRedBase, held } from './holds.ts';
import { labelled } from './labels.ts';
import { logRef, workRefs } from './names.ts';
import { capOf, isPaused, parked, totalOf, update, type WorkItem } from './state.ts';
import type { RunningStep, StepRule } from './step.ts';

export const STALLED = { kind: 'failed', message: 'The host stopped answering during the turn.' } as const;

export const stepLog = (item: WorkItem, name: string): string =>
  logRef(item, item.runId, `${item.control.steps}-${name}`);

/** How the names of the work refs since the last restart begin. */
export const liveWorkRefs = (item: WorkItem): string =>
  `${workRefs(item)}${hashOf(item.runId, 4)}-${item.control.restarts}-`;

export function hostStep(item: WorkItem, log: string): HostStep {
  const { project, key, runId, source, placement, past } = item;
  const ref = past ? '' : `${liveWorkRefs(item)}${placement.count}`;
  return { project, key, runId, priority: source.priority, ref, log: stepLog(item, log), ...(past && { past }) };
}

export const planFund = (plan: WorkItem): Fund => ({ name: plan.runId, capUsd: capOf(plan), daily: false });

function fundsOf(item: WorkItem): Fund[] {
  const upkeep = labelled(item.source, 'upkeep') ? upkeepFund(item.settings.policy) : undefined;
  return [item.kind === 'plan' ? planFund(item) : item.assignment?.fund, upkeep].flatMap((fund) => fund ?? []);
}

/** What every role is sent. `head` is the commit that the turn starts from. */
export function turnStep(item: WorkItem, role: Role, head?: string): TurnStep {
  const { runId, source, input, guidance, deliveries, control, placement, spend } = item;
  // The id stays the same across a fault, so that the host's journal can answer, unless the turn's input has changed.
  // Feedback on the work is no such change, since a turn takes that while it runs.
  const said = guidance.length - deliveries.length;
  const given = hashOf([runId, input.revision, said, control.restarts, placement.count, head], 8);
  return {
    ...hostStep(item, role),
    id: `${spend.turnsTaken + 1}-${role}-${given}`,
    role,
    title: source.title,
    body: source.body,
    uploads: source.uploads,
    setback: input.setback,
    // What a turn writes for an outsider's card is posted there, before any person has read either.
    recalls: isTrusted(item),
    mendsBase: labelled(source, 'repair'),
    capUsd: Math.min(item.settings.policy.budget.turnUsd, addUsd(capOf(item), -totalOf(item))),
    funds: fundsOf(item),
    manualRetry: control.manualRetry,
  };
}

export interface RoleRule<Item extends WorkItem> {
  input(item: Item): TurnStep;
  begin?(item: Item, now: number): Item;
  /** Takes in what the turn did, although its contract is being redrafted. */
  keep?(item: Item, turn: TurnResult): Item;
  /** Takes in the agent's answer. */
  answered(item: Item, outcome: TurnOutcome, began: Item, now: number): Item;
}

export type TurnRule<Item extends WorkItem> = StepRule<Item, TurnResult> &
  Required<Pick<StepRule<Item, TurnResult>, 'role' | 'fold'>> &
  Pick<RoleRule<Item>, 'input'>;

export function turnRule<Item extends WorkItem>(role: keyof typeof TURN_STATUS, rule: RoleRule<Item>): TurnRule<Item> {
  return {
    status: TURN_STATUS[role],
    log: role,
    role,
    interruptible: true,
    input: rule.input,
    begin: rule.begin,
    redBase: ({ outcome }) => (outcome.kind === 'held' ? outcome.redBase : null),
    fold: (item, turn, { began }, now) => (isObsolete(item, began) ? item : afterTurn(rule, item, began, turn, now)),
  };
}

/** Nothing of the step's result is wanted any more. */
export const isObsolete = (item: WorkItem, began: WorkItem): boolean =>
  item.outcome !== null || item.control.restarts !== began.control.restarts;

/** A host that stalls has its turn stopped, and says so at the next try. If that were free, it could go on for ever. */
export function outcomeOf({ outcome }: TurnResult, item: WorkItem, began: WorkItem): TurnOutcome {
  const unasked = outcome.kind === 'interrupted' && item.control.interrupts === began.control.interrupts;
  return unasked && began.control.faults > 0 && !isPaused(item) ? STALLED : outcome;
}

/** The turn was cut short from outside, so it says nothing of the card or of the account. */
export const isUntried = ({ kind }: TurnOutcome): boolean =>
  kind === 'held' || kind === 'interrupted' || kind === 'steered' || kind === 'overloaded';

/** A retried turn that has run on the base shows that set-up works there again. Else the next one would park on old news. */
function showsSetUpMended(item: WorkItem, { work, mendsBase, role }: TurnStep, { kind }: TurnOutcome): boolean {
  if (!foundRedBase(item) || !item.control.manualRetry || kind === 'failed' || kind === 'interrupted') return false;
  // A card that is to mend set-up gets its turn although that fails, and a judge needs none.
  return !work && role !== 'judge' && (!mendsBase || Boolean(item.settings.redBase?.inImage));
}

/** The item as the turn knew it. A turn may take feedback while it runs, and a journal may answer from before some came. */
function asHeard<Item extends WorkItem>(began: Item, { guidance }: Item, { heard }: TurnResult): Item {
  return heard === undefined ? began : { ...began, guidance: guidance.slice(0, heard) };
}

function afterTurn<Item extends WorkItem>(
  rule: RoleRule<Item>,
  before: Item,
  began: Item,
  turn: TurnResult,
  now: number,
): Item {
  const outcome = outcomeOf(turn, before, began);
  const { attempts, manualRetry } = before.control;
  if (outcome.kind === 'held') {
    // A retry has had its try at a broken set-up.
    const item = update(before, { control: { manualRetry: manualRetry && !outcome.redBase } });
    return held(outcome.hold.queued ? tell(item, now, outcome.hold.text) : item, began, outcome.hold);
  }
  const spoke = outcome.kind !== 'failed' && outcome.kind !== 'accountStopped' && !isUntried(outcome);
  const heard = before.guidance.slice(0, turn.heard ?? 0).map(({ id }) => id);
  const item = update(withLeftOut(delivered(rule.keep?.(before, turn) ?? before, heard, now), turn, now), {
    control: {
      attempts: spoke ? 0 : attempts,
      overloads: outcome.kind === 'overloaded' ? before.control.overloads + 1 : 0,
      manualRetry: manualRetry && isUntried(outcome),
    },
    settings: showsSetUpMended(began, rule.input(began), outcome) ? { redBase: null } : {},
  });
  // What this turn worked to is being redrafted. A draft still counts, as the start of the next.
  if (item.input.revision !== began.input.revision && outcome.kind !== 'drafted') return item;

  const next = unanswered(item, outcome, began, now) ?? rule.answered(item, outcome, asHeard(began, item, turn), now);
  // An agent that takes no cap shows only afterwards that it passed one.
  const overspent = turn.usage.costUsd >= item.settings.policy.budget.turnUsd && !next.control.park;
  return overspent ? parked(next, 'budget', say.turnBudget(next)) : next;
}

function withLeftOut<Item extends WorkItem>(
  item: Item,
  { leftOut = item.input.leftOut }: TurnResult,
  now: number,
): Item {
  const untold = leftOut.filter((text) => !item.input.leftOut.includes(text));
  return untold.reduce((told, text) => tell(told, now, text), update(item, { input: { leftOut } }));
}

function unanswered<Item extends WorkItem>(item: Item, outcome: TurnOutcome, began: Item, now: number): Item | null {
  switch (outcome.kind) {
    case 'failed':
      return turnFailed(item, outcome, now);
    case 'capped':
      return outcome.hold ? held(item, began, outcome.hold) : parked(item, 'budget', say.turnBudget(item));
    case 'accountStopped':
      // The project is told, and holds this card's next turn with all the others on that account.
      return tell(item, now, outcome.stop.text);
    case 'steered':
      return tell(item, now, 'The agent was stopped, and starts again with the feedback.');
    case 'overloaded':
      return overloaded(item, outcome.message, now);
    case 'interrupted':
      return tell(item, now, 'The turn was interrupted.');
    default:
      return null;
  }
}

/** About an hour of them. What looks like an overload for that long may be a gateway that is down for good. */
const QUIET_OVERLOADS = 12;
const SELDOM = 30 * 60_000;

function overloaded<Item extends WorkItem>(item: Item, message: string, now: number): Item {
  const text = "Waiting, because the model's API is overloaded.";
  const lasting = `The model's API keeps refusing as if overloaded. Jidoka tries again every 30 minutes.\n\n${fenced(message)}`;
  const hold: Hold =
    item.control.overloads < QUIET_OVERLOADS
      ? { reason: null, text, until: now + backoff(item.settings.policy, 2) }
      : { reason: 'usage_limit', text: lasting, until: now + SELDOM };
  return tell(update(item, { control: { hold } }), now, `${text} ${message}`);
}

export function turnFailed<Item extends WorkItem>(
  item: Item,
  { message, permanent }: { message: string; permanent?: boolean },
  now: number,
): Item {
  const { policy } = item.settings;
  const attempts = item.control.attempts + 1;
  const told = tell(update(item, { control: { attempts } }), now, `Attempt ${attempts} failed: ${message}`);
  if (permanent || attempts >= policy.retry.attempts) return parked(told, 'failed', say.failed(message, attempts));
  const hold = { reason: null, text: say.triesAgain(message), until: now + backoff(policy, attempts) };
  return update(told, { control: { hold } });
}

/** Enters what a turn spent, whatever became of it. A turn that was lost and is heard from after all is entered once. */
export function bookTurn<Item extends WorkItem>(
  item: Item,
  { id, role }: TurnStep,
  { at }: RunningStep<Item>,
  ended: TurnResult | { usage: Usage },
  now: number,
): Item {
  const answered = 'outcome' in ended ? ended : null;
  if (answered?.outcome.kind === 'held') return item;
  const { spend, history } = item;
  const earlier = history.turns.find((turn) => turn.id === id);
  const usage = earlier && earlier.costUsd > ended.usage.costUsd ? earlier : ended.usage;
  const ending = {
    agent: answered?.agent ?? null,
    ending: answered?.outcome.kind ?? 'lost',
    ...(answered?.facts?.length && { facts: answered.facts }),
  };
  const turn: Turn = { ...usage, id, role, ...ending, startedAt: earlier?.startedAt ?? at, endedAt: now };
  return update(item, {
    history: { turns: [...history.turns.filter((other) => other !== earlier), turn] },
    spend: {
      usd: addUsd(spend.usd, turn.costUsd - (earlier?.costUsd ?? 0)),
      estimated: spend.estimated || Boolean(turn.estimated),
      turnsTaken: spend.turnsTaken + (answered ? 1 : 0),
    },
  });
}
