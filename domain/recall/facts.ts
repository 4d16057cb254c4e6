// What a project knows beyond its code. A fact's artifact never changes: its confirmation and its end are artifacts beside it.

import { UsageError } from '../faults.ts';
import { hashOf } from '../hash.ts';
import { clip } from '../limits.ts';
import { readAll } from '../overview/records.ts';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import type { BaseChange } from '../ports/git.ts';
import type { Fact } from '../schemas/fact.ts';
import { BY_CHECK } from '../text/fact.ts';
import { oneLine } from '../text/markdown.ts';
import { DAY } from '../time.ts';
import { covering, tidyPath } from '../turn/scope.ts';
import type { WorkItem } from '../work-item/state.ts';

const FACT_LIMITS = { text: 500, paths: 20 };
/** For a fact that has neither paths nor a date to end it. */
const USUAL_LIFE = 180 * DAY;

type Stated = Pick<Fact, 'project' | 'text' | 'source' | 'by' | 'at'> &
  Partial<Pick<Fact, 'card' | 'question' | 'paths' | 'until'>>;
type Mark = 'confirmed' | 'ended';

const folderOf = (project: string): string => `facts/${hashOf(project, 12)}/`;
const refOf = ({ project, id }: Pick<Fact, 'project' | 'id'>, mark?: Mark): string =>
  `${folderOf(project)}${id}${mark ? `.${mark}` : ''}.json`;

/** A card states each of its facts once, however often a step is repeated. */
export function newFact({ card = null, question, paths: given = [], until, ...stated }: Stated): Fact {
  const paths = given.map(tidyPath).filter(Boolean).slice(0, FACT_LIMITS.paths);
  const text = clip(oneLine(stated.text), FACT_LIMITS.text);
  return {
    ...stated,
    id: hashOf([stated.project, text, question, card?.runId ?? stated.at], 8),
    ...{ text, card, paths, confirmedBy: null },
    ...(question && { question: clip(question, 2 * FACT_LIMITS.text) }),
    until: until ?? (paths.length > 0 ? null : stated.at + USUAL_LIFE),
  };
}

export function checkWanted(text: string, paths: string[]): void {
  if (!text.trim()) throw new UsageError('A fact needs a text.');
  if (oneLine(text).length > FACT_LIMITS.text)
    throw new UsageError(`A fact has at most ${FACT_LIMITS.text} characters. Put a longer rule in .claude/rules.`);
  if (paths.some((path) => path.includes('\\'))) throw new UsageError('Write each path with / between its folders.');
  if (paths.length > FACT_LIMITS.paths || paths.some(({ length }) => length > 300))
    throw new UsageError(`A fact has at most ${FACT_LIMITS.paths} paths, of 300 characters each. Use a glob.`);
}

/** One that is there already stays as it is, also when it has ended. */
export async function storeFact(artifacts: Artifacts, fact: Fact): Promise<void> {
  if (!(await artifacts.read(refOf(fact)))) await artifacts.put(refOf(fact), JSON.stringify({ version: 1, ...fact }));
}

/** `by` is a person's name, or what else it was. */
export const markFact = (artifacts: Artifacts, fact: Fact, mark: Mark, by: string): Promise<void> =>
  artifacts.put(refOf(fact, mark), JSON.stringify({ id: fact.id, by }));

/** Those that have not ended, the newest first. */
export async function standingFacts(artifacts: Artifacts, project: string, now: number): Promise<Fact[]> {
  const refs = new Set(await artifacts.list(folderOf(project)));
  const standing = [...refs].filter((ref) => /\/\w+\.json$/.test(ref) && !refs.has(ref.replace(/json$/, 'ended.json')));
  const [facts, confirmations] = await Promise.all([
    readAll(artifacts, standing, readJson<Fact & { version: 1 }>, () => true),
    readAll(
      artifacts,
      [...refs].filter((ref) => ref.endsWith('.confirmed.json')),
      readJson<{ id: string; by: string }>,
      // A person's word replaces a check's.
      ({ by }) => !by.startsWith(BY_CHECK),
    ),
  ]);
  const confirmedBy = new Map(confirmations.map(({ id, by }) => [id, by]));
  return facts
    .filter(({ until }) => until === null || until > now)
    .map(({ version: _, ...fact }) => ({ ...fact, confirmedBy: confirmedBy.get(fact.id) ?? null }))
    .sort((a, b) => b.at - a.at);
}

export const isClaim = ({ source, confirmedBy }: Fact): boolean => source === 'agent' && confirmedBy === null;

/** The change that ends a fact. That of the card which found it out does not. */
export function changeThatEnds({ until, paths, at, card }: Fact, changes: BaseChange[]): BaseChange | undefined {
  const later = until === null ? changes.filter((change) => change.at > at && change.runId !== card?.runId) : [];
  const concerns = later.length > 0 && covering(paths);
  return later.find((change) => concerns && change.paths.some(concerns));
}

/** An answer holds whatever becomes of the code, so its card's scope only says where it matters. */
export function factsFromAnswers({ project, key, runId, guidance }: WorkItem, scope: string[], at: number): Fact[] {
  return guidance.flatMap(({ question, text, by, card }) =>
    // A plan's card has stated its own answer.
    question && !card
      ? newFact({
          project,
          text,
          question,
          by,
          at,
          source: 'answer',
          card: { key, runId },
          paths: scope,
          until: at + USUAL_LIFE,
        })
      : [],
  );
}
