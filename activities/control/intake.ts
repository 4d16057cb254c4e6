import { sourceOf, textOf } from '../../domain/card/state.ts';
import { reportOf } from '../../domain/card/view.ts';
import { digest } from '../../domain/digest.ts';
import { labelled } from '../../domain/labels.ts';
import type { CardId } from '../../domain/names.ts';
import { stillWants } from '../../domain/plan/orders.ts';
import type { Assignment } from '../../domain/plan/state.ts';
import type { Listed } from '../../domain/ports/switchboard.ts';
import type { TrackerCard } from '../../domain/ports/tracker.ts';
import type { WatchOrder } from '../types.ts';
import type { Control } from './control.ts';
import { forEach } from './each.ts';

export function tellSettings({ switchboard }: Control, { settings }: WatchOrder, running: Listed[]): Promise<void> {
  const mark = digest(settings, 16);
  const behind = running.filter(({ watch }) => watch.settings !== mark);
  return forEach(behind, ({ view }) => switchboard.inform(view, [{ kind: 'settings', settings }]));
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
  const { switchboard } = control;
  const id = { project, key: card.key };
  const source = sourceOf(card);
  const known = listed ?? (await switchboard.look(id));
  if (known?.running) {
    const edited = known.watch.source !== digest(source.problem ?? source, 16);
    const news = [
      ...(edited ? [{ kind: 'source', source } as const] : []),
      ...(!listed && known.watch.settings !== digest(settings, 16) ? [{ kind: 'settings', settings } as const] : []),
    ];
    if (news.length > 0) await switchboard.inform(id, news);
    return;
  }
  if (known) {
    const { tracker } = control.project(project);
    // The list may be older than the card's ending.
    if ((await tracker.read(card.key))?.state !== 'open') return;
    // The same text was merged already, so its ending was overwritten, as by an editor that had the file open.
    if (known.view.stage === 'done' && known.watch.text === textOf(card)) {
      return tracker.ensureReport(reportOf(await switchboard.card(id)));
    }
  }
  const assignment = known && labelled(source, 'planned') ? await standingAssignment(control, id) : null;
  await switchboard.start({ ...id, source, settings, assignment });
}

/** A plan's card that begins again spends the plan's money, for as long as the plan wants it. */
async function standingAssignment({ switchboard }: Control, id: CardId): Promise<Assignment | null> {
  const { assignment } = await switchboard.card(id);
  const plan = assignment && { ...id, key: assignment.plan };
  const running = plan && (await switchboard.look(plan))?.running;
  return running && stillWants(await switchboard.card(plan), id.key) ? assignment : null;
}

/** A list can lag behind a write, so a card is dropped only on the word of a direct read. */
async function confirmGone(control: Control, { view }: Listed): Promise<void> {
  const card = await control.project(view.project).tracker.read(view.key);
  if (card?.state === 'open') return;
  const why = card ? 'It was closed or taken back in the tracker.' : 'It was deleted from the tracker.';
  await control.switchboard.inform(view, [{ kind: 'withdrawn', why }]);
}
