import { isCancellation } from '@temporalio/workflow';
import type { EvalOrder, Learned, UpkeepInput } from '../../domain/upkeep/inputs.ts';
import { afterTrial, type Lesson, rulePath, type Study } from '../../domain/upkeep/lessons.ts';
import { type Arm, type Comparison, compare, isEnough } from '../../domain/upkeep/trials.ts';
import { anyHost, faultOf, onHost } from '../calls.ts';
import { type FirstRun, job } from '../resumable.ts';
import { onUpkeep } from './calls.ts';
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
    const order = { role: 'learn', title: 'The evidence', body: evidence } as const;
    const { outcome } = await trials.turn(
      onHost(await anyHost(input), input.policy, 'Studying.'),
      trials.stepFor('learn'),
      order,
    );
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
      ? await trials.compare([without, given], cases)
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
    new Trials(input, runId).compare(arms, cases),
);
