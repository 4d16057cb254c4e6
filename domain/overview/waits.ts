// Who waits for whom among the running cards of all projects.
import { cycleThrough } from '../work-item/blockers.ts';
import { type CardId, cardNamed, nameIn } from '../work-item/names.ts';
import type { CardMemo, Watch } from './views.ts';

/** Its open blockers, and the card that its writer has asked for, unless that was after `until`. */
export function waitedFor({ view, watch }: CardMemo, projects: string[], until = Number.POSITIVE_INFINITY): CardId[] {
  const { blockers = [], needs } = watch;
  const names = needs && needs.since <= until ? [...blockers, needs.key] : blockers;
  return names.map((name) => cardNamed(name, view.project, projects));
}

/** The circle that this card's wait has closed. Later waits do not count, so only the last of a circle is refused. */
export function circleThrough(
  { project, key, needs }: CardId & Required<Pick<Watch, 'needs'>>,
  cards: CardMemo[],
  projects: string[],
): string[] | null {
  const waits = new Map<string, string[]>();
  function add(card: CardId, needed: CardId[]): void {
    const name = nameIn(project, card);
    waits.set(name, [...(waits.get(name) ?? []), ...needed.map((other) => nameIn(project, other))]);
  }
  for (const card of cards) {
    const { view } = card;
    add(view, waitedFor(card, projects, needs.since));
    // A plan waits for its cards.
    if (view.plan) add({ project: view.planProject ?? view.project, key: view.plan }, [view]);
  }
  return cycleThrough(key, waits.set(key, [nameIn(project, cardNamed(needs.key, project, projects))]));
}
