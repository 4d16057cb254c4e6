import { useState } from 'react';
import type { Act } from '../../api/act-on-report.ts';
import { short } from '../../domain/card/work.ts';
import type { CardRecord } from '../../domain/overview/record.ts';
import type { Citation, Report } from '../../domain/report/report.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { citationsLine, doubtsText } from '../../domain/text/report.ts';
import { Dialog, Field, useDraft } from '../parts/forms.tsx';
import { Plain, Prose } from '../parts/prose.tsx';
import { Alert, Button, Link, Pending } from '../parts/small.tsx';
import { momentText } from '../parts/words.ts';
import { go, notify, routeTo } from '../state/page.ts';
import { useMay } from '../state/rights.ts';
import { call, cardPath, sync, useReading } from '../state/server.ts';
import { useReportsDone } from './library.tsx';
import { Markdown } from './markdown.tsx';

/** A card shows the revision that it wrote, and leads to a newer one. */
export function ReportTab({ view, card: { report, source } }: { view: CardView; card: CardRecord }) {
  const seen = useReportsDone();
  const latest = useReading<Report>(view.stage === 'done' ? cardPath(view, 'report', { seen }) : null);
  if (!report) {
    return (
      <section className="panel padded report" aria-label="The question">
        <Plain text={source.body || source.title} />
        <p className="faint">{view.stage === 'dropped' ? 'No report was written.' : 'The report will appear here.'}</p>
      </section>
    );
  }
  const doubts = report.citations.filter(({ verdict }) => verdict !== 'confirmed');
  const confirmed = report.citations.filter(({ verdict }) => verdict === 'confirmed');
  return (
    <div className="stack report">
      {latest.error && <Pending reading={latest} />}
      {latest.value && latest.value.id !== report.id && (
        <Alert tone="amber">
          This report has been revised. <Link to={routeTo(latest.value)}>Read revision {latest.value.revision}</Link>
        </Alert>
      )}
      <p className="meta">
        {report.revision > 1 && <span>Revision {report.revision}</span>}
        <span>Written {momentText(report.at)}</span>
        <span>
          at commit <code>{short(report.commit)}</code>
        </span>
        <span>{citationsLine(report)}</span>
      </p>
      {doubts.length > 0 && (
        <Alert tone="amber">
          <Prose text={`Not confirmed:\n${doubtsText(doubts)}`} />
        </Alert>
      )}
      <article className="panel padded" aria-label="Report">
        <Markdown text={report.report} />
      </article>
      {latest.value?.id === report.id && <ActButtons report={latest.value} />}
      {confirmed.length > 0 && <Confirmed citations={confirmed} />}
      {source.body && (
        <section className="panel padded" aria-label="What was asked">
          <h2>What was asked</h2>
          {report.revises && <Plain text={`${report.title}\n${report.question}`.trim()} />}
          <Plain text={source.body.replace(/\s*Jidoka-Revises: \w+\s*$/, '')} />
        </section>
      )}
    </div>
  );
}

function Confirmed({ citations }: { citations: Citation[] }) {
  return (
    <section className="panel padded prose" aria-label="Confirmed citations">
      <h2>Confirmed citations</h2>
      {citations.map(({ kind, text, excerpt }) => (
        <div key={`${kind} ${text}`} className="citation">
          <code>{revealed(text)}</code>{' '}
          <span className="faint">{kind === 'command' ? 'was run' : 'is in the commit'}</span>
          {excerpt?.trim() && <pre>{revealed(excerpt)}</pre>}
        </div>
      ))}
    </section>
  );
}

function ActButtons({ report }: { report: Report }) {
  const [as, setAs] = useState<Act['as'] | null>(null);
  const [title, setTitle] = useDraft(`act title ${report.id}`);
  const [body, setBody] = useDraft(`act body ${report.id}`);
  if (!useMay('reply', report.project)) return null;

  async function submit(): Promise<void> {
    const card = await call<CardView>(cardPath(report, 'report/act'), { as, title, body });
    notify(`Filed ${card.key}.`);
    setTitle('');
    setBody('');
    await sync();
    go(routeTo(card));
  }
  return (
    <div className="buttons">
      <Button className="primary" onClick={() => setAs('card')}>
        Turn into a card
      </Button>
      <Button onClick={() => setAs('plan')}>Turn into a plan</Button>
      {as && (
        <Dialog
          title={`Turn the report into a ${as}`}
          submit={`File the ${as}`}
          onSubmit={submit}
          onClose={() => setAs(null)}
        >
          <Field label="Title (optional)" optional value={title} onChange={setTitle} />
          <Field label="What should be done? (optional)" optional rows={4} value={body} onChange={setBody} />
          <p className="faint">
            The {as} gets the whole report. Unless you say otherwise, it does what that recommends.
          </p>
        </Dialog>
      )}
    </div>
  );
}
