import type { ReactNode } from 'react';
import { addUsd, dollars } from '../../domain/budget/usage.ts';
import {
  type CostRow,
  type Costs,
  type Grouping,
  isInPlan,
  TRIALS,
  withPlanTotals,
} from '../../domain/overview/costs.ts';
import { plural, revealed } from '../../domain/text/markdown.ts';
import { Badge, Link, Meter, Pending, Rows } from '../parts/small.tsx';
import { momentText, PARK_NAMES, spanText } from '../parts/words.ts';
import { route, routeTo, viewNamed, withQuery } from '../state/page.ts';
import { useBeat, useFilteredProjects, useReading } from '../state/server.ts';
import { Bars, Days, dayText } from './charts.tsx';
import { RaiseBudget } from './raise.tsx';

const PERIODS = { today: 'Today', '7d': '7 days', '30d': '30 days', '90d': '90 days', all: 'All' };

export function CostsPage() {
  const { project, day: picked, since: period = picked ? '' : '30d' } = route.use();
  const day = period === 'today' ? new Date().toISOString().slice(0, 10) : picked;
  const query = day ? { project, day } : { project, since: period === 'all' ? undefined : period };
  const reading = useReading<Costs>(withQuery('/api/costs', { ...query, seen: useBeat(10) }));
  const costs = reading.value;

  const chart = (by: Grouping, children: ReactNode) => (
    <section className="panel padded">
      <div className="heading">
        <h2 className="grow">By {by}</h2>
        {by === 'day' && <Legend />}
        <a
          href={withQuery('/api/costs.csv', { ...query, by })}
          download={`costs-by-${by}.csv`}
          aria-label={`CSV by ${by}`}
        >
          CSV
        </a>
      </div>
      {children}
    </section>
  );

  return (
    <div className="page">
      <div className="heading">
        <h1 className="grow">Costs{day && ` on ${dayText(Date.parse(day))}, UTC`}</h1>
        <nav className="choices" aria-label="Period">
          {Object.entries(PERIODS).map(([since, label]) => (
            <Link key={since} to={{ ...viewNamed('costs'), since }} aria-current={since === period || undefined}>
              {label}
            </Link>
          ))}
        </nav>
      </div>
      {(!costs || reading.error) && <Pending reading={reading} />}
      {costs?.total.turns === 0 && <p className="panel empty">No turn has run in this time, so nothing was spent.</p>}
      {costs && costs.total.turns > 0 && (
        <div className="stack">
          <Figures {...costs} />
          {!day && chart('day', <Days rows={costs.groups.day} since={costs.since} />)}
          <div className="pair">
            {chart('role', <Bars rows={costs.groups.role} />)}
            {chart(
              'card',
              <Bars
                rows={withPlanTotals(costs.groups.card)}
                name={(row) => <CardName {...row} rows={costs.groups.card} />}
              />,
            )}
            {chart('model', <Bars rows={costs.groups.model} />)}
            {chart('project', <Bars rows={costs.groups.project} />)}
          </div>
          {costs.parks.length > 0 && (
            <p className="meta">
              Parks:
              {costs.parks.map(({ reason, count }) => (
                <Badge key={reason}>
                  {PARK_NAMES[reason]} × {count}
                </Badge>
              ))}
            </p>
          )}
        </div>
      )}
      <Budgets />
    </div>
  );
}

function CardName({ project = '', name, title = name, plan, rows }: CostRow & { rows: CostRow[] }) {
  const hasCards = rows.some((row) => isInPlan(row, { project, name }));
  const note = `${hasCards ? 'Plan with its cards · ' : plan ? 'In a plan · ' : ''}${project}/${name}`;
  return (
    <>
      {name === TRIALS ? title : <Link to={routeTo({ project, key: name })}>{revealed(title)}</Link>}
      <p className="faint">{note}</p>
    </>
  );
}

function Legend() {
  return (
    <p className="meta legend">
      <span>
        <span className="reported" /> Reported
      </span>
      <span>
        <span className="estimated" /> Estimated
      </span>
    </p>
  );
}

function Figures({ total, merged, usdPerMerge, firstPass, firstPassRate, waiting }: Costs) {
  const percent = (part: number): string => `${Math.round(part * 100)}%`;
  const figures = [
    [
      'Spent',
      dollars(total.totalUsd),
      total.estimatedUsd ? `${dollars(total.estimatedUsd)} estimated` : plural(total.turns, 'turn'),
    ],
    ['Per merged card', usdPerMerge === null ? '–' : dollars(usdPerMerge), `${merged} merged`],
    [
      'On failed attempts',
      dollars(total.failedUsd),
      `${percent(total.failedUsd / (total.totalUsd || 1))} of the spend`,
    ],
    ['Merged at first pass', firstPassRate === null ? '–' : percent(firstPassRate), `${firstPass} of ${merged}`],
    ['Median wait for people', waiting.asks ? spanText(waiting.median) : '–', plural(waiting.asks, 'ask')],
  ];
  return (
    <dl className="figures">
      {figures.map(([label, figure, note]) => (
        <div key={label} className="panel">
          <dt>{label}</dt>
          <dd className="figure">{figure}</dd>
          <dd className="faint">{note}</dd>
        </div>
      ))}
    </dl>
  );
}

function Budgets() {
  const projects = useFilteredProjects();
  return (
    <Rows title="What is left today">
      {projects.map(({ name, budget, purse }) => {
        const reserved = purse.reservations.reduce((sum, { usd }) => addUsd(sum, usd), 0);
        const stops = purse.stops.filter(({ until }) => until > Date.now());
        return (
          <li key={name}>
            <div className="grow">
              <strong>{name}</strong>
              <p className="faint">
                Caps: {dollars(budget.turnUsd)} a turn, {dollars(budget.cardUsd)} a card.{' '}
                {reserved > 0 && `Running turns may use ${dollars(reserved)} more. `}
                {stops.length === 0 && 'No model account is at its usage limit.'}
              </p>
              {stops.map(({ account, reason, text, until }) => (
                <p key={account}>
                  <Badge tone="red">{reason === 'usage_limit' ? 'Usage limit' : 'Credential'}</Badge> {text} The next
                  try is at {momentText(until)}.
                </p>
              ))}
            </div>
            <div className="slots budget">
              {dollars(Math.max(0, budget.dayUsd - purse.spentUsd))} of {dollars(budget.dayUsd)} left until midnight UTC
              <Meter label={`Spent today by ${name}`} value={purse.spentUsd} max={budget.dayUsd} />
            </div>
            <RaiseBudget project={name} budget="dayUsd" />
          </li>
        );
      })}
    </Rows>
  );
}
