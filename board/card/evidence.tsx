import type { ReactNode } from 'react';
import { short } from '../../domain/card/work.ts';
import { type Criterion, isProved } from '../../domain/evidence/criteria.ts';
import type { Evidence } from '../../domain/evidence/evidence.ts';
import { gapsIn, type Mutant, type Probe, survivorsOf } from '../../domain/evidence/probe.ts';
import { hashOf } from '../../domain/hash.ts';
import type { CardRecord } from '../../domain/overview/record.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { changeSizeText, PROOFS, provedText } from '../../domain/text/evidence.ts';
import { bullets, plural, revealed } from '../../domain/text/markdown.ts';
import { placeOf, probeSummary } from '../../domain/text/probe.ts';
import { authorsText } from '../../domain/text/take-over.ts';
import { type Finding, locationOf } from '../../domain/turn/roles.ts';
import { Prose } from '../parts/prose.tsx';
import { Badge, Line, Link, Outside, Severity } from '../parts/small.tsx';
import type { Tone } from '../parts/words.ts';
import { routeTo } from '../state/page.ts';
import { cardPath, useReading } from '../state/server.ts';
import { PicturesOf } from './pictures.tsx';

/** A merge ask as its evidence. Until that has come, and if it cannot, the ask's own text says the same in short. */
export function MergeAsk({ card }: { card: CardView }) {
  const { value: record } = useReading<CardRecord>(cardPath(card, 'details', { seen: hashOf(card, 16) }));
  const isOfThisAsk = record?.evidence && record.ask?.id === card.ask?.id;
  return isOfThisAsk ? <EvidenceOf card={record} /> : <Prose text={card.ask?.text ?? ''} />;
}

export function EvidenceTab({ card }: { card: CardRecord }) {
  if (!card.evidence) return <p className="empty">There is evidence once the change has passed the gate.</p>;
  return (
    <div className="panel padded">
      <EvidenceOf card={card} />
    </div>
  );
}

function EvidenceOf({ card }: { card: CardRecord }) {
  if (!card.evidence) return null;
  const { outcome, cautions, criteria, probe, pictures, explanation, review, notes, authors, tree } = card.evidence;
  return (
    <div className="evidence">
      <Line as="p" className="outcome" text={outcome} />
      <Glance evidence={card.evidence} />
      {cautions.length > 0 && (
        <Part title="Look closer" className="cautions">
          <Prose text={bullets(cautions)} />
        </Part>
      )}
      {criteria.length > 0 && (
        <Part title="Criteria">
          {criteria.map((criterion, nth) => (
            <Proof key={String(nth)} criterion={criterion} />
          ))}
        </Part>
      )}
      {pictures && pictures.pictures.length > 0 && (
        <Part title="Pictures">
          <PicturesOf project={card.project} pictures={pictures} />
        </Part>
      )}
      {probe && <Tests card={card} probe={probe} />}
      {explanation && (
        <Part title="What a fresh agent reads in the diff">
          <Line as="p" text={explanation} />
        </Part>
      )}
      {review && (
        <Findings
          title={review.panel.length > 1 ? `Review by ${review.panel.join(' and ')}` : 'Review'}
          findings={review.findings}
        />
      )}
      <Findings title="Known limits and nearby bugs, as the writing agent reports them" findings={notes} />
      <p className="meta">
        <Link to={routeTo(card, 'diff')}>{changeSizeText(card.evidence)}</Link>
        {authors.length > 0 && <span>With commits by {revealed(authorsText(authors))}</span>}
        <span>
          Tree <span className="key">{short(tree)}</span>
        </span>
      </p>
    </div>
  );
}

function Part({ title, className, children }: { title: string; className?: string; children: ReactNode }) {
  return (
    <div className={className}>
      <p className="label">{title}</p>
      {children}
    </div>
  );
}

function probeBadge(probe: Probe): [Tone, string] {
  const { mutants, oldSource, pending } = probe;
  const caught = `${mutants.length - survivorsOf(probe).length} of ${plural(mutants.length, 'break')} caught`;
  if (gapsIn(probe) > 0) return ['amber', survivorsOf(probe).length > 0 ? caught : 'Tests pass on the old source'];
  if (pending) return ['blue', 'Probing the tests'];
  if (mutants.length > 0) return ['green', caught];
  return oldSource ? ['green', 'Tests seen to fail'] : ['plain', 'Tests not seen to fail'];
}

function Glance({ evidence }: { evidence: Evidence }) {
  const { criteria, gate, probe, review } = evidence;
  const findings = (review?.findings.length ?? 0) + (probe?.secondLook?.length ?? 0);
  const badges: [Tone, string][] = [
    [criteria.length > 0 && criteria.every(isProved) ? 'green' : 'amber', provedText(evidence)],
    gate.commands.length > 0 ? ['green', 'Gate green'] : ['amber', 'Gate empty'],
  ];
  if (probe) badges.push(probeBadge(probe));
  if (review) badges.push(findings > 0 ? ['plain', plural(findings, 'finding')] : ['green', 'No findings']);
  return (
    <ul className="glance" aria-label="At a glance">
      {badges.map(([tone, text]) => (
        <li key={text}>
          <Badge tone={tone}>{text}</Badge>
        </li>
      ))}
    </ul>
  );
}

function Output({ label, text }: { label: string; text: string | null }) {
  if (text === null) return null;
  return (
    <figure>
      <figcaption className="faint">{label}</figcaption>
      <pre>{revealed(text) || 'It printed nothing.'}</pre>
    </figure>
  );
}

function Proof({ criterion }: { criterion: Criterion }) {
  const { text, check, proof, onBase, now } = criterion;
  const row = (
    <>
      <Line as="span" className="grow" text={text} />
      <Badge tone={isProved(criterion) ? 'green' : 'amber'}>{PROOFS[proof]}</Badge>
    </>
  );
  if (!check) return <p className="row">{row}</p>;
  return (
    <details>
      <summary className="row">{row}</summary>
      <Output label="The check" text={check} />
      <Output label="On the base" text={onBase} />
      <Output label="Now" text={now} />
    </details>
  );
}

function Tests({ card, probe }: { card: CardRecord; probe: Probe }) {
  const { oldSource, mutants, log } = probe;
  const caught = mutants.filter(({ caughtBy }) => caughtBy);
  return (
    <Part title="Tests seen to fail">
      <Line as="p" text={probeSummary(probe)} />
      {survivorsOf(probe).map((mutant) => (
        <Broken key={placeOf(mutant) + mutant.after} mutant={mutant} />
      ))}
      {(oldSource?.failure || caught.length > 0) && (
        <details>
          <summary className="row">
            <span className="grow">How they failed</span>
          </summary>
          {oldSource?.failure && (
            <Output label="On the old source" text={`$ ${oldSource.failure.name}\n${oldSource.failure.tail}`} />
          )}
          {caught.map((mutant) => (
            <Broken key={placeOf(mutant) + mutant.after} mutant={mutant} />
          ))}
          <Outside href={cardPath(card, 'log.txt', { ref: log })}>The whole log</Outside>
        </details>
      )}
    </Part>
  );
}

function Broken({ mutant }: { mutant: Mutant }) {
  return (
    <figure>
      <figcaption>
        <Badge tone={mutant.caughtBy ? 'green' : 'amber'}>{mutant.caughtBy ? 'Caught' : 'Survived'}</Badge>{' '}
        <span className="key">{revealed(placeOf(mutant))}</span>
      </figcaption>
      <pre>
        <del>− {revealed(mutant.before)}</del>
        <ins>+ {revealed(mutant.after)}</ins>
      </pre>
    </figure>
  );
}

function Findings({ title, findings }: { title: string; findings: Finding[] }) {
  if (findings.length === 0) return null;
  return (
    <Part title={revealed(title)}>
      {findings.map((finding, nth) => (
        <p key={String(nth)}>
          <Severity finding={finding} /> <span className="key">{revealed(locationOf(finding))}</span>{' '}
          <Line text={finding.text} />
        </p>
      ))}
    </Part>
  );
}
