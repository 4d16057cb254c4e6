// Cards whose writer has asked to wait for another card. The factory's own cards are all that it reads, so no tracker is asked.
import { viewOfRecord } from '../../domain/overview/record-views.ts';
import { latestRecord } from '../../domain/overview/records.ts';
import { circleThrough, waitedFor } from '../../domain/overview/waits.ts';
import type { Listed } from '../../domain/ports/gateway.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { type CardId, cardNamed } from '../../domain/work-item/names.ts';
import type { WaitEnding } from '../../domain/work-item/stage.ts';
import { type Control, runJobs } from './control.ts';

/** Tells each of the project's `running` cards whose wait is over. */
export async function watchWaits(control: Control, project: string, running: Listed[]): Promise<void> {
  const waiting = running.flatMap(({ view, watch: { needs } }) => (needs ? { view, needs } : []));
  if (waiting.length === 0) return;
  const all = await withProjectsWaitedFor(control, project, running);
  await runJobs(
    waiting.map(({ view, needs }) => async () => {
      const keys = circleThrough({ ...view, needs }, all, control.projects);
      const needed = cardNamed(needs.key, project, control.projects);
      const ending: WaitEnding | null = keys ? { kind: 'circle', keys } : await endingOf(control, needed, project);
      if (ending) await control.gateway.inform(view, [{ kind: 'waitEnded', key: needs.key, ending }]);
    }),
  );
}

async function withProjectsWaitedFor(control: Control, project: string, running: Listed[]): Promise<Listed[]> {
  const listed = new Map([[project, running]]);
  for (const cards of listed.values()) {
    for (const { project: other } of cards.flatMap((card) => waitedFor(card, control.projects)))
      if (!listed.has(other)) listed.set(other, await control.gateway.running(other));
  }
  return [...listed.values()].flat();
}

async function endingOf({ gateway, artifacts }: Control, id: CardId, project: string): Promise<WaitEnding | null> {
  const known = await gateway.look(id);
  const record = known ? null : await latestRecord(artifacts, id);
  const view: CardView | null = known?.view ?? (record && viewOfRecord(record));
  if (!view) return { kind: 'unknown' };
  if (view.stage === 'dropped') return { kind: 'dropped' };
  if (view.stage === 'done') return { kind: view.kind === 'report' ? 'finished' : 'merged' };
  // Another project's change is of use only once it is released.
  return view.mergedCommit && id.project === project ? { kind: 'merged' } : null;
}
