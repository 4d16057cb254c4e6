import { hashOf } from '../hash.ts';

export interface CardId {
  project: string;
  key: string;
}

/** How a card is named in another project. With no project it is one of that project's own. */
export const cardName = ({ project, key }: { project?: string | null; key: string }): string =>
  project ? `${project}/${key}` : key;

/** A card's name in refs, paths and Compose projects. Any key gives a valid one, and no two keys give the same. */
export function slugOf({ project, key }: CardId): string {
  const words = key.toLowerCase().match(/[a-z0-9]+/g) ?? ['card'];
  return `${words.join('-').slice(0, 40).replace(/-$/, '')}-${hashOf([project, key], 8)}`;
}

/** Each placement on a host has its own ref below this, so a host that comes back cannot overwrite newer work. */
export const workRefs = (card: CardId): string => `refs/jidoka/work/${slugOf(card)}/`;

/** The run id of a trial, or of a step that upkeep takes beside its trials. Neither has a record. */
export const trialRunId = (...parts: unknown[]): string => `trial-${hashOf(parts, 12)}`;
export const isTrialRun = (runId: string): boolean => /^trial-[\da-f]{12}$/.test(runId);

export const recordRef = (card: CardId, runId: string): string => `cards/${slugOf(card)}/${runId}/record.json`;
export const logRef = (card: CardId, runId: string, step: string): string =>
  `cards/${slugOf(card)}/${runId}/${step}.log`;
export const diffRef = (card: CardId, runId: string, head: string): string =>
  `cards/${slugOf(card)}/${runId}/${head}.diff`;
export const historyRef = (card: CardId, runId: string, hash: string): string =>
  `cards/${slugOf(card)}/${runId}/history-${hash}.json`;
export const conversationRefs = (card: CardId, runId: string): string =>
  `cards/${slugOf(card)}/${runId}/conversations/`;
/** Beside a turn's log: its steps as JSON lines, and a writing turn's change so far. */
export const transcriptRef = (log: string): string => log.replace(/\.log$/, '-steps.log');
export const progressRef = (log: string): string => log.replace(/\.log$/, '.diff');

export const liveCheckTitle = (id: string): string => `Jidoka live check ${id}`;
/** The card of a `jidoka doctor --live`, which starts it itself. No poll may, whoever or whatever hands it over. */
export const isLiveCheck = ({ title }: { title: string }): boolean => /^Jidoka live check [0-9a-f]{8}$/.test(title);

/** What the cards of `project` call a card: its key, or `PROJECT/KEY` when it is another project's. */
export const nameIn = (project: string, card: CardId): string => (card.project === project ? card.key : cardName(card));

/** The card that one of `project` means by this name. A key may have a slash of its own. */
export function cardNamed(name: string, project: string, projects: string[]): CardId {
  const [, prefix = '', key = ''] = /^([^/]+)\/(.+)$/.exec(name) ?? [];
  return projects.includes(prefix) ? { project: prefix, key } : { project, key: name };
}
