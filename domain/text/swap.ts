// What is said of a shadow that changes places with a reviewer.
import type { Swap } from '../policy.ts';
import type { Agreement, Contest } from '../upkeep/contests.ts';
import { bullets, code, paragraphs, plural } from './markdown.ts';

const standing = ({ reviewer, shadow, kappa, cases }: Agreement): string =>
  `${code(reviewer)}, ${shadow ? 'the shadow' : 'the reviewer'}: kappa ${kappa?.toFixed(2)} on ${plural(cases, 'case')}`;

const evidence = ({ shadow, reviewer }: Contest): string =>
  paragraphs(
    bullets([standing(shadow), standing(reviewer)]),
    'Kappa is agreement with what people decided, where 0 is chance and 1 is always. People see only the changes that a review ' +
      'passed or parked, so this says little of those that it sent back.',
  );

const undoing = (key: string): string => `\`jidoka calibration --undo ${key}\` undoes it.`;

export const sayOfSwap = {
  offer: (key: string, contest: Contest): string =>
    paragraphs(
      `${code(contest.shadow.reviewer)} agrees with people more than ${code(contest.reviewer.reviewer)} does. Shall they change places?`,
      evidence(contest),
      `If you approve, the shadow's findings block merges from the next review on, and the reviewer goes on as a shadow. ${undoing(key)}`,
    ),
  lapsed: 'The calibration does not call for this swap.',
  made: ({ key, shadow, reviewer, by }: Swap, contest: Contest): string =>
    paragraphs(
      `${code(shadow)} now reviews in place of ${code(reviewer)}, which goes on as a shadow. ${by} approved that, on this evidence:`,
      evidence(contest),
      undoing(key),
    ),
};

export const swapLine = ({ key, shadow, reviewer, by, undone }: Swap): string =>
  `${by} let "${shadow}" review in place of "${reviewer}" (${key}).${undone ? ` ${undone.by} undid that.` : ''}`;
