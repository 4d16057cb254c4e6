import { type KeyboardEvent, type ReactNode, useEffect, useEffectEvent, useId, useRef, useState } from 'react';
import { messageOf } from '../../domain/faults.ts';
import { Alert, Button, Line } from './small.tsx';

export const draftNamed = (name: string): string => sessionStorage.getItem(`draft ${name}`) ?? '';

export function keepDraft(name: string, text: string): void {
  try {
    if (text) sessionStorage.setItem(`draft ${name}`, text);
    else sessionStorage.removeItem(`draft ${name}`);
  } catch {
    // The storage is full, and the text is still in its field.
  }
}

/** Text that outlives its form, a reload included, until it is sent. */
export function useDraft(name: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => draftNamed(name));
  function keep(next: string): void {
    setText(next);
    keepDraft(name, next);
  }
  return [text, keep];
}

interface FormProps {
  submit: string;
  danger?: boolean;
  /** What it throws is shown, and the form stays as it was. */
  onSubmit(): Promise<unknown>;
  onClose?(): void;
  children: ReactNode;
}

export function Form({ submit, danger, onSubmit, onClose, children }: FormProps) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState('');
  async function send(): Promise<void> {
    setBusy(true);
    setError('');
    await onSubmit().catch((fault: unknown) => setError(messageOf(fault)));
    setBusy(false);
  }
  function sendOnChord(event: KeyboardEvent<HTMLFormElement>): void {
    if (event.key === 'Enter' && (event.metaKey || event.ctrlKey)) event.currentTarget.requestSubmit();
    // Outside a dialog, this is the way back to the shortcuts.
    if (event.key === 'Escape' && !onClose && event.target instanceof HTMLElement) event.target.blur();
  }
  return (
    <form
      onKeyDown={sendOnChord}
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) void send();
      }}
    >
      {children}
      {error && (
        <Alert>
          <Line text={error} />
        </Alert>
      )}
      <div className="buttons">
        <button type="submit" className={danger ? 'danger' : 'primary'} aria-disabled={busy}>
          {submit}
        </button>
        {onClose && <Button onClick={onClose}>Back</Button>}
      </div>
    </form>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onChange(text: string): void;
  rows?: number;
  optional?: boolean;
}

export function Field({ label, value, onChange, rows, optional }: FieldProps) {
  const id = useId();
  const shared = { id, value, required: !optional };
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {rows ? (
        <textarea {...shared} rows={rows} onChange={({ target }) => onChange(target.value)} />
      ) : (
        <input {...shared} onChange={({ target }) => onChange(target.value)} />
      )}
    </div>
  );
}

interface ProjectFieldProps {
  projects: string[];
  value?: string;
  onChange(project: string): void;
  disabled?: boolean;
}

/** Shown only where there is a choice. */
export function ProjectField({ projects, onChange, ...rest }: ProjectFieldProps) {
  if (projects.length < 2) return null;
  return (
    <label className="field">
      Project
      <select {...rest} onChange={({ target }) => onChange(target.value)}>
        {projects.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </label>
  );
}

/** A form in the browser's own modal, which holds the focus and closes on Escape. */
export function Dialog({ title, onClose, onSubmit, ...form }: FormProps & { title: string; onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      <Form {...form} onClose={close} onSubmit={() => onSubmit().then(close)} />
    </dialog>
  );
}

/** A single key, which does nothing while the user types or a dialog is open. No shortcut settles an ask. */
export function useShortcut(key: string, action: () => void): void {
  const listener = useEffectEvent((event: globalThis.KeyboardEvent) => {
    const typing =
      event.target instanceof Element && event.target.matches('input:not([type=checkbox]), textarea, select');
    const chord = event.metaKey || event.ctrlKey || event.altKey;
    if (event.key !== key || typing || chord || document.querySelector('dialog[open]')) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, []);
}
