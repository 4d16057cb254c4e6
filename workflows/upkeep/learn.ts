import { CancellationScope } from '@temporalio/workflow';
import { upkeepFund } from '../../domain/budget/fund.ts';
import { costOfAll } from '../../domain/budget/usage.ts';
import type { EvalOrder, Evaluated, Learned, TrialsInput } from '../../domain/upkeep/inputs.ts';
import { afterTrial, type Lesson, rulePath, type Study } from '../../domain/upkeep/lessons.ts';
import { attemptOf, type TrialOrder } from '../../domain/upkeep/trial-card.ts';
import {
  type Arm,
  type Attempt,
  type CaseRef,
  type Comparison,
  compare,
  type EarlierTrial,
  isEnough,
  type Pair,
  pairName,
} from '../../domain/upkeep/trials.ts';
import { type FirstRun, job } from '../resumable.ts';
import { onUpkeep } from './calls.ts';
import { allEnded, runTrial } from './trial-run.ts';
import { Trials } from './trials.ts';

/** Proposes rules from a project's past trouble, and keeps those that win their trials. */
export const learn = job(studyAll);

async function studyAll(input: TrialsInput, { runId }: FirstRun): Promise<Learned> {
  const trials = new Trials(input, runId);
  const lessons: Lesson[] = [];
  const troubles: string[] = [];
  const note = (lesson: Lesson): Promise<Lesson> =>
    CancellationScope.nonCancellable(() => onUpkeep(input).noteLesson(input.project, lesson));

  async function propose({ lesson, evidence }: Study): Promise<Lesson> {
    if (evidence === null) return lesson;
    trials.say(`Studying ${lesson.cards.join(', ')}.`);
    const outcome = await trials.ask({ role: 'learn', title: 'The evidence', body: evidence });
    if (outcome.kind !== 'learned') throw new Error('The turn gave no lesson.');
    const state = ({ rule: 'untried', factory: 'recorded', none: 'nothing' } as const)[outcome.lesson.kind];
    return note({ ...lesson, text: outcome.lesson.text, state });
  }

  /** People may have edited or deleted an adopted rule. */
  async function asItStands(lesson: Lesson): Promise<Lesson> {
    if (lesson.state !== 'adopted') return lesson;
    const text = await trials.onHost(null, 'Reading the rule.', (on) => on.readRule(input.project, rulePath(lesson)));
    return text ? { ...lesson, text } : note({ ...lesson, state: 'declined' });
  }

  async function tryOut(lesson: Lesson, { cases }: Study): Promise<Lesson> {
    if (lesson.state !== 'untried' && lesson.state !== 'adopted') return lesson;
    const arm = (name: string, text: string | null): Arm => ({
      name,
      agentName: null,
      rules: { [rulePath(lesson)]: text },
    });
    const [without, given] = [arm('without the rule', null), arm('with the rule', lesson.text)];
    const spentBefore = trials.spentUsd;
    const comparison = isEnough(cases)
      ? await compareOn(trials, [without, given], cases)
      : compare([without.name, given.name], [], []);
    if (trials.paused) return { ...lesson, comparison };
    const paid = trials.spentUsd > spentBefore;
    return { ...(await note(afterTrial(lesson, comparison, Date.now(), paid))), comparison };
  }

  for (const study of await onUpkeep(input).studies(input.project)) {
    try {
      lessons.push(await tryOut(await asItStands(await propose(study)), study));
    } catch (error) {
      troubles.push(trials.problemOf(error));
    }
    if (trials.stopped) break;
  }
  return { lessons, spentUsd: trials.spentUsd, stopped: trials.stopped ?? troubles[0] ?? null };
}

/** Compares two ways of working on a project's past cards. */
export const evaluate = job(async ({ arms, cases, ...input }: EvalOrder, { runId }): Promise<Evaluated> => {
  const trials = new Trials(input, runId);
  const comparison = await compareOn(trials, arms, cases);
  return { ...comparison, stopped: trials.stopped };
});

async function compareOn(trials: Trials, arms: [Arm, Arm], cases: CaseRef[]): Promise<Comparison> {
  const pairs: Pair[] = [];
  const skipped: string[] = [];
  for (const [place, ref] of cases.entries()) {
    trials.say(`Card ${place + 1} of ${cases.length}: ${ref.key}.`);
    try {
      pairs.push({ card: ref.key, heldOut: ref.heldOut, attempts: await firstPasses(trials, arms, ref) });
    } catch (error) {
      skipped.push(`${ref.key}: ${trials.problemOf(error)}`);
    }
    if (trials.stopped) break;
  }
  return compare([arms[0].name, arms[1].name], pairs, skipped);
}

async function firstPasses(trials: Trials, arms: [Arm, Arm], ref: CaseRef): Promise<Pair['attempts']> {
  const past = await onUpkeep(trials.input).caseFor(ref);
  if (!past) throw new Error('Its record is gone.');
  const { contract, guidance, ...text } = past;
  const order = { ...text, project: trials.input.project, key: ref.key, firstPass: { contract, guidance } };
  const earlier = trials.input.earlier?.[pairName(ref.key, arms[1].rules)];
  function attempt(side: 0 | 1): Promise<Attempt> {
    const own = { ...order, id: trials.newId(), arm: arms[side] };
    return earlier ? finishEarlier(trials, own, earlier[side]) : runTrial(trials, own, attemptOf);
  }
  const attempts: [Promise<Attempt>, Promise<Attempt>] = [attempt(0), attempt(1)];
  await allEnded(attempts);
  return Promise.all(attempts);
}

/** Takes only the turns that Jidoka 0.1.0 had left. A booking that it had made is answered from its history. */
async function finishEarlier(trials: Trials, order: TrialOrder, earlier: EarlierTrial): Promise<Attempt> {
  const funds = [upkeepFund(trials.input.policy)];
  for (const turn of earlier.turns) await trials.book({ key: order.key, id: turn.id, funds }, turn.costUsd, turn);
  if ('result' in earlier) return earlier.result;
  if ('problem' in earlier) throw new Error(earlier.problem);
  const { work, host, turns } = earlier;
  const attempt = await runTrial(trials, work ? { ...order, written: { work, host } } : order, attemptOf);
  return { ...attempt, costUsd: costOfAll([...turns, attempt]) };
}
