// The projects that a plan's cards and requirements are in. One that names no project is in the plan's own.
import type { Blueprint, PlannedCard, Requirement } from '../schemas/outputs.ts';
import { type Plan, plannedCards } from './state.ts';

type Placed = { project?: string | null };

export const isIn =
  (project?: string | null) =>
  (item: Placed): boolean =>
    (item.project ?? null) === (project ?? null);

/** The other projects that these name, each once. */
export const projectsOf = (items: Placed[]): string[] => [...new Set(items.flatMap(({ project }) => project ?? []))];

/** Those that it has cards in, and that the configuration no longer lets it use. */
export const closedProjects = (plan: Plan): string[] =>
  projectsOf(plannedCards(plan)).filter((name) => !plan.settings.policy.planIn?.includes(name));

const serving = (cards: PlannedCard[], { id }: Requirement): PlannedCard[] =>
  cards.filter(({ requirements }) => requirements.includes(id));

/** The plan's own project is never named, since a card is known by its hash. A requirement goes where all its cards are. */
export function withProjects(blueprint: Blueprint, own: string): Blueprint {
  const inProject = <Item extends Placed>({ project: _, ...item }: Item, project?: string | null): Item =>
    ({ ...item, ...(project && project !== own && { project }) }) as Item;
  const cards = blueprint.cards.map((card) => inProject(card, card.project));
  const requirements = blueprint.requirements.map((requirement) => {
    const [first, ...others] = serving(cards, requirement);
    const shared = others.every(isIn(first?.project)) ? first?.project : null;
    return inProject(requirement, requirement.project || shared);
  });
  return { ...blueprint, requirements, cards };
}

/** Of the blueprint as the planner gave it. They name no project but those that the plan may use. */
export function placementProblems(
  blueprint: Blueprint,
  plan: Pick<Plan, 'project' | 'settings'>,
  merged: string[],
): string[] {
  const { project: own, settings } = plan;
  const allowed = [own, ...(settings.policy.planIn ?? [])];
  const where = ({ project }: Placed): string => project || own;
  const misplaced = [...blueprint.cards.filter(({ id }) => !merged.includes(id)), ...blueprint.requirements]
    .filter((item) => !allowed.includes(where(item)))
    .map(({ id, project }) => `${id} is in ${project}, and \`planIn\` lets this plan use only ${allowed.join(', ')}.`);
  if (misplaced.length > 0) return misplaced;

  return blueprint.requirements.flatMap((requirement) => {
    const { id, project } = requirement;
    const served = [...new Set(serving(blueprint.cards, requirement).map(where))];
    if (!project)
      return served.length > 1 ? `Cards in ${served.join(' and ')} serve ${id}. Name the project to check it in.` : [];
    // A repair may change only what the plan's cards there might.
    return served.length > 0 && !served.includes(project)
      ? `${id} is checked in ${project}, where no card serves it.`
      : [];
  });
}
