import { useEffect, useMemo } from 'react';
import { changeName } from '../../domain/card/state.ts';
import type { CardRecord } from '../../domain/overview/record.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { plural } from '../../domain/text/markdown.ts';
import { Counts } from '../diff/file.tsx';
import { Files } from '../diff/files.tsx';
import { useRulings } from '../diff/findings.tsx';
import { filesIn } from '../diff/patch.ts';
import { ReviewBar } from '../diff/send-review.tsx';
import { filesSince } from '../diff/since.ts';
import { Alert, Badge, Line, Link, Outside, Pending } from '../parts/small.tsx';
import { type Route, route } from '../state/page.ts';
import { changeReview, useReview } from '../state/review.ts';
import { useMay } from '../state/rights.ts';
import { cardPath, type Reading, useReading } from '../state/server.ts';

interface Props {
  view: CardView;
  card: CardRecord;
  patch: Reading<string>;
  inProgress: boolean;
}

/** Notes that the gated change is on the page, and gives the head of the last other one that was. */
function useLastLook({ card: { runId, work }, patch, inProgress }: Props): string | undefined {
  const looked = useReview(runId, 'looked');
  const { change, head } = (!inProgress && patch.fresh && work) || {};
  useEffect(() => {
    if (!change || !head) return;
    changeReview(runId, ({ looked: last }) => ({
      looked: { change, head, earlier: last?.change === change ? last.earlier : last?.head },
    }));
  }, [runId, change, head]);
  return inProgress || looked?.change !== work?.change ? looked?.head : looked?.earlier;
}

export function DiffTab(props: Props) {
  const { view, card, patch, inProgress } = props;
  const { contract, work, verdict, overview } = card;
  const here = route.use();
  const split = Boolean(here.split);
  const lastHead = useLastLook(props);
  const since = Boolean(here.since && lastHead);
  const earlier = useReading<string>(since ? cardPath(card, 'diff', { head: lastHead }) : null);
  const before = since && earlier.fresh ? earlier.value : undefined;
  const all = useMemo(() => filesIn(patch.value ?? '', split), [patch.value, split]);
  const files = useMemo(
    () => (before === undefined ? all : filesSince(filesIn(before, false), all, split)),
    [all, before, split],
  );
  const ruled = useRulings(card);
  const mayComment = useMay('reply', card.project) && view.stage !== 'dropped';

  const failure = patch.error && (
    <Alert>
      The diff cannot be loaded. <Line text={patch.error} />
    </Alert>
  );
  if (!overview && !patch.value) return <p className="empty">There is no change to show yet.</p>;
  if (patch.value === undefined) return failure || <Pending reading={patch} />;

  const current = Boolean(!inProgress && contract && work && verdict?.of === changeName(contract, work));
  const sum = (kind: 'added' | 'removed'): number => files.reduce((total, file) => total + file[kind], 0);
  const cutOff = /\nThe rest is cut off\. (.*)\n$/.exec(patch.value.slice(-300));
  const choice = (label: string, chosen: boolean, to: Route) => (
    <Link to={{ ...here, tab: 'diff', ...to }} aria-current={chosen || undefined}>
      {label}
    </Link>
  );

  return (
    <div className="stack diff-tab">
      <div className="heading">
        <p className="meta grow">
          {inProgress && <Badge tone="amber">{view.working ? 'In progress, not gated yet' : 'Not gated'}</Badge>}
          <span>{plural(inProgress || since || !overview ? files.length : overview.fileCount, 'file')}</span>
          <Counts added={sum('added')} removed={sum('removed')} />
          <Outside href={cardPath(card, 'diff')}>Plain patch</Outside>
        </p>
        {lastHead && (
          <nav className="choices" aria-label="Changes">
            {choice('All changes', !since, { since: undefined })}
            {choice('Since you last looked', since, { since: '1' })}
          </nav>
        )}
        <nav className="choices" aria-label="Layout">
          {choice('Unified', !split, { split: undefined })}
          {choice('Side by side', split, { split: '1' })}
        </nav>
      </div>
      {failure}
      {cutOff && <Alert tone="amber">The change is too large to be shown whole. {cutOff[1]}</Alert>}
      {since && before === undefined ? (
        <Pending reading={earlier} />
      ) : (
        <Files
          runId={card.runId}
          {...{ files, split, current, mayComment }}
          findings={verdict?.findings.map(ruled) ?? []}
        />
      )}
      {before !== undefined && files.length === 0 && (
        <p className="empty">Nothing has changed since you last looked.</p>
      )}
      {mayComment && <ReviewBar card={view} files={[...all, ...files]} />}
    </div>
  );
}
