import { useState } from 'react';
import { locationOf, type MergedFinding, RULINGS, type RulingKind } from '../../domain/reports/findings.ts';
import { Dialog, Field, useDraft } from '../parts/forms.tsx';
import { Alert, Button, Line, Link, Severity, usePaged } from '../parts/small.tsx';
import { live } from '../state/live.ts';
import { notify } from '../state/notices.ts';
import { useBeat, useReading } from '../state/reading.ts';
import { matches, route, routeTo } from '../state/route.ts';
import { call, withQuery } from '../state/server.ts';

const LABELS: Record<RulingKind, string> = { done: 'Done', 'wont-fix': "Won't fix", filed: 'Make a card' };

/** What reviewers found in changes that were merged all the same. */
export function Findings() {
  const { project, q = '' } = route.use();
  const cards = live.use((state) => state.cards);
  const done = [...cards.values()].filter(({ stage }) => stage === 'done').length;
  const { value = [], error } = useReading<MergedFinding[]>(
    withQuery('/api/findings', { seen: `${done}-${useBeat(60)}` }),
  );
  const [closed, setClosed] = useState<string[]>([]);
  const [ruling, setRuling] = useState<{ finding: MergedFinding; kind: RulingKind } | null>(null);

  const open = value.filter(
    ({ id, key, title, file, text, ...finding }) =>
      !closed.includes(id) && (!project || finding.project === project) && matches(q, key, title, file, text),
  );
  const [rows, more] = usePaged(open, 8);
  const connected = live.use((state) => state.line === 'live');
  if (error && connected) return <Alert>The open findings cannot be read. {error}</Alert>;
  if (open.length === 0) return null;
  return (
    <section aria-labelledby="findings">
      <h2 id="findings">
        Open findings <span className="faint">{open.length}</span>
      </h2>
      <ul className="panel rows">
        {rows.map((finding) => (
          <li key={finding.id}>
            <Severity finding={finding} />
            <div className="grow">
              <Line text={finding.text} />
              <p className="meta">
                <span className="key">{locationOf(finding)}</span>
                <Link to={routeTo(finding, 'diff')}>{finding.title}</Link>
              </p>
            </div>
            <div className="buttons">
              {RULINGS.map((kind) => (
                <Button key={kind} className="quiet" onClick={() => setRuling({ finding, kind })}>
                  {LABELS[kind]}
                </Button>
              ))}
            </div>
          </li>
        ))}
      </ul>
      {more}
      {ruling && (
        <RulingDialog
          {...ruling}
          onRuled={() => setClosed([...closed, ruling.finding.id])}
          onClose={() => setRuling(null)}
        />
      )}
    </section>
  );
}

interface RulingProps {
  finding: MergedFinding;
  kind: RulingKind;
  onRuled(): void;
  onClose(): void;
}

function RulingDialog({ finding, kind, onRuled, onClose }: RulingProps) {
  const [reason, setReason] = useDraft(`ruling ${finding.id}`);
  async function rule(): Promise<void> {
    const { ruling } = await call<MergedFinding>(`/api/findings/${finding.id}/ruling`, { kind, reason });
    setReason('');
    notify(ruling?.filedAs ? `Filed ${ruling.filedAs}.` : 'The finding is closed.');
    onClose();
    onRuled();
  }
  return (
    <Dialog title="Close the finding" submit={LABELS[kind]} onSubmit={rule} onClose={onClose}>
      <p>
        <Line text={finding.text} />
      </p>
      <Field label="Your reason, for the record" value={reason} onChange={setReason} />
    </Dialog>
  );
}
