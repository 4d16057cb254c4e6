// The trials of an `eval` or a `learn` of Jidoka 0.1.0, read off its calls. Each was a turn to implement, a gate and a
// review. Today's trials make other calls, so no recorded result would answer them.
import { costOfAll, NO_USAGE } from '../../domain/budget/usage.ts';
import { blocks } from '../../domain/turn/roles.ts';
import type { TurnResult, TurnStep } from '../../domain/turn/step.ts';
import { type Arm, type Attempt, type EarlierPair, type EarlierTrial, pairName } from '../../domain/upkeep/trials.ts';
import type { Turn } from '../../domain/work-item/history.ts';
import { type Call, callsOf, type Run, valueIn } from './history.ts';

type Step = Pick<TurnStep, 'key' | 'id' | 'role'> & { life: string };

const stepOf = ({ args: [step] }: Call): Step => Object(step);

/** By `pairName`. */
export function pairsOf(run: Run): Record<string, EarlierPair> {
  const calls = callsOf(run);
  const pairs: Record<string, EarlierPair> = {};
  for (const [start, call] of calls.entries()) {
    if (call.name !== 'caseFor') continue;
    const later = calls.slice(start + 1);
    const end = later.findIndex(({ name }) => name === 'caseFor' || name === 'noteLesson');
    const own = end < 0 ? later : later.slice(0, end);
    // Both arms began in one task, in their order.
    const [first, second] = own.filter(({ name }) => name === 'withRules');
    if (!first || !second) continue;
    const trial = (opening: Call): EarlierTrial => {
      const its = own.filter((each) => stepOf(each).life === stepOf(opening).life);
      const turns = its.flatMap((each) => turnIn(run, each));
      const host = own.flatMap((each) => (each.name === 'place' && valueIn<string>(each)) || [])[0] ?? null;
      // 0.1.0 went on without a card whose trial it could not finish.
      return { turns, ...(resultIn(its, turns) ?? (end < 0 ? { work: workIn(its), host } : problemIn(its))) };
    };
    pairs[pairName(stepOf(call).key, second.args[2] as Arm['rules'])] = [trial(first), trial(second)];
  }
  return pairs;
}

const answerOf = (calls: Call[], role: string): TurnResult | undefined =>
  calls.flatMap((call) => (call.name === 'turn' && stepOf(call).role === role && valueIn<TurnResult>(call)) || [])[0];

/** Null unless its agent has finished. */
function workIn(calls: Call[]): TurnResult['work'] {
  const { outcome, work = null } = answerOf(calls, 'implement') ?? {};
  return outcome?.kind === 'claimed' && outcome.claim.status === 'done' && !outcome.objection ? work : null;
}

function resultIn(calls: Call[], turns: Turn[]): { result: Attempt } | null {
  const costUsd = costOfAll(turns);
  const review = answerOf(calls, 'review')?.outcome;
  if (review?.kind === 'reviewed')
    return { result: { green: true, blocking: review.findings.filter(blocks).length, costUsd } };
  const kind = answerOf(calls, 'implement')?.outcome.kind;
  const gaveUp = (kind === 'claimed' || kind === 'hazard') && !workIn(calls);
  const isRed = calls.some((call) => call.name === 'passes' && valueIn(call) === false);
  return gaveUp || isRed ? { result: { green: false, blocking: 0, costUsd } } : null;
}

function problemIn(calls: Call[]): { problem: string } {
  const { outcome = { value: null } } = calls.at(-1) ?? {};
  const said = 'fault' in outcome ? outcome.fault : Object(outcome.value).outcome;
  return { problem: said?.message ?? 'Its agent gave no answer.' };
}

/** The turn that this call was, if it ran and has ended. */
function turnIn({ tasks, startedAt }: Run, call: Call): Turn[] {
  const answer = valueIn<TurnResult>(call);
  if (call.name !== 'turn' || !call.outcome || answer?.outcome.kind === 'held') return [];
  const { id, role } = stepOf(call);
  const usage = answer?.usage ?? ('fault' in call.outcome ? call.outcome.fault.usage : null) ?? NO_USAGE;
  const begun = tasks.find(({ commands }) => commands.includes(call));
  const heard = tasks.find(({ ended }) => ended.includes(call)) ?? tasks.at(-1);
  const times = { startedAt: begun?.at ?? startedAt, endedAt: heard?.at ?? startedAt };
  return [{ ...usage, id, role, agent: answer?.agent ?? null, ending: answer?.outcome.kind ?? 'lost', ...times }];
}
