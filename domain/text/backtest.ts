// A backtest in words.
import { type Backtested, type BacktestOrder, type Found, PASSED_OVER } from '../backtest/order.ts';
import { duelOf, type Outcome, type RoleWorth, worthOfRoles } from '../backtest/results.ts';
import { shareOf, sum } from '../backtest/statistics.ts';
import { dollars } from '../budget/usage.ts';
import { short } from '../card/work.ts';
import { clip } from '../limits.ts';
import type { Backtest, BacktestCard, Estimate, Score } from '../schemas/backtest.ts';
import { bullets, code, fenced, oneLine, paragraphs, plural } from './markdown.ts';

export const OUTCOME_NAMES: Record<Outcome, string> = {
  solved: 'Solved',
  parked: 'Parked',
  wrong: 'Would have merged but wrong',
};

/** A difference that equals would show more often than this is not called one. */
const BY_CHANCE = 0.05;
/** On fewer, a role that helps one card in four would often seem to help none. */
const ENOUGH_CARDS = 10;

const percent = (share: number): string => `${Math.round(share * 100)}%`;
const timeText = (time: number): string =>
  time < 100_000 ? `${Math.round(time / 1000)} s` : `${Math.round(time / 60_000)} min`;
const withInterval = ({ value, low, high }: Estimate, text: (value: number) => string): string =>
  high === null ? text(value) : `${text(value)} (${text(low)} to ${text(high)})`;

export const shareText = (share: Score['solved'], of: number): string =>
  `${share.count} of ${of}, ${withInterval(share, percent)}`;

/** Its columns line up in a terminal too. */
function table(rows: string[][]): string {
  const [head = [], ...body] = rows.map((row) => row.map((cell) => oneLine(cell).replaceAll('|', '\\|')));
  const widths = head.map((_, column) => Math.max(3, ...[head, ...body].map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]): string =>
    `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(' | ')} |`;
  return [head, widths.map((width) => '-'.repeat(width)), ...body].map(line).join('\n');
}

export function backtestText(
  { scores, cards }: Backtest,
  order: BacktestOrder,
  { stopped, notRun }: Omit<Backtested, 'report'>,
): string {
  const several = order.candidates.length > 1;
  const cardsOf = ({ candidate }: Score): BacktestCard[] => cards.filter((card) => card.candidate === candidate);
  const named = ({ commit, candidate }: BacktestCard): string =>
    code(short(commit)) + (several ? `, ${candidate}` : '');
  const missing = order.commits.length * order.candidates.length - cards.length;
  const unsolved = cards.filter(({ why }) => why);
  return paragraphs(
    scores.map((score) => summaryOf(score, several)).join(' '),
    missing > 0 && `${plural(missing, 'card')} did not run to the end. ${stopped ?? ''}`.trim(),
    notRun.length > 0 && bullets(notRun),
    ...order.openings.map((opening) => `${opening} An agent may have seen the answer.`),
    '## Scores',
    scoresTable(scores),
    'In brackets are 95% intervals. Each approval was given at once, and counts as an ask.',
    ...(scores.length > 1 ? ['## Candidates', bullets(duelsOf(scores, cardsOf))] : []),
    '## Roles',
    ...scores.flatMap((score) => [several && `### ${score.candidate}`, rolesText(worthOfRoles(cardsOf(score)))]),
    '## Cards',
    table([
      ['Commit', 'Outcome', 'Asks', 'Cost', 'Time', 'Card'],
      ...cards.map((card) => [
        named(card),
        card.outcome,
        String(card.asks),
        dollars(card.costUsd),
        timeText(card.took),
        `${card.issue ? `${card.issue}: ` : ''}${code(clip(card.title, 60))}`,
      ]),
    ]),
    namesText(cards),
    unsolved.length > 0 && '## What went wrong',
    ...unsolved.flatMap((card) => [
      `${named(card)}: ${OUTCOME_NAMES[card.outcome].toLowerCase()}. Its logs and diffs are the artifacts in ${code(card.logs)}.`,
      fenced(card.why ?? ''),
    ]),
    '## The commits',
    foundText(order),
    `The cards with a result cost ${dollars(sum(cards.map(({ spentUsd }) => spentUsd)))} in all. A model may know a public repository's history from its training.`,
  );
}

function summaryOf({ candidate, cards, solved, parked, wrong }: Score, named: boolean): string {
  const who = named ? code(candidate) : 'The factory';
  return `${who} solved ${solved.count} of ${plural(cards, 'card')}, parked ${parked.count}, and would have merged ${wrong.count} wrong.`;
}

function scoresTable(scores: Score[]): string {
  const row = (name: string, text: (score: Score) => string): string[] => [name, ...scores.map(text)];
  const outcomes = Object.entries(OUTCOME_NAMES) as [Outcome, string][];
  return table([
    row('Measure', ({ candidate }) => candidate),
    ...outcomes.map(([outcome, name]) => row(name, (score) => shareText(score[outcome], score.cards))),
    row('Asks for each card', ({ asks }) => withInterval(asks, (count) => count.toFixed(1))),
    row('Cost for each card', ({ costUsd }) => withInterval(costUsd, dollars)),
    row('Time for each card', ({ took }) => withInterval(took, timeText)),
  ]);
}

function duelsOf([first, ...others]: Score[], cardsOf: (score: Score) => BacktestCard[]): string[] {
  if (!first) return [];
  return others.map((score) => {
    const { better, worse, same, chance } = duelOf(cardsOf(score), cardsOf(first));
    const verdict =
      chance < BY_CHANCE
        ? `It is ${better > worse ? 'better' : 'worse'}: two equals would differ so much in ${chance < 0.005 ? 'under 1%' : percent(chance)} of backtests.`
        : 'That does not show that either is better.';
    return `Against ${code(first.candidate)}, ${code(score.candidate)} did better on ${plural(better, 'commit')}, worse on ${worse} and the same on ${same}. ${verdict}`;
  });
}

function rolesText(roles: RoleWorth[]): string {
  const rows = roles.map(({ role, turns, costUsd, cards, changed }) => [
    role === 'review' ? 'review, with its fixes' : role,
    String(turns),
    dollars(costUsd),
    changed ? shareText(shareOf(changed.better, cards), cards) : '-',
    changed ? String(changed.worse) : '-',
    changed?.better ? dollars(costUsd / changed.better) : '-',
  ]);
  const readiness = roles.find(({ role, cards }) => role === 'readiness' && cards >= ENOUGH_CARDS)?.changed;
  return paragraphs(
    table([['Role', 'Turns', 'Cost', 'Outcomes made better', 'Made worse', 'Cost for each better one'], ...rows]),
    readiness &&
      readiness.better <= readiness.worse &&
      'The readiness check did not earn its cost on these cards. `readiness: false` turns it off.',
  );
}

function namesText(cards: BacktestCard[]): string | null {
  const unfair = [
    ...new Map(cards.filter(({ unnamed }) => unnamed.length > 0).map((card) => [card.commit, card])).values(),
  ];
  if (unfair.length === 0) return null;
  const wrong = cards.filter(({ outcome }) => outcome === 'wrong');
  const excused = wrong.filter(({ unnamed }) => unnamed.length > 0).length;
  return paragraphs(
    '## Names that the card never gave',
    'These tests use names that are new in their commit and are not in the card, so a sound change can fail them.' +
      (wrong.length > 0 ? ` That holds for ${excused} of the ${plural(wrong.length, 'wrong result')}.` : ''),
    bullets(unfair.map(({ commit, unnamed }) => `${code(short(commit))}: ${unnamed.map(code).join(', ')}`)),
  );
}

export function foundText({ commits, passedOver }: Found): string {
  const reasons = Object.entries(PASSED_OVER).flatMap(([reason, text]) => {
    const own = passedOver.filter(({ why }) => why === reason);
    const shown = own.find(({ detail }) => detail);
    const example = shown ? `. At ${code(short(shown.commit))}: ${code(shown.detail ?? '')}` : '';
    return own.length > 0 ? `${own.length} where ${text}${example}` : [];
  });
  const tried = plural(commits.length + passedOver.length, 'commit');
  return paragraphs(
    `Of ${tried} that changed both source and tests, ${commits.length} can be used.${reasons.length > 0 ? ' Passed over:' : ''}`,
    bullets(reasons),
  );
}
