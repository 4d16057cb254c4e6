import { useState } from 'react';
import type { Fact } from '../../domain/schemas/fact.ts';
import { endOf, lacksPerson, originOf } from '../../domain/text/fact.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { Dialog, Field, ProjectField } from '../parts/forms.tsx';
import { Badge, Button, Pending, Rows, usePaged } from '../parts/small.tsx';
import { notify, notifyFault, route, withQuery } from '../state/page.ts';
import { useMay, useProjectsWith } from '../state/rights.ts';
import { call, useBeat, useReading } from '../state/server.ts';

export function Facts() {
  const { project, q: search = '' } = route.use();
  const [changes, setChanges] = useState(0);
  const [adding, setAdding] = useState(false);
  const changed = (): void => setChanges((count) => count + 1);
  const facts = useReading<Fact[]>(withQuery('/api/facts', { project, seen: `${useBeat(30)}-${changes}` }));
  const found = (facts.value ?? []).filter(({ question, text }) =>
    `${question ?? ''} ${text}`.toLowerCase().includes(search.toLowerCase()),
  );
  const [shown, more] = usePaged(found, 25);
  const mayAdd = useMay('approve', project);
  if (!facts.value) return <Pending reading={facts} />;
  return (
    <>
      <Rows
        title="Facts"
        empty={search ? 'No fact has those words.' : 'No facts yet. Agents are told those that matter to their card.'}
      >
        {shown.map((fact) => (
          <Row key={fact.id} fact={fact} onChange={changed} />
        ))}
      </Rows>
      {more}
      {mayAdd && (
        <div className="buttons">
          <Button onClick={() => setAdding(true)}>Add a fact</Button>
        </div>
      )}
      {adding && <Remember onClose={() => setAdding(false)} onChange={changed} />}
    </>
  );
}

function Row({ fact, onChange }: { fact: Fact; onChange(): void }) {
  const { id, project, question, text, source, confirmedBy } = fact;
  const isClaim = source === 'agent' && !confirmedBy;
  const rule = (ruling: 'confirm' | 'forget') => () =>
    call(withQuery(`/api/facts/${id}`, { project }), { ruling }).then(onChange, notifyFault);
  return (
    <li>
      <div className="grow">
        {question && <p className="faint">{revealed(question)}</p>}
        <p>{revealed(text)}</p>
        <p className="meta">
          {isClaim && <Badge tone="amber">Claim</Badge>}
          <span className="key">{`${project}/${id}`}</span>
          <span>{revealed(`${originOf(fact)}, ${endOf(fact)}`)}</span>
        </p>
      </div>
      {useMay('approve', project) && (
        <div className="buttons">
          {lacksPerson(fact) && <Button onClick={rule('confirm')}>Confirm</Button>}
          <Button onClick={rule('forget')}>Forget</Button>
        </div>
      )}
    </li>
  );
}

function Remember({ onClose, onChange }: { onClose(): void; onChange(): void }) {
  const projects = useProjectsWith('approve');
  const [project, setProject] = useState(projects.find((name) => name === route.get().project) ?? projects[0]);
  const [text, setText] = useState('');
  const [paths, setPaths] = useState('');
  const [until, setUntil] = useState('');
  async function submit(): Promise<void> {
    const wanted = {
      text,
      project,
      paths: paths.split('\n').map((path) => path.trim()),
      until: until.trim() || undefined,
    };
    notify(`Remembered, ${endOf(await call<Fact>('/api/facts', wanted))}.`);
    onChange();
  }
  return (
    <Dialog title="Add a fact" submit="Remember" onSubmit={submit} onClose={onClose}>
      <Field label="Fact" value={text} onChange={setText} rows={3} />
      <Field label="Paths, one on each line" value={paths} onChange={setPaths} rows={2} optional />
      <Field label="Until, such as 30d or 2027-03-01" value={until} onChange={setUntil} optional />
      <ProjectField projects={projects} value={project} onChange={setProject} />
    </Dialog>
  );
}
