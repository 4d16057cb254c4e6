import { useState } from 'react';
import type { CardView } from '../../domain/schemas/views.ts';
import { createStore, route } from '../state/page.ts';
import { useMay, useProjectsWith } from '../state/rights.ts';
import { call } from '../state/server.ts';
import { useAttachments } from './attach.tsx';
import { useFiling } from './filing.tsx';
import { Dialog, draftNamed, Field, keepDraft, ProjectField, useDraft } from './forms.tsx';
import { Button } from './small.tsx';

export const filing = createStore(false);

const KINDS = {
  card: 'A card: one change',
  plan: 'A plan: an outcome that takes several cards',
  report: 'A report: an answer, and no change',
};

/** A filing that may have arrived keeps its kind. */
export function openFiling(kind: keyof typeof KINDS): void {
  if (!draftNamed('filing')) keepDraft('kind', kind);
  filing.set(true);
}

export function NewCard() {
  const projects = useProjectsWith('reply');
  const [chosen, setProject] = useState(projects.find((name) => name === route.get().project) ?? projects[0]);
  const [title, setTitle] = useDraft('title');
  const [body, setBody] = useDraft('body');
  const [kept, setKind] = useDraft('kind');
  const kind = kept === 'plan' || kept === 'report' ? kept : 'card';
  const attempt = useFiling(() => {
    setKind('');
    setTitle('');
    setBody('');
    filing.set(false);
  });
  const project = attempt.heldProject ?? chosen;
  const [files, withFiles] = useAttachments(project);

  async function file(): Promise<void> {
    const wording = { title, body: await withFiles(body) };
    await attempt.file(wording, project, (id) =>
      kind === 'plan'
        ? call<CardView>('/api/plans', { title, brief: wording.body, project, id })
        : call<CardView>('/api/cards', { ...wording, report: kind === 'report', project, id }),
    );
  }

  return (
    <Dialog title={`File a ${kind}`} submit={`File the ${kind}`} onSubmit={file} onClose={() => filing.set(false)}>
      <Field label={kind === 'report' ? 'Question' : 'Title'} value={title} onChange={setTitle} />
      <Field
        label={kind === 'report' ? 'What should the answer cover?' : 'What should be true when it is done?'}
        rows={8}
        optional={kind !== 'plan'}
        value={body}
        onChange={setBody}
      />
      {files}
      <label className="field">
        Kind
        <select disabled={Boolean(attempt.heldProject)} value={kind} onChange={({ target }) => setKind(target.value)}>
          {Object.entries(KINDS).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </label>
      <ProjectField projects={projects} value={project} onChange={setProject} disabled={Boolean(attempt.heldProject)} />
      {attempt.choice}
    </Dialog>
  );
}

export function FirstCard() {
  const mayFile = useMay('reply');
  return (
    <section className="panel welcome">
      <h2>No cards yet</h2>
      <p>A card says what should change. Jidoka drafts a contract for it, and asks you here when it needs you.</p>
      {mayFile && (
        <Button className="primary" onClick={() => filing.set(true)}>
          File your first card
        </Button>
      )}
      <p className="faint">You can also label an issue in your tracker.</p>
    </section>
  );
}
