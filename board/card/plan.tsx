import { dollars } from '../../domain/budget/usage.ts';
import type { CardRecord } from '../../domain/overview/record.ts';
import type { PlanView } from '../../domain/schemas/views.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { amendmentText, leftBehindText, provedAtText } from '../../domain/text/plan.ts';
import { Plain, Prose } from '../parts/prose.tsx';
import { Alert, Badge, Line, Link, Meter, Rows } from '../parts/small.tsx';
import { STAGE_NAMES } from '../parts/words.ts';
import { routeTo } from '../state/page.ts';

const VERDICTS = { met: ['green', 'Met'], unmet: ['red', 'Unmet'], unknown: ['amber', 'Not checked'] } as const;

export function PlanTab({ card }: { card: CardRecord }) {
  const plan = card.plan;
  const brief = (
    <section className="panel padded">
      <h2>The brief</h2>
      <Prose text={card.source.body} />
    </section>
  );
  if (!plan?.outcome)
    return (
      <div className="stack">
        <p className="empty">There is no plan yet.</p>
        {brief}
      </div>
    );
  const { requirements, decisions, amendments, provedAt, acceptedBy, project, steward } = plan;
  const leftBehind = plan.dropped && leftBehindText(plan);
  return (
    <div className="stack">
      <p>{revealed(plan.outcome)}</p>
      {leftBehind && <Alert tone="amber">{leftBehind}</Alert>}
      <PlanGraph plan={plan} ended={card.outcome !== null} />
      {steward && (
        <p>
          <Link to={routeTo({ project, key: steward })}>The steward's latest report</Link>
        </p>
      )}
      <section aria-labelledby="requirements">
        <h2 id="requirements">Requirements{provedAt && `, at ${provedAtText(provedAt, plan.provedElsewhere)}`}</h2>
        <ul className="panel rows">
          {requirements.map((requirement) => (
            <Requirement key={requirement.id} {...requirement} ended={card.outcome !== null} />
          ))}
        </ul>
        {acceptedBy && <p className="faint">{acceptedBy} accepted what was not checked.</p>}
      </section>
      {decisions.length + amendments.length > 0 && (
        <Rows title="Decisions">
          {decisions.map(({ id, by, question, text }) => (
            <li key={id}>
              <span className="key">{id}</span>
              <div className="grow">
                {question && <p className="faint">{revealed(question)}</p>}
                <p>{revealed(text)}</p>
              </div>
              <span className="faint">{by}</span>
            </li>
          ))}
          {amendments.map((amendment, nth) => (
            <li key={String(nth)}>
              <Line as="p" className="grow" text={amendmentText(amendment)} />
              <span className="faint">{amendment.by}</span>
            </li>
          ))}
        </Rows>
      )}
      <div className="slots budget">
        {dollars(plan.costUsd)} of {dollars(plan.capUsd)} spent, with its cards
        <Meter label="Spent by the plan" value={plan.costUsd} max={plan.capUsd} />
      </div>
      {brief}
    </div>
  );
}

function Requirement({
  id,
  text,
  how,
  check,
  verdict,
  evidence,
  project,
  ended,
}: PlanView['requirements'][number] & { ended: boolean }) {
  const [tone, word] = verdict ? VERDICTS[verdict] : (['plain', ended ? 'Never checked' : 'To be checked'] as const);
  return (
    <li>
      <span className="key">{id}</span>
      <div className="grow">
        <p>{revealed(text)}</p>
        {evidence ? (
          <Plain text={evidence} />
        ) : (
          <p className="faint">{check ? <code>{revealed(check)}</code> : `Judged: ${revealed(how)}`}</p>
        )}
      </div>
      {project && <span className="faint">in {project}</span>}
      <Badge tone={tone}>{word}</Badge>
    </li>
  );
}

const NODE = { width: 200, height: 68 };
const GAP = { x: 44, y: 12 };

type Planned = PlanView['cards'][number];

/** Each card stands one column to the right of its last blocker. */
function layOut(cards: Planned[]): Map<string, { x: number; y: number }> {
  const positions = new Map<string, { x: number; y: number }>();
  for (let column = 0, left = cards; left.length > 0; column++) {
    const free = left.filter(({ blockedBy }) => blockedBy.every((id) => !left.some((card) => card.id === id)));
    // A plan that has not passed its checks may hold a cycle.
    const placed = free.length > 0 ? free : left;
    for (const [row, { id }] of placed.entries()) {
      positions.set(id, { x: column * (NODE.width + GAP.x), y: row * (NODE.height + GAP.y) });
    }
    left = left.filter((card) => !placed.includes(card));
  }
  return positions;
}

function unfiledText(blockedBy: string[], ended: boolean): string {
  if (ended) return 'Never filed';
  return blockedBy.length > 0 ? `After ${blockedBy.join(', ')}` : 'Not filed yet';
}

function PlanGraph({ plan: { project: own, cards }, ended }: { plan: PlanView; ended: boolean }) {
  const isSpread = cards.some(({ project }) => project);
  const positions = layOut(cards);
  const width = Math.max(0, ...[...positions.values()].map(({ x }) => x + NODE.width));
  const height = Math.max(0, ...[...positions.values()].map(({ y }) => y + NODE.height));

  function edge(blocker: string, blocked: string): string {
    const [from, to] = [positions.get(blocker), positions.get(blocked)];
    if (!from || !to) return '';
    const [x, y, endY] = [from.x + NODE.width, from.y + NODE.height / 2, to.y + NODE.height / 2];
    return `M${x} ${y}C${x + GAP.x / 2} ${y} ${to.x - GAP.x / 2} ${endY} ${to.x} ${endY}`;
  }

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard has to reach it.
    <section className="graph" aria-label="The plan's cards" tabIndex={0}>
      <svg width={width} height={height} aria-hidden="true">
        <path d={cards.flatMap(({ id, blockedBy }) => blockedBy.map((blocker) => edge(blocker, id))).join('')} />
      </svg>
      <ul>
        {cards.map(({ id, title, project, key, stage, asks, blockedBy, costUsd }) => (
          <li key={id} className="panel" style={{ ...NODE, left: positions.get(id)?.x, top: positions.get(id)?.y }}>
            <p title={title}>
              <span className="key">{id}</span>{' '}
              {key ? <Link to={routeTo({ project: project ?? own, key })}>{revealed(title)}</Link> : revealed(title)}
            </p>
            <p className="faint">
              {stage && (
                <Badge tone={asks ? 'amber' : stage === 'done' ? 'green' : 'plain'}>
                  {asks ? 'Needs you' : STAGE_NAMES[stage]}
                </Badge>
              )}{' '}
              {stage ? dollars(costUsd) : unfiledText(blockedBy, ended)}
              {isSpread && ` · ${project ?? own}`}
            </p>
          </li>
        ))}
      </ul>
    </section>
  );
}
