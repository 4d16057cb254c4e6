import {
  addedCode,
  hashesIn,
  linkedKeys,
  sharedWords,
  textOfMessages,
  withoutSolution,
} from '../../domain/backtest/card-text.ts';
import { hasInlineTests, isHidden, isSolution } from '../../domain/backtest/hidden-tests.ts';
import type { PastCard } from '../../domain/backtest/order.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Tracker, TrackerCard } from '../../domain/ports/tracker.ts';
import { type StepContext, withTodaysCharter } from '../workspace/context.ts';
import { split } from './hidden-tests.ts';

/** How many messages of a merge are read. */
export const MERGED_COMMITS = 20;
const EARLIER_COMMITS = 500;
const NAMES_SHOWN = 10;

/** A commit as a card, from its linked issue or else from its message. The tracker is only read. */
export async function pastCard({ project }: StepContext, commit: string): Promise<PastCard> {
  const { mirror, tracker } = project;
  const { parent, tests, paths } = await split(await withTodaysCharter(project), commit);
  const added = async (from: string, to: string, within: string[]): Promise<string[]> =>
    addedCode((await mirror.diff(from, to, LIMITS.patch, within)).text);
  const solution = await added(tests, commit, paths.filter(isSolution));
  const messages = await mirror.messagesOf(parent, commit, MERGED_COMMITS);
  const [oldest = parent] = await mirror.firstParents(parent, EARLIER_COMMITS);
  const begun = (await mirror.messagesOf(oldest, parent, EARLIER_COMMITS)).flatMap((message) => linkedKeys([message]));
  // An issue that an earlier commit has worked on no longer says what is left to do.
  const issue = await firstIssue(
    tracker,
    linkedKeys(messages).filter((key) => !begun.includes(key)),
  );
  const told = issue ?? textOfMessages(messages);
  const commits: string[] = [];
  for (const hash of hashesIn(told)) if (await mirror.commitNamed(hash)) commits.push(hash);
  const text = withoutSolution(told, solution, commits);

  const old = (await mirror.listFiles(parent)).map(({ path }) => path);
  const inTests = await added(
    parent,
    tests,
    paths.filter((path) => isHidden(path) || hasInlineTests(path)),
  );
  const newFiles = paths.filter((path) => isSolution(path) && !old.includes(path));
  const words = sharedWords({ tests: inTests, solution, paths: newFiles }, text);
  const known = new Set([...(await mirror.wordsAt(parent, words)), ...old.flatMap((path) => path.split(/\W/))]);
  const unnamed = words.filter((word) => !known.has(word)).slice(0, NAMES_SHOWN);
  return { ...text, trusted: issue?.trusted ?? true, base: parent, issue: issue?.key ?? null, unnamed };
}

/** A tracker holds a confidential issue back with a problem. */
async function firstIssue(tracker: Tracker, keys: string[]): Promise<TrackerCard | null> {
  for (const key of keys) {
    const issue = await tracker.read(key);
    if (issue && !issue.problem) return issue;
  }
  return null;
}
