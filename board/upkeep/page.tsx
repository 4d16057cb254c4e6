import { useState } from 'react';
import type { UpkeepView } from '../../domain/schemas/upkeep-view.ts';
import { plural, revealed } from '../../domain/text/markdown.ts';
import { swapLine } from '../../domain/text/swap.ts';
import { LESSON_STATES } from '../../domain/upkeep/lessons.ts';
import { Plain } from '../parts/prose.tsx';
import { Badge, Button, Link, Meter, Pending, Rows } from '../parts/small.tsx';
import { notifyFault, route, routeTo, withQuery } from '../state/page.ts';
import { useMay } from '../state/rights.ts';
import { call, useBeat, useReading } from '../state/server.ts';
import { Routine } from './routine.tsx';

const WEEKS_SHOWN = 12;

export function UpkeepPage() {
  const { project } = route.use();
  const [changes, setChanges] = useState(0);
  const reading = useReading<UpkeepView>(withQuery('/api/upkeep', { project, seen: `${useBeat(5)}-${changes}` }));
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
          {upkeep.swaps.length > 0 && (
            <Rows title="Swapped reviewers">
              {upkeep.swaps.map((swap) => (
                <Swap
                  key={`${swap.project} ${swap.key} ${swap.at}`}
                  swap={swap}
                  onChange={() => setChanges(changes + 1)}
                />
              ))}
            </Rows>
          )}
          {upkeep.advice.map((text) => (
            <p key={text}>{text}</p>
          ))}
        </>
      )}
    </div>
  );
}

function Swap({ swap, onChange }: { swap: UpkeepView['swaps'][number]; onChange(): void }) {
  const { project, key, undone } = swap;
  const mayOperate = useMay('operate', project);
  const undo = () => call(withQuery(`/api/swaps/${encodeURIComponent(key)}/undo`, { project }), {});
  return (
    <li>
      <span className="grow">
        {project}: {swapLine(swap)} <Link to={routeTo({ project, key })}>Its card</Link>
      </span>
      {mayOperate && !undone && <Button onClick={() => undo().then(onChange, notifyFault)}>Undo</Button>}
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
          <span>From</span>
          {cards.map((key) => (
            <Link key={key} to={routeTo({ project, key })}>
              {key}
            </Link>
          ))}
        </p>
        {evidence && <Plain text={evidence} />}
      </div>
      <Badge tone={state === 'adopted' ? 'green' : 'plain'}>{state}</Badge>
    </li>
  );
}
