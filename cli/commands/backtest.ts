import * as api from '../../api/backtest.ts';
import type { JidokaClient } from '../../api/client.ts';
import { dollars } from '../../domain/budget/usage.ts';
import { short } from '../../domain/card/work.ts';
import { clip } from '../../domain/limits.ts';
import { foundText } from '../../domain/text/backtest.ts';
import { bullets, paragraphs, plural } from '../../domain/text/markdown.ts';
import { complain, type GlobalOptions, show, table } from '../output.ts';
import { withClient } from '../session.ts';
import { agrees, following, NOT_RUN } from './upkeep.ts';

type Options = GlobalOptions & { commits?: string; candidates?: string; again?: boolean; yes?: boolean };

export function backtest(options: Options): Promise<void> {
  return withClient(options, async (client) => {
    const follower = following();
    const result =
      (await api.rejoinBacktest(client, options.project, follower)) ?? (await begin(client, options, follower));
    if (!result) return;
    show(options, result, resultText);
    if (result.stopped || result.notRun.length > 0) process.exitCode = 1;
  });
}

async function begin(
  client: JidokaClient,
  options: Options,
  follower: ReturnType<typeof following>,
): Promise<api.BacktestResult | null> {
  const { project, again } = options;
  const commits = options.commits === undefined ? undefined : Number(options.commits);
  const candidates = options.candidates?.split(',').map((name) => name.trim());
  const free = { ...follower, progress: ({ text }: { text: string }) => complain(text) };
  const prepared = await api.prepareBacktest(client, { project, commits, candidates, again }, free);
  const { order, left, expectedUsd, mostUsd } = prepared;
  const rows = order.commits.map(({ commit, title }) => [short(commit), clip(title, 90)]);
  complain(`\n${paragraphs(foundText(order), table(rows), costText(prepared))}\n`);
  const estimate = { commits: order.commits, expectedUsd, mostUsd };
  if (left === 0 || (await agrees(options)))
    return { ...estimate, ...(await api.backtest(client, prepared, follower)) };
  show(options, { ...estimate, report: null }, () => NOT_RUN);
  return null;
}

function costText({ order, known, left, expectedUsd, mostUsd }: api.PreparedBacktest): string {
  const { candidates, openings, policy } = order;
  const reused =
    known > 0 && `An earlier backtest has the results of ${plural(known, 'card')}. To pay for them again, add --again.`;
  if (left === 0) return reused || '';
  const who = candidates.length > 1 ? `, for ${candidates.map(({ name }) => name).join(', ')}` : '';
  const cost =
    expectedUsd === null
      ? `The project has no card yet to take a price from. It costs at most ${dollars(mostUsd)}`
      : `It costs about ${dollars(expectedUsd)} at past prices, and at most ${dollars(mostUsd)}`;
  return paragraphs(
    reused,
    `This runs ${plural(left, 'card')}${who}. ${cost}, by \`budget.cardUsd\`.\n` +
      `It stops once upkeep has spent ${dollars(policy.budget.upkeepUsd)} in a day, or at Ctrl-C. Run the command again to go on.`,
    openings.length > 0 &&
      'Agents may be able to reach later commits, and the report will say so. See `sandbox` and `allow.hosts`.',
  );
}

function resultText({ report, stopped, notRun }: api.BacktestResult): string {
  return paragraphs(
    report?.report,
    report
      ? `This is the report ${report.key}. The board shows it with a chart, under Reports.`
      : 'No card has a result.',
    !report && bullets(notRun),
    stopped && `It did not finish. ${stopped}`,
    (stopped || notRun.length > 0) && 'Run `jidoka backtest` again to go on. No finished turn runs again.',
  );
}
