// Finding the commits that a backtest can use. It runs commands and no agent.
import { isPeoplesWork, saysEnough, textOfMessages } from '../../domain/backtest/card-text.ts';
import { addsTests, hasInlineTests, isCardSized } from '../../domain/backtest/hidden-tests.ts';
import { inlineTestsIn } from '../../domain/backtest/inline-tests.ts';
import { DECIDING_IN_CHARTER, type Examined } from '../../domain/backtest/order.ts';
import { type Failure, pathsOf } from '../../domain/card/work.ts';
import { PermanentError } from '../../domain/faults.ts';
import { failureExcerpt, isVerdict } from '../../domain/gate/failure-lines.ts';
import { hashOf } from '../../domain/hash.ts';
import { clip } from '../../domain/limits.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import { firstLine, oneLine } from '../../domain/text/markdown.ts';
import { alone, gate, isRed } from '../gate/gate.ts';
import { charterAt, type StepContext, withTodaysCharter } from '../workspace/context.ts';
import { MERGED_COMMITS } from './card.ts';
import { runTests, type Split, split, type TestRun, underTests } from './hidden-tests.ts';

/** How far back it looks. */
const HISTORY = 2000;

export async function likelyCommits({ project, heartbeat }: StepContext, most: number): Promise<string[]> {
  const { mirror } = project;
  const { tip } = await mirror.fetchBase();
  if ((await charterAt(project, tip)).gate.length === 0)
    throw new PermanentError('A backtest needs a gate that runs the tests, and this project has `gate: []`.');
  const line = (await mirror.firstParents(tip, HISTORY)).reverse();
  const likely: string[] = [];
  for (const [nth, commit] of line.entries()) {
    heartbeat.signal.throwIfAborted();
    const parent = line[nth + 1];
    if (!parent || likely.length === most) break;
    if (await isLikely(mirror, parent, commit)) likely.push(commit);
  }
  return likely;
}

async function isLikely(mirror: Mirror, parent: string, commit: string): Promise<boolean> {
  const files = await mirror.changes(parent, commit);
  if (!isCardSized(files)) return false;
  let tested = addsTests(files);
  for (const path of pathsOf(files).filter(hasInlineTests)) {
    const [before, after] = await Promise.all([mirror.readFile(parent, path), mirror.readFile(commit, path)]);
    const [old, tests] = [inlineTestsIn(before ?? ''), inlineTestsIn(after ?? '')];
    // They run only where the source declares that very file, so they could not tell a right result from a wrong one.
    if (before === null && tests.length > 0) return false;
    tested ||= tests.some((test) => !old.includes(test));
  }
  const messages = tested ? await mirror.messagesOf(parent, commit, MERGED_COMMITS) : null;
  return messages !== null && isPeoplesWork(messages) && saysEnough(textOfMessages(messages));
}

export async function examineCommit(given: StepContext, commit: string): Promise<Examined> {
  const project = await withTodaysCharter(given.project);
  const { mirror } = project;
  const { notes } = given.host.workspaces;
  const parts = await split(project, commit);
  const keys = await charterAt(project, parts.parent);
  const charter = hashOf([keys.stopHooks, ...DECIDING_IN_CHARTER.map((key) => keys[key])], 16);
  const memo = `commit-${hashOf([given.step.project, commit, charter, project.env], 32)}`;
  const known = await notes.get<Examined>(memo);
  if (known) return known;

  const { title } = textOfMessages(await mirror.messagesOf(parts.parent, commit, MERGED_COMMITS));
  const examined = (await objectionTo({ ...given, project }, parts)) ?? {
    kind: 'usable',
    title: firstLine(title),
    charter,
  };
  // A failure may be the host's, and be mended by the next time.
  if (examined.kind === 'usable' || examined.kind === 'green') await notes.set(memo, examined);
  return examined;
}

const detailOf = ({ name, tail }: Failure): string =>
  clip(`${firstLine(name)}: ${oneLine(failureExcerpt(tail, 200))}`, 300);

/** Red, green, green and red again, so that neither an outage nor a test that fails now and then passes for the change. */
async function objectionTo(context: StepContext, parts: Split): Promise<Examined | null> {
  const { commit, parent, tests } = parts;
  const run = (tree: string): Promise<TestRun> => runTests(context, tree, parts, commit);
  const unfit = (ran: TestRun, kind: 'green' | 'red' | 'flaky'): Examined =>
    ran.kind === 'green' ? { kind } : { kind: ran.kind === 'red' ? kind : ran.kind, detail: detailOf(ran.failure) };

  // No card could merge there.
  const { failure, inSetUp, flaky } = await gate(context, {
    ...alone(parent),
    rank: context.step.priority,
    rerun: isRed,
    excused: true,
  });
  if (failure) return { kind: inSetUp || !isVerdict(failure) ? 'environment' : 'parentRed', detail: detailOf(failure) };
  if (flaky) return { kind: 'flaky' };

  const without = await run(tests);
  if (without.kind !== 'red') return unfit(without, 'green');
  // Made as a result is, so that the true change is sure to score.
  const solved = await underTests(context.project, parts, commit);
  for (const kind of ['red', 'flaky'] as const) {
    const ran = await run(solved);
    if (ran.kind !== 'green') return unfit(ran, kind);
  }
  const again = await run(tests);
  return again.kind === 'red' && again.failure.name === without.failure.name ? null : unfit(again, 'flaky');
}
