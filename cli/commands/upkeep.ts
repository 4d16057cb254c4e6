import { confirm } from '@clack/prompts';
import { upkeepOf } from '../../api/overview.ts';
import { controlRoutine, listRoutines, ROUTINE_ACTIONS, tryRoutine } from '../../api/routines.ts';
import { undoSwap } from '../../api/swaps.ts';
import * as trials from '../../api/trials.ts';
import { dollars } from '../../domain/budget/usage.ts';
import { UsageError } from '../../domain/faults.ts';
import type { Rehearsed, RoutineView, UpkeepView } from '../../domain/schemas/upkeep-view.ts';
import { paragraphs, plural } from '../../domain/text/markdown.ts';
import { swapLine } from '../../domain/text/swap.ts';
import type { Evaluated, Learned } from '../../domain/upkeep/inputs.ts';
import { lessonText } from '../../domain/upkeep/lessons.ts';
import { comparisonText, isEnough } from '../../domain/upkeep/trials.ts';
import { atTerminal } from '../attend.ts';
import { complain, type GlobalOptions, show, table } from '../output.ts';
import { withClient } from '../session.ts';
import { askedToStop } from './parts.ts';

const timeText = (at?: number | null): string =>
  at ? `${new Date(at).toISOString().slice(0, 16).replace('T', ' ')} UTC` : '-';

function routinesText(routines: RoutineView[]): string {
  if (routines.length === 0) return 'There are no routines. Declare one under `routines` in the configuration.';
  const rows = routines.map(({ project, name, inputs, last, nextAt, paused }) => [
    project,
    Object.keys(inputs).length > 0 ? `${name} (${Object.keys(inputs).join(', ')})` : name,
    timeText(last?.at),
    paused ? 'paused' : timeText(nextAt),
    paused ?? last?.text ?? '',
  ]);
  return table([['PROJECT', 'ROUTINE', 'LAST', 'NEXT', 'STATUS'], ...rows]);
}

function rehearsalText(cards: Rehearsed[]): string {
  if (cards.length === 0) return 'No event in that time matches.';
  const rows = cards.map(({ at, key, title, stopped }) => [
    timeText(at),
    key || 'webhook',
    stopped ? `Nothing. ${stopped}` : title,
  ]);
  const filed = plural(cards.filter(({ stopped }) => !stopped).length, 'card');
  return paragraphs(
    table([['WHEN', 'FOR', 'IT WOULD FILE'], ...rows]),
    `It would have filed ${filed}, or fewer if it has a \`when\`. Nothing was filed.`,
  );
}

function inputsIn(pairs: string[]): Record<string, string> {
  const inputs = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (!name || inputs.has(name))
      throw new UsageError(`Give each input once, as --input NAME=VALUE. This is not: ${pair}`);
    inputs.set(name, value);
  }
  return Object.fromEntries(inputs);
}

export function routines(
  verb: string | undefined,
  name: string | undefined,
  options: GlobalOptions & { input?: string[]; days: number },
): Promise<void> {
  const { project } = options;
  const inputs = options.input && inputsIn(options.input);
  if (verb === 'try' && name && !inputs)
    return withClient(options, async (client) =>
      show(options, await tryRoutine(client, { name, project }, options.days), rehearsalText),
    );
  const action = ROUTINE_ACTIONS.find((known) => known === verb);
  if ((verb !== undefined || inputs) && !(action && name))
    throw new UsageError('Say `jidoka routines pause|resume|run|try NAME`.');
  return withClient(options, async (client) => {
    if (!action || !name) return show(options, await listRoutines(client, project), routinesText);
    const said = {
      pause: 'is paused',
      resume: 'is resumed',
      run: 'has started. See the result with `jidoka routines`',
    }[action];
    show(options, await controlRoutine(client, { name, project, inputs }, action), () => `${name} ${said}.`);
  });
}

/** Progress goes to standard error, and Ctrl-C stops the spending too. */
export function following(): trials.Following {
  const stop = new AbortController();
  askedToStop().then(() => {
    process.exitCode = 1;
    stop.abort();
  });
  return {
    signal: stop.signal,
    progress: ({ text, spentUsd }) => complain(`${text} Spent so far: ${dollars(spentUsd)}.`),
  };
}

export const agrees = async ({ yes, json }: GlobalOptions & { yes?: boolean }): Promise<boolean> =>
  yes || (atTerminal() && !json && (await confirm({ message: 'Run it?' })) === true);

export const NOT_RUN = 'Nothing was run. To run it, add --yes.';

export function learn(options: GlobalOptions & { list?: boolean }): Promise<void> {
  return withClient(options, async (client) => {
    if (options.list) return show(options, (await upkeepOf(client, options.project)).lessons, proposalsText);
    const learned = await trials.learn(client, options.project, following());
    show(options, learned, learnedText);
    if (learned.stopped) process.exitCode = 1;
  });
}

const proposalsText = (lessons: UpkeepView['lessons']): string =>
  paragraphs(...lessons.map((lesson) => lessonText(lesson, lesson.evidence))) || 'Nothing has been proposed.';

const stoppedText = (why: string): string => `It did not finish: ${why}`;

function learnedText({ lessons, spentUsd, stopped }: Learned): string {
  const nothing = 'There is nothing new to learn from. A rule needs at least two cards with the same problem.';
  return paragraphs(
    ...lessons.map((lesson) => lessonText(lesson, lesson.comparison && comparisonText(lesson.comparison))),
    stopped ? stoppedText(stopped) : lessons.length === 0 && nothing,
    `Spent: ${dollars(spentUsd)}.`,
  );
}

export function evaluate(
  first: string,
  second: string,
  options: GlobalOptions & { cards: string; yes?: boolean },
): Promise<void> {
  return withClient(options, async (client) => {
    const wanted = { cards: Number(options.cards), project: options.project };
    const { order, expectedUsd } = await trials.prepareEval(client, { ...wanted, names: [first, second] });
    const cap = dollars(order.policy.budget.upkeepUsd);
    complain(
      `This runs ${plural(order.cases.length, 'card')} twice, for about ${dollars(expectedUsd)} at past prices. Upkeep may spend ${cap} a day.`,
    );
    if (!isEnough(order.cases)) complain('So few cards cannot show which of the two is better.');
    if (!(await agrees(options))) return show(options, { expectedUsd, comparison: null }, () => NOT_RUN);
    const comparison = await trials.evaluate(client, order, following());
    show(options, { expectedUsd, comparison }, () => evaluatedText(comparison));
    if (comparison.stopped) process.exitCode = 1;
  });
}

const evaluatedText = ({ stopped, ...comparison }: Evaluated): string =>
  paragraphs(comparisonText(comparison), stopped && stoppedText(stopped));

export async function calibration(options: GlobalOptions & { undo?: string }): Promise<void> {
  const { undo: key, project } = options;
  if (key) return show(options, await withClient(options, (client) => undoSwap(client, { key, project })), swapLine);
  const { reviewers, advice, swaps } = await withClient(options, (client) => upkeepOf(client, options.project));
  const rows = reviewers.map(({ project, reviewer, shadow, cases, kappa }) => [
    project,
    `${reviewer}${shadow ? ' (shadow)' : ''}`,
    String(cases),
    kappa?.toFixed(2) ?? 'not defined',
  ]);
  show(options, { reviewers, advice, swaps }, () =>
    rows.length === 0
      ? 'No change has been reviewed yet.'
      : paragraphs(
          table([['PROJECT', 'REVIEWER', 'CASES', 'KAPPA'], ...rows]),
          advice.join('\n') || 'The results do not suggest changing a reviewer.',
          swaps.map((swap) => `${swap.project}: ${swapLine(swap)}`).join('\n'),
        ),
  );
}
