import type { PlannedCard, Requirement } from '../../domain/schemas/outputs.ts';
import type { Play, Script } from './playing-agent.ts';
import type { Story } from './story.ts';

export const BRIEF = '# A shop\n\nSell tea. Take payment by card.\n';

export const planned = (id: string, blockedBy: string[] = [], more: Partial<PlannedCard> = {}) => ({
  id,
  title: id,
  body: `Make ${id}.`,
  requirements: ['R1'],
  scope: [`src/${id}.txt`],
  blockedBy,
  quote: 'Sell tea',
  ...more,
});

export const requirement = (check: string | null = 'true', more: Partial<Requirement> = {}) => ({
  id: 'R1',
  text: 'Tea is sold.',
  how: 'Look.',
  check,
  quote: 'Sell tea',
  ...more,
});

export const blueprint = (cards: PlannedCard[], requirements: Requirement[] = [requirement()]) => ({
  outcome: 'A shop.',
  requirements,
  cards,
  questions: [] as string[],
});

/** Each card writes the one file that its title names. */
export const BUILDERS: Script = {
  draft: (play: Play) => play.contract({ scope: { in: [`src/${play.title}.txt`], out: [] } }),
  implement: (play: Play) => play.write({ [`src/${play.title}.txt`]: 'made\n' }),
};

export const filePlan = async (s: Story, brief = BRIEF) => (await s.client.plan({ brief })).key;

export const memberOf = async (s: Story, key: string, id: string) =>
  (await s.client.planView({ key })).cards.find((card) => card.id === id);
