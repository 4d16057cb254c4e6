import { useId, useState } from 'react';
import type { CardRecord } from '../../domain/overview/record.ts';
import type { Rehearsed, RoutineInput, RoutineView } from '../../domain/schemas/upkeep-view.ts';
import { labelled } from '../../domain/work-item/labels.ts';
import { Dialog, Field } from '../parts/forms.tsx';
import { Badge, Button, Line, Link, Pending, usePaged } from '../parts/small.tsx';
import { momentText } from '../parts/words.ts';
import { notify, notifyFault, routeTo, viewNamed, withQuery } from '../state/page.ts';
import { useMay } from '../state/rights.ts';
import { call, useReading, withLastingId } from '../state/server.ts';

const DONE = { run: 'has been started. Its result will show in its row.', pause: 'is paused.', resume: 'is resumed.' };

export function Routine({ onChange, ...routine }: RoutineView & { onChange(): void }) {
  const { project, name, schedule, inputs, paused, last, cards, nextAt, reacts } = routine;
  const [keys, more] = usePaged(cards, 3);
  const mayOperate = useMay('operate', project);
  const [asking, setAsking] = useState(false);

  async function act(action: keyof typeof DONE, given?: Record<string, string>): Promise<void> {
    const path = withQuery(`/api/routines/${encodeURIComponent(name)}`, { project });
    await withLastingId([path, action, given], (id) => call(path, { action, inputs: given, id }));
    notify(`${name} ${DONE[action]}`);
    onChange();
  }
  return (
    <li>
      <div className="grow">
        <strong>{name}</strong> <span className="key">{project}</span> {paused && <Badge tone="amber">Paused</Badge>}
        <p className="faint">
          Schedule: <code>{schedule}</code>. {paused && <Line text={paused} />}{' '}
          {nextAt && `Next: ${momentText(nextAt)}.`}
        </p>
        <Line
          as="p"
          className="faint"
          text={last ? `Last run, ${momentText(last.at)}: ${last.text}` : 'It has not run yet.'}
        />
        {reacts && <DryRun project={project} name={name} />}
        {keys.length > 0 && (
          <p className="meta">
            Its cards:
            {keys.map((key) => (
              <Link key={key} to={routeTo({ project, key })}>
                {key}
              </Link>
            ))}
            {more}
          </p>
        )}
      </div>
      {mayOperate && (
        <div className="buttons">
          <Button onClick={() => (Object.keys(inputs).length > 0 ? setAsking(true) : act('run').catch(notifyFault))}>
            Run now
          </Button>
          <Button onClick={() => act(paused ? 'resume' : 'pause').catch(notifyFault)}>
            {paused ? 'Resume' : 'Pause'}
          </Button>
        </div>
      )}
      {asking && <RunDialog {...routine} onRun={(given) => act('run', given)} onClose={() => setAsking(false)} />}
    </li>
  );
}

function DryRun({ project, name }: Pick<RoutineView, 'project' | 'name'>) {
  const [open, setOpen] = useState(false);
  const reading = useReading<Rehearsed[]>(
    open ? withQuery(`/api/routines/${encodeURIComponent(name)}/try`, { project }) : null,
  );
  const [shown, more] = usePaged(reading.value ?? [], 20);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>What it would have filed in the last 14 days</summary>
      {open && !reading.value && <Pending reading={reading} />}
      {reading.value?.length === 0 && <p className="faint">No event in that time matches.</p>}
      {shown.map(({ at, key, title, stopped }) => (
        <Line
          key={`${at} ${key}`}
          as="p"
          text={`${momentText(at)}, for ${key || 'a webhook'}: ${stopped ? `nothing. ${stopped}` : title}`}
        />
      ))}
      {more}
    </details>
  );
}

interface RunProps extends RoutineView {
  onRun(inputs: Record<string, string>): Promise<void>;
  onClose(): void;
}

function RunDialog({ name, inputs, onRun, onClose }: RunProps) {
  const declared = Object.entries(inputs);
  const [given, setGiven] = useState(() =>
    Object.fromEntries(declared.map(([key, input]) => [key, String(input.default ?? '')])),
  );
  return (
    <Dialog title={`Run ${name}`} submit="Run" onSubmit={() => onRun(given)} onClose={onClose}>
      {declared.map(([key, input]) => (
        <InputField
          key={key}
          name={key}
          input={input}
          value={given[key] ?? ''}
          onChange={(text) => setGiven({ ...given, [key]: text })}
        />
      ))}
    </Dialog>
  );
}

function InputField({
  name,
  input,
  value,
  onChange,
}: {
  name: string;
  input: RoutineInput;
  value: string;
  onChange(text: string): void;
}) {
  const id = useId();
  const label = input.description ? `${name}: ${input.description}` : name;
  const choices = input.type === 'boolean' ? ['true', 'false'] : input.choices;
  if (!choices) return <Field label={label} value={value} onChange={onChange} optional={input.default !== undefined} />;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <select id={id} required value={value} onChange={({ target }) => onChange(target.value)}>
        {input.default === undefined && <option value="">Choose…</option>}
        {choices.map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    </div>
  );
}

/** From a card to the routine that filed it, if one did. */
export function RoutineLink({ card: { project, key, source } }: { card: CardRecord }) {
  const routines = useReading<RoutineView[]>(
    labelled(source, 'upkeep') ? withQuery('/api/routines', { project }) : null,
  );
  const routine = routines.value?.find(({ cards }) => cards.includes(key));
  return routine && <Link to={{ ...viewNamed('upkeep'), project }}>Its routine, {routine.name}</Link>;
}
