// The view, which lives in the address's query.

import { useMemo } from 'react';
import type { ProjectView } from '../../domain/reports/project-view.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import { live } from './live.ts';
import { withQuery } from './server.ts';
import { createStore } from './store.ts';

/** `project` and `q` are filters. `in` is the project of the card `key`. */
export type Route = Partial<
  Record<'view' | 'project' | 'q' | 'in' | 'key' | 'tab' | 'revision' | 'step' | 'split' | 'since', string>
>;

const here = (): Route => Object.fromEntries(new URLSearchParams(location.search));

export const route = createStore(here());
addEventListener('popstate', () => route.set(here()));

export function go(to: Route, how: 'push' | 'replace' = 'push'): void {
  const leaves = to.view !== route.get().view;
  history[`${how}State`](null, '', withQuery('/', to));
  route.set(here());
  if (!leaves) return;
  scrollTo(0, 0);
  document.getElementById('main')?.focus({ preventScroll: true });
}

/** Another view, under the same filters. With no name, it is what needs you. */
export function viewNamed(view?: string): Route {
  const { project, q } = route.get();
  return { view, project, q };
}

export const routeTo = ({ project, key }: CardId, tab?: string): Route => ({
  ...viewNamed('card'),
  in: project,
  key,
  tab,
});

/** Whether every word of the filter is in one of the texts. */
export function matches(filter: string, ...texts: string[]): boolean {
  const plain = (text: string): string => text.normalize('NFKC').toLowerCase();
  const all = plain(texts.join('\n'));
  return plain(filter)
    .split(/\s+/)
    .every((word) => all.includes(word));
}

export function useFilteredCards(): CardView[] {
  const cards = live.use((state) => state.cards);
  const { project, q } = route.use();
  return useMemo(
    () =>
      [...cards.values()].filter(
        (card) => (!project || card.project === project) && (!q || matches(q, card.key, card.title, card.status)),
      ),
    [cards, project, q],
  );
}

export function useFilteredProjects(): ProjectView[] {
  const { project } = route.use();
  return live.use((state) => state.projects).filter(({ name }) => !project || name === project);
}
