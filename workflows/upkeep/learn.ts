import { isCancellation } from '@temporalio/workflow';
import type { EvalOrder, Learned, UpkeepInput } from '../../domain/upkeep/inputs.ts';
import { afterTrial, type Lesson, rulePath, type Study } from '../../domain/upkeep/lessons.ts';
import { attemptOf } from '../../domain/upkeep/trial-card.ts';
import {
  type Arm,
  type Attempt,
  type CaseRef,
  type Comparison,
  compare,
  isEnough,
  type Pair,
} from '../../domain/upkeep/trials.ts';
import { faultOf } from '../calls.ts';
import { type FirstRun, job } from '../resumable.ts';
import { onUpkeep } from './calls.ts';
import { allEnded, runTrial } from './trial-run.ts';
import { Trials } from './trials.ts';

/** Proposes rules from a project's past trouble, and keeps those that win their trials. */
export const learn = job(studyAll);

async function studyAll(input: UpkeepInput, { runId }: FirstRun): Promise<Learned> {
  const trials = new Trials(input, runId);
  const lessons: Lesson[] = [];
  const troubles: string[] = [];
  const note = (lesson: Lesson): Promise<Lesson> => onUpkeep(input).noteLesson(input.project, lesson);

  async function propose({ lesson, evidence }: Study): Promise<Lesson> {
    if (evidence === null) return lesson;
    trials.say(`Studying ${lesson.cards.join(', ')}.`);
    const outcome = await trials.ask({ role: 'learn', title: 'The evidence', body: evidence });
    if (outcome.kind !== 'learned') throw new Error('The turn gave no lesson.');
    const state = ({ rule: 'untried', factory: 'recorded', none: 'nothing' } as const)[outcome.lesson.kind];
    return note({ ...lesson, text: outcome.lesson.text, state });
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
    return note(afterTrial(lesson, comparison, Date.now(), trials.spentUsd > spentBefore));
  }

  for (const study of await onUpkeep(input).studies(input.project)) {
    try {
      lessons.push(await tryOut(await propose(study), study));
    } catch (error) {
      if (isCancellation(error)) throw error;
      troubles.push(faultOf(error).message);
    }
    if (trials.stopped) break;
  }
  return { lessons, spentUsd: trials.spentUsd, stopped: trials.stopped ?? troubles[0] ?? null };
}

/** Compares two ways of working on a project's past cards. */
export const evaluate = job(
  ({ arms, cases, ...input }: EvalOrder, { runId }): Promise<Comparison> =>
    compareOn(new Trials(input, runId), arms, cases),
);

async function compareOn(trials: Trials, arms: [Arm, Arm], cases: CaseRef[]): Promise<Comparison> {
  const pairs: Pair[] = [];
  const skipped: string[] = [];
  for (const [place, ref] of cases.entries()) {
    trials.say(`Card ${place + 1} of ${cases.length}: ${ref.key}.`);
    try {
      pairs.push({ card: ref.key, heldOut: ref.heldOut, attempts: await firstPasses(trials, arms, ref) });
    } catch (error) {
      if (isCancellation(error)) throw error;
      skipped.push(`${ref.key}: ${faultOf(error).message}`);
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
  const attempt = (arm: Arm): Promise<Attempt> => runTrial(trials, { ...order, id: trials.newId(), arm }, attemptOf);
  const attempts: [Promise<Attempt>, Promise<Attempt>] = [attempt(arms[0]), attempt(arms[1])];
  await allEnded(attempts);
  return Promise.all(attempts);
}
