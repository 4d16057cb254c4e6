import { hashOf } from '../../domain/hash.ts';
import { stillWants } from '../../domain/plan/members.ts';
import type { Listed } from '../../domain/ports/gateway.ts';
import type { TrackerCard } from '../../domain/ports/tracker.ts';
import { reportOf } from '../../domain/reports/views.ts';
import { withWholeHistory } from '../../domain/work-item/archive.ts';
import type { Assignment } from '../../domain/work-item/assignment.ts';
import { labelled } from '../../domain/work-item/labels.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import { sourceOf, textHash } from '../../domain/work-item/state.ts';
import type { WatchOrder } from '../types.ts';
import { type Control, forEach } from './control.ts';

export function tellSettings({ gateway }: Control, { settings }: WatchOrder, running: Listed[]): Promise<void> {
  const mark = hashOf(settings, 16);
  const behind = running.filter(({ watch }) => watch.settings !== mark);
  return forEach(behind, ({ view }) => gateway.inform(view, [{ kind: 'settings', settings }]));
}

/** Makes the running cards match the tracker's open ones. */
export async function takeIn(
  control: Control,
  order: WatchOrder,
  open: TrackerCard[],
  running: Listed[],
): Promise<void> {
  const known = new Map(running.map((listed) => [listed.view.key, listed]));
  const listed = new Set(open.map(({ key }) => key));
  const missing = running.filter(({ view }) => !listed.has(view.key) && view.stage !== 'in_staging');
  const byPriority = open.toSorted((a, b) => a.priority - b.priority);
  await forEach(
    [
      () => tellSettings(control, order, running),
      ...missing.map((card) => () => confirmGone(control, card)),
      ...byPriority.map((card) => () => takeOne(control, order, card, known.get(card.key))),
    ],
    (job) => job(),
  );
}

/** Starts an open card, or tells it what has changed. */
export async function takeOne(
  control: Control,
  { project, settings }: WatchOrder,
  card: TrackerCard,
  listed?: Listed,
): Promise<void> {
  const { gateway } = control;
  const id = { project, key: card.key };
  const source = sourceOf(card);
  const known = listed ?? (await gateway.look(id));
  if (known?.running) {
    const edited = known.watch.source !== hashOf(source.problem ?? source, 16);
    const events = [
      ...(edited ? [{ kind: 'source', source } as const] : []),
      ...(!listed && known.watch.settings !== hashOf(settings, 16) ? [{ kind: 'settings', settings } as const] : []),
    ];
    if (events.length > 0) await gateway.inform(id, events);
    return;
  }
  if (known) {
    const { tracker } = control.project(project);
    // The list may be older than the card's ending.
    if ((await tracker.read(card.key))?.state !== 'open') return;
    // The same text was merged already, so its ending was overwritten, as by an editor that had the file open.
    if (known.view.stage === 'done' && known.watch.text === textHash(card)) {
      return tracker.ensureReport(reportOf(await withWholeHistory(control.artifacts, await gateway.state(id))));
    }
  }
  const assignment = known && labelled(source, 'planned') ? await standingAssignment(control, id) : null;
  await gateway.start({ ...id, source, settings, assignment });
}

/** A plan's card that begins again spends the plan's money, for as long as the plan wants it. */
async function standingAssignment({ gateway }: Control, id: CardId): Promise<Assignment | null> {
  const { assignment } = await gateway.state(id);
  const plan = assignment && { ...id, key: assignment.plan };
  const state = plan && (await gateway.look(plan))?.running ? await gateway.state(plan) : null;
  return state?.kind === 'plan' && stillWants(state, id.key) ? assignment : null;
}

/** A list can lag behind a write, so a card is dropped only on the word of a direct read. */
async function confirmGone(control: Control, { view }: Listed): Promise<void> {
  const card = await control.project(view.project).tracker.read(view.key);
  if (card?.state === 'open') return;
  const why = card ? 'It was closed in the tracker, or its label was removed.' : 'It was deleted from the tracker.';
  await control.gateway.inform(view, [{ kind: 'withdrawn', why }]);
}
