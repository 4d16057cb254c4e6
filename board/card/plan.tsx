import { dollars } from '../../domain/budget/usage.ts';
import { short } from '../../domain/card/work.ts';
import type { CardRecord } from '../../domain/reports/record.ts';
import type { PlanView } from '../../domain/schemas/plan-view.ts';
import { amendmentText } from '../../domain/text/plan.ts';
import { Plain } from '../parts/prose.tsx';
import { Badge, Line, Meter } from '../parts/small.tsx';
import { revealed } from '../parts/words.ts';
import { PlanGraph } from './plan-graph.tsx';

const VERDICTS = { met: ['green', 'Met'], unmet: ['red', 'Unmet'], unknown: ['amber', 'Not checked'] } as const;

export function PlanTab({ card }: { card: CardRecord }) {
  const plan = card.plan;
  if (!plan?.outcome) return <p className="empty">There is no plan yet.</p>;
  const { requirements, decisions, amendments, provedAt, acceptedBy } = plan;
  return (
    <div className="stack">
      <p>{revealed(plan.outcome)}</p>
      <PlanGraph plan={plan} />
      <section aria-labelledby="requirements">
        <h2 id="requirements">Requirements{provedAt && `, at ${short(provedAt)}`}</h2>
        <ul className="panel rows">
          {requirements.map((requirement) => (
            <Requirement key={requirement.id} {...requirement} />
          ))}
        </ul>
        {acceptedBy && <p className="faint">{acceptedBy} accepted what was not checked.</p>}
      </section>
      {decisions.length + amendments.length > 0 && (
        <section aria-labelledby="decisions">
          <h2 id="decisions">Decisions</h2>
          <ul className="panel rows">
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
                <p className="grow">
                  <Line text={amendmentText(amendment)} />
                </p>
                <span className="faint">{amendment.by}</span>
              </li>
            ))}
          </ul>
        </section>
      )}
      <div className="slots budget">
        {dollars(plan.costUsd)} of {dollars(plan.capUsd)} spent, with its cards
        <Meter label="Spent by the plan" value={plan.costUsd} max={plan.capUsd} />
      </div>
    </div>
  );
}

function Requirement({ id, text, how, check, verdict, evidence }: PlanView['requirements'][number]) {
  const [tone, word] = verdict ? VERDICTS[verdict] : (['plain', 'To be checked'] as const);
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
      <Badge tone={tone}>{word}</Badge>
    </li>
  );
}
