import { useEffect, useLayoutEffect, useRef, useState } from 'react';
import type { LogPage } from '../../api/http/schemas.ts';
import { costText } from '../../domain/text/costs.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { type AgentStep, entriesIn, type TranscriptEntry } from '../../domain/turn/agent-steps.ts';
import { ROLES } from '../../domain/turn/roles.ts';
import { transcriptRef } from '../../domain/work-item/names.ts';
import { Badge, Button } from '../parts/small.tsx';
import { momentText } from '../parts/words.ts';
import { call, cardPath } from '../state/server.ts';
import { Log, type LogProps } from './log.tsx';

const PAGE = 128 * 1024;
const MOST_ENTRIES = 2000;
const FOLLOW_EVERY = 1000;

/** The latest entries of a turn. `whole` is false when earlier ones are left out. */
function useEntries({ card: { project, key }, log, growing }: LogProps): {
  entries: TranscriptEntry[];
  whole: boolean;
} {
  const [read, setRead] = useState({ entries: [] as TranscriptEntry[], whole: true });
  const at = useRef<{ next?: number; unfinished: string }>({ unfinished: '' });
  useEffect(() => {
    let wanted = ROLES.some((role) => log.endsWith(`-${role}.log`));
    async function more(): Promise<void> {
      if (!wanted) return;
      const { next: offset, unfinished } = at.current;
      const path = cardPath({ project, key }, 'log', { ref: transcriptRef(log), offset, length: PAGE });
      // A turn has none until its agent has reported a step.
      const page = document.hidden && growing ? null : await call<LogPage>(path).catch(() => null);
      if (!wanted) return;
      if (page?.text) {
        const lines = (unfinished + page.text).split('\n');
        at.current = { next: page.next, unfinished: lines.pop() ?? '' };
        setRead((old) => {
          const entries = [...old.entries, ...entriesIn(lines)];
          const whole = old.whole && entries.length <= MOST_ENTRIES && (offset !== undefined || page.offset === 0);
          return { entries: entries.slice(-MOST_ENTRIES), whole };
        });
      }
      if (growing) setTimeout(more, FOLLOW_EVERY);
    }
    void more();
    return () => {
      wanted = false;
    };
  }, [project, key, log, growing]);
  return read;
}

/** A step's log. That of a turn is shown as its agent's steps, where the agent reports them. */
export function Transcript(props: LogProps) {
  const { entries, whole } = useEntries(props);
  const [plain, setPlain] = useState(false);
  const box = useRef<HTMLOListElement>(null);
  const following = useRef(true);
  const latest = entries.at(-1);
  useLayoutEffect(() => {
    if (latest && !plain && following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [latest, plain]);

  const toggle = (
    <Button className="quiet" onClick={() => setPlain(!plain)}>
      {plain ? 'Steps' : 'Whole log'}
    </Button>
  );
  // An agent that reports only lines still gets a step for each piece of feedback.
  const hasOwnSteps = entries.some(({ step }) => step?.kind === 'tool' || step?.kind === 'said');
  if (!latest || !hasOwnSteps) return <Log {...props} />;
  if (plain) return <Log {...props}>{toggle}</Log>;
  return (
    <section className="panel log" aria-label={props.label}>
      <div className="bar">
        <span className="grow">
          {props.growing && <span className="dot blue working" />} {props.label}{' '}
          <span className="faint">
            {costText(latest)}
            {props.growing && ' so far'}
          </span>
        </span>
        {toggle}
      </div>
      <ol
        ref={box}
        className="transcript"
        aria-label="The agent's steps"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard can scroll only what takes the focus.
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          following.current = scrollHeight - scrollTop - clientHeight < 40;
        }}
      >
        {!whole && <li className="is-note">Earlier steps are in the whole log.</li>}
        {entries.map(({ at, step }, nth) => step && <Step key={`${at} ${String(nth)}`} at={at} step={step} />)}
      </ol>
    </section>
  );
}

function Step({ at, step }: { at: number; step: AgentStep }) {
  return (
    <li className={`is-${step.kind}`} title={momentText(at)}>
      {step.kind === 'tool' && <Badge>{revealed(step.tool)}</Badge>}
      {step.kind === 'failed' && <Badge tone="red">Failed</Badge>}
      {step.kind === 'feedback' && <Badge tone="green">Delivered</Badge>}
      <span className="grow">{revealed(step.text)}</span>
    </li>
  );
}
