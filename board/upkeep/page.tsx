import { useState } from 'react';
import type { RoutineView, UpkeepView } from '../../domain/schemas/upkeep-view.ts';
import { plural } from '../../domain/text/markdown.ts';
import { LESSON_STATES } from '../../domain/upkeep/lessons.ts';
import { Plain } from '../parts/prose.tsx';
import { Badge, Button, Line, Link, Meter, Pending, Rows } from '../parts/small.tsx';
import { momentText, revealed } from '../parts/words.ts';
import { notifyFault, route, routeTo, withQuery } from '../state/page.ts';
import { call, useBeat, useReading } from '../state/server.ts';

const WEEKS_SHOWN = 12;

export function UpkeepPage() {
  const { project } = route.use();
  const [changes, setChanges] = useState(0);
  const reading = useReading<UpkeepView>(withQuery('/api/upkeep', { project, seen: `${useBeat(10)}-${changes}` }));
  const upkeep = reading.value;
  return (
    <div className="page">
      <h1>Upkeep</h1>
      {(!upkeep || reading.error) && <Pending reading={reading} />}
      {upkeep && (
        <>
          <Rows title="Routines" empty="There are none. Declare them under `routines` in the configuration.">
            {upkeep.routines.map((routine) => (
              <Routine
                key={`${routine.project} ${routine.name}`}
                {...routine}
                onChange={() => setChanges(changes + 1)}
              />
            ))}
          </Rows>
          <Rows title="Rules" empty="None has been proposed. `jidoka learn` draws them from past trouble.">
            {upkeep.lessons.map((lesson) => (
              <Rule key={`${lesson.project} ${lesson.id}`} {...lesson} />
            ))}
          </Rows>
          <Rows title="Merged at first pass" empty="Nothing has merged yet.">
            {upkeep.weeks.slice(-WEEKS_SHOWN).map(({ week, merged, firstPass }) => (
              <li key={week}>
                <span className="grow">Week of {week}</span>
                <div className="slots budget">
                  {Math.round((100 * firstPass) / merged)}%, {firstPass} of {merged}
                  <Meter label={`First pass in the week of ${week}`} value={firstPass} max={merged} />
                </div>
              </li>
            ))}
          </Rows>
          <Rows title="Reviewers' agreement with people" empty="No change has been reviewed yet.">
            {upkeep.reviewers.map(({ project, reviewer, shadow, cases, kappa }) => (
              <li key={`${project} ${reviewer}`}>
                <span className="grow">
                  {project}: {reviewer} {shadow && <Badge>Shadow</Badge>}
                </span>
                {kappa === null ? 'No kappa' : `Kappa ${kappa.toFixed(2)}`} on {plural(cases, 'case')}
              </li>
            ))}
          </Rows>
          {upkeep.advice.map((text) => (
            <p key={text}>{text}</p>
          ))}
        </>
      )}
    </div>
  );
}

function Routine({ project, name, paused, last, nextAt, onChange }: RoutineView & { onChange(): void }) {
  const act = (action: string) => () =>
    call(withQuery(`/api/routines/${encodeURIComponent(name)}`, { project }), { action }).then(onChange, notifyFault);
  return (
    <li>
      <div className="grow">
        <strong>{name}</strong> <span className="key">{project}</span> {paused && <Badge tone="amber">Paused</Badge>}
        <p className="faint">
          <Line text={paused ?? (last ? `${momentText(last.at)}: ${last.text}` : 'It has not fired yet.')} />{' '}
          {nextAt && `Next: ${momentText(nextAt)}.`}
        </p>
      </div>
      <div className="buttons">
        <Button onClick={act('run')}>Run now</Button>
        <Button onClick={act(paused ? 'resume' : 'pause')}>{paused ? 'Resume' : 'Pause'}</Button>
      </div>
    </li>
  );
}

function Rule({ project, text, cards, state, evidence, filedAs }: UpkeepView['lessons'][number]) {
  return (
    <li>
      <div className="grow">
        <strong>{revealed(text)}</strong>
        <p className="meta">
          <span>{LESSON_STATES[state]}</span>
          {filedAs && <Link to={routeTo({ project, key: filedAs })}>Its card</Link>}
          <span>From {cards.join(', ')}</span>
        </p>
        {evidence && <Plain text={evidence} />}
      </div>
      <Badge tone={state === 'adopted' ? 'green' : 'plain'}>{state}</Badge>
    </li>
  );
}
