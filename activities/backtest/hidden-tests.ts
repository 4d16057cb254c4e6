// A past commit's own tests, on its parent and on other changes to that.
import {
  hasInlineTests,
  isHidden,
  isSolution,
  lacksOnlyCoverage,
  PACKAGES,
  type Packages,
  servesTests,
  takenFromCommit,
} from '../../domain/backtest/hidden-tests.ts';
import { inlineTestsIn, withTestsOf } from '../../domain/backtest/inline-tests.ts';
import { type Failure, type FileChange, pathsOf } from '../../domain/card/work.ts';
import { PermanentError } from '../../domain/faults.ts';
import { isProduct } from '../../domain/gate/definition.ts';
import { blamesOneOf, isVerdict } from '../../domain/gate/failure-lines.ts';
import { pathsLoadedBy } from '../../domain/gate/scripts.ts';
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
  /** Those of them that `tests` has whole. */
  taken: string[];
}

async function parentOf(mirror: Mirror, commit: string): Promise<string> {
  const [parent, own] = (await mirror.commitNamed(commit)) ? await mirror.firstParents(commit, 2) : [];
  if (!parent || !own) throw new PermanentError(`The base no longer has the commit ${commit}.`);
  return parent;
}

/** A test in the shell runs the product as a script too, and that is no check. */
async function changedChecks(project: HostProject, parent: string, head: string): Promise<string[]> {
  return pathsOf(await checkChanges(project, parent, head)).filter((path) => !isProduct(path, new Set()));
}

export async function split(project: HostProject, commit: string): Promise<Split> {
  const { mirror } = project;
  const parent = await parentOf(mirror, commit);
  const paths = pathsOf(await mirror.changes(parent, commit));
  const redefined = await changedChecks(project, parent, commit);
  const taken = paths.filter((path) => servesTests(path, redefined));
  return { commit, parent, paths, taken, tests: await mixed(mirror, parent, commit, taken, paths) };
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
  { parent, tests, paths, taken: byCommit }: Split,
  head: string,
  packages: Packages = PACKAGES[0],
): Promise<string> {
  const { mirror } = project;
  const files = await mirror.changes(parent, head);
  const byResult = pathsOf(files);
  const redefined = await changedChecks(project, parent, head);
  const loaded = await addedModules(mirror, head, files);
  const taken = takenFromCommit({ byCommit, byResult, redefined, loaded }, packages);
  return mixed(mirror, head, tests, taken, [...new Set([...paths, ...byResult])]);
}

/** The files that a change adds, and that its source loads. */
async function addedModules(mirror: Mirror, head: string, files: FileChange[]): Promise<string[]> {
  const loaded = new Set<string>();
  for (const path of pathsOf(files).filter(isSolution))
    for (const other of pathsLoadedBy(path, (await mirror.readFile(head, path)) ?? '')) loaded.add(other);
  return pathsOf(files.filter(({ path, status }) => status === 'added' && loaded.has(path)));
}

export type TestRun = { kind: 'green' } | { kind: 'red' | 'environment'; failure: Failure };

/** Runs the gate's commands in a fresh clone, and remembers nothing. `approved` is what people wrote of the commit. */
export async function runTests(
  given: StepContext,
  commit: string,
  { parent: base, taken }: Split,
  approved: string,
): Promise<TestRun> {
  const context = { ...given, step: { ...given.step, approved } };
  const charter = await charterAt(context.project, base);
  const ran: { failure: Failure | null } = { failure: null };
  const order = { commit, base, checks: [], rank: context.step.priority };
  const setUp = await inGateCheckout(context, order, charter, async (checkout) => {
    for (const command of charter.gate) {
      const failure = await runAll(context, checkout, [command], 'step');
      ran.failure = failure && !lacksOnlyCoverage(failure) ? failure : null;
      if (ran.failure) return;
    }
  });
  const failure = setUp ?? ran.failure;
  if (!failure) return { kind: 'green' };
  const isRed = setUp ? blamesOneOf(failure, taken.filter(isHidden)) : isVerdict(failure);
  return { kind: isRed ? 'red' : 'environment', failure };
}

/** They run in the trial's own copy, where even the code under test finds no solution. Its agents have all ended by now. */
export async function hiddenTests(context: StepContext, commit: string, head: string): Promise<Failure | null> {
  const { host, project, step, log } = context;
  const present = await withTodaysCharter(host.project(step.project));
  const parts = await split(present, commit);
  await project.mirror.ensureCommit(parts.tests, '');
  const removed = await testsWithoutFile(project.mirror, parts, head);
  if (removed) return { name: removed, tail: "The change removes this file, so the commit's tests in it cannot run." };
  const run = (tested: string): Promise<TestRun> => runTests(context, tested, parts, parts.tests);
  const tested = await underTests(project, parts, head);
  if ((await run(tested)).kind === 'green') return null;
  log.line('The tests failed. Running them once more, in case they are flaky.');
  const second = await run(tested);
  if (second.kind === 'green') return null;

  // The tests may need a package that the result lacks, and the result one that the commit has dropped.
  const tried = new Set([await project.mirror.treeOf(tested)]);
  for (const packages of PACKAGES.slice(1)) {
    const repackaged = await underTests(project, parts, head, packages);
    const tree = await project.mirror.treeOf(repackaged);
    if (tried.has(tree)) continue;
    tried.add(tree);
    log.line(`Running them with ${packages} manifests and lock files.`);
    if ((await run(repackaged)).kind === 'green') return null;
  }

  log.line('Running them on the commit itself, to see that they still pass there.');
  const own = await underTests(present, parts, commit);
  const control = await runTests({ ...context, project: present }, own, parts, commit);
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
