// A past commit's own tests, on its parent and on other changes to that.
import {
  hasInlineTests,
  isSolution,
  isVerdict,
  type Packages,
  takenFromCommit,
} from '../../domain/backtest/hidden-tests.ts';
import { inlineTestsIn, withTestsOf } from '../../domain/backtest/inline-tests.ts';
import { type Failure, pathsOf } from '../../domain/card/work.ts';
import { PermanentError } from '../../domain/faults.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import { checkChanges } from '../gate/check-changes.ts';
import { blobsAt } from '../gate/frozen.ts';
import { inGateCheckout } from '../gate/gate.ts';
import { runAll } from '../workspace/checkouts.ts';
import { charterAt, type HostProject, type StepContext, withTodaysCharter } from '../workspace/context.ts';

export interface Split {
  commit: string;
  parent: string;
  /** The parent with all of the commit but its solution. It does not lead to the commit. */
  tests: string;
  /** The paths that the commit changed. */
  paths: string[];
}

async function parentOf(mirror: Mirror, commit: string): Promise<string> {
  const [parent, own] = (await mirror.commitNamed(commit)) ? await mirror.firstParents(commit, 2) : [];
  if (!parent || !own) throw new PermanentError(`The base no longer has the commit ${commit}.`);
  return parent;
}

export async function split(mirror: Mirror, commit: string): Promise<Split> {
  const parent = await parentOf(mirror, commit);
  const paths = pathsOf(await mirror.changes(parent, commit));
  const taken = paths.filter((path) => !isSolution(path));
  return { commit, parent, paths, tests: await mixed(mirror, parent, commit, taken, paths) };
}

/** A commit on `onto` with the files of `from` at `taken`, and with its tests in those of `sources` that hold some. */
async function mixed(mirror: Mirror, onto: string, from: string, taken: string[], sources: string[]): Promise<string> {
  const blobs = await blobsAt(mirror, from, taken);
  for (const path of sources.filter((path) => hasInlineTests(path) && !taken.includes(path))) {
    const [own, other] = await Promise.all([mirror.readFile(onto, path), mirror.readFile(from, path)]);
    const text = own && withTestsOf(own, other ?? '');
    if (text && text !== own) blobs[path] = await mirror.writeBlob(text);
  }
  return mirror.commit(await mirror.overlay(onto, blobs, from), [onto], 'Add the tests');
}

/** `head`, a change to the parent, under the commit's tests. */
export async function underTests(
  project: HostProject,
  { parent, tests, paths }: Split,
  head: string,
  packages: Packages = 'its own',
): Promise<string> {
  const byResult = pathsOf(await project.mirror.changes(parent, head));
  const redefined = (await checkChanges(project, parent, head)).map(({ path }) => path);
  const taken = takenFromCommit({ byCommit: paths, byResult, redefined }, packages);
  return mixed(project.mirror, head, tests, taken, [...new Set([...paths, ...byResult])]);
}

export type TestRun = { kind: 'green' } | { kind: 'red' | 'environment'; failure: Failure };

/** Runs the gate's commands in a fresh clone, and remembers nothing. `approved` is what people wrote of the commit. */
export async function runTests(given: StepContext, commit: string, base: string, approved: string): Promise<TestRun> {
  const context = { ...given, step: { ...given.step, approved } };
  const charter = await charterAt(context.project, base);
  const ran: { failure: Failure | null } = { failure: null };
  const order = { commit, base, checks: [], rank: context.step.priority };
  const setUp = await inGateCheckout(context, order, charter, async (checkout) => {
    ran.failure = await runAll(context, checkout, charter.gate, 'step');
  });
  const failure = setUp ?? ran.failure;
  if (!failure) return { kind: 'green' };
  return { kind: !setUp && isVerdict(failure) ? 'red' : 'environment', failure };
}

/** They run in the trial's own copy, where even the code under test finds no solution. Its agents have all ended by now. */
export async function hiddenTests(context: StepContext, commit: string, head: string): Promise<Failure | null> {
  const { host, project, step, log } = context;
  const present = await withTodaysCharter(host.project(step.project));
  const parts = await split(present.mirror, commit);
  await project.mirror.ensureCommit(parts.tests, '');
  const removed = await testsWithoutFile(project.mirror, parts, head);
  if (removed) return { name: removed, tail: "The change removes this file, so the commit's tests in it cannot run." };
  const run = (tested: string): Promise<TestRun> => runTests(context, tested, parts.parent, parts.tests);
  const tested = await underTests(project, parts, head);
  if ((await run(tested)).kind === 'green') return null;
  log.line('The tests failed. Running them once more, in case they are flaky.');
  const second = await run(tested);
  if (second.kind === 'green') return null;

  // The tests may need a package that the result's manifest lacks, or a lock file may be the other side's.
  const repackaged = await underTests(project, parts, head, "the commit's");
  if ((await project.mirror.changes(tested, repackaged)).length > 0) {
    log.line("Running them with the commit's manifests and lock files.");
    if ((await run(repackaged)).kind === 'green') return null;
  }

  log.line('Running them on the commit itself, to see that they still pass there.');
  const own = await underTests(present, parts, commit);
  const control = await runTests({ ...context, project: present }, own, parts.parent, commit);
  if (control.kind === 'green') return second.failure;
  throw new Error(`Its tests no longer pass on the commit itself, at ${control.failure.name}.`);
}

/** A source file in which the commit has written tests, and which `head` no longer has. */
async function testsWithoutFile(mirror: Mirror, { parent, tests }: Split, head: string): Promise<string | null> {
  const files = await mirror.filesByPath(head);
  for (const path of pathsOf(await mirror.changes(parent, tests)).filter(hasInlineTests)) {
    if (!files.has(path) && inlineTestsIn((await mirror.readFile(tests, path)) ?? '').length > 0) return path;
  }
  return null;
}
