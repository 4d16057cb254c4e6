import { type Contract, contractName } from '../../domain/card/contract.ts';
import { short } from '../../domain/card/work.ts';
import type { CardRecord } from '../../domain/reports/record.ts';
import { bullets, paragraphs } from '../../domain/text/markdown.ts';
import { contractText } from '../../domain/text/report.ts';
import { Changed, Plain, Prose } from '../parts/prose.tsx';
import { Alert, Badge, Link } from '../parts/small.tsx';
import { momentText } from '../parts/words.ts';
import { route, routeTo } from '../state/page.ts';

const wholeText = (contract: Contract): string =>
  paragraphs(contractText(contract), contract.questions.length > 0 && `Questions:\n${bullets(contract.questions)}`);

export function ContractTab({ card }: { card: CardRecord }) {
  const { source, guidance, contractApproval: approval } = card;
  const wanted = Number(route.use((here) => here.revision));
  const revisions = [...card.earlierContracts, ...(card.contract ? [card.contract] : [])];
  const shown = revisions.find(({ revision }) => revision === wanted) ?? card.contract;
  const before = shown && revisions[revisions.indexOf(shown) - 1];

  return (
    <div className="stack">
      {!shown && <p className="empty">No contract has been drafted yet.</p>}
      {shown && (
        <section className="panel padded">
          <div className="heading">
            <h2>Revision {shown.revision}</h2>
            <p className="meta grow">
              <span className="key">{short(shown.hash)}</span>
              {shown !== card.contract && <Badge>Superseded</Badge>}
              {approval?.of === contractName(shown) && (
                <Badge tone="green">
                  Approved by {approval.by.name}, {momentText(approval.at)}
                </Badge>
              )}
            </p>
            {revisions.length > 1 && (
              <nav className="choices" aria-label="Revisions">
                {revisions.map(({ revision }) => (
                  <Link
                    key={revision}
                    to={{ ...routeTo(card, 'contract'), revision: String(revision) }}
                    aria-label={`Revision ${revision}`}
                    aria-current={revision === shown.revision || undefined}
                  >
                    {revision}
                  </Link>
                ))}
              </nav>
            )}
          </div>
          <Prose text={wholeText(shown)} />
        </section>
      )}
      {shown && before && (
        <section className="panel padded">
          <h2>What changed since revision {before.revision}</h2>
          <Changed before={wholeText(before)} after={wholeText(shown)} />
        </section>
      )}
      <section className="panel padded">
        <h2>The card</h2>
        {!source.trusted && <Alert tone="amber">This text is by someone who may not approve.</Alert>}
        <Plain text={source.body.trim() || source.title} />
      </section>
      {guidance.length > 0 && (
        <section className="panel padded">
          <h2>Answers and feedback</h2>
          {guidance.map(({ id, by, question, text }) => (
            <div key={id} className="said">
              <p className="faint">{question ? `${by} answered: ${question}` : `Feedback from ${by}`}</p>
              <Plain text={text} />
            </div>
          ))}
        </section>
      )}
    </div>
  );
}
