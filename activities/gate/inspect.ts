import type { Contract } from '../../domain/card/contract.ts';
import { type FileChange, type Overview, pathsOf, type Work } from '../../domain/card/work.ts';
import { isTest, mayHoldTests } from '../../domain/gate/test-files.ts';
import { weakeningsOf } from '../../domain/gate/weakened-tests.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import { filePatches } from '../../domain/text/patch.ts';
import { breachOf } from '../../domain/turn/scope.ts';
import { diffRef } from '../../domain/work-item/names.ts';
import { summaryOf } from '../evidence/overview.ts';
import { charterAt, type HostProject, type StepContext } from '../workspace/context.ts';
import { checkChanges } from './check-changes.ts';

const FILES_SHOWN = 50;
const PATHS_AT_ONCE = 200;

export async function scopeBreach(
  project: HostProject,
  contract: Contract,
  base: string,
  files: FileChange[],
): Promise<string | null> {
  return breachOf(pathsOf(files), contract, (await charterAt(project, base)).protected);
}

/** Gives the artifact that holds it. */
export async function storePatch({ host, project, step }: StepContext, { base, head }: Work): Promise<string> {
  const diff = diffRef(step, step.runId, head);
  const { text, whole } = await project.mirror.diff(base, head, LIMITS.patch);
  await host.artifacts.put(
    diff,
    host.mask(whole ? text : `${text}\nThe rest is cut off. See git diff ${base} ${head}\n`),
  );
  return diff;
}

/** Stores the patch, and sums it up. */
export async function overviewOf(context: StepContext, work: Work, files: FileChange[]): Promise<Overview> {
  const { project } = context;
  const { base, head } = work;
  const diff = await storePatch(context, work);
  const weakened = await weakenedTestsIn(project.mirror, base, head, files);
  const redefined = (await checkChanges(project, base, head)).slice(0, FILES_SHOWN);
  const summary = await summaryOf(project.mirror, work, files);
  return {
    ...summary,
    files: files.slice(0, FILES_SHOWN),
    fileCount: files.length,
    ...weakened,
    redefined,
    diff,
  };
}

export async function weakenedTestsIn(
  mirror: Mirror,
  base: string,
  head: string,
  files: FileChange[],
): Promise<Pick<Overview, 'weakenedTests' | 'weakensOldTests'>> {
  const tests = files.filter(({ path }) => isTest(path) || mayHoldTests(path));
  const toRead = pathsOf(tests.filter(({ path, status }) => status !== 'deleted' || !isTest(path)));
  const patches = await patchesOf(mirror, base, head, toRead);
  const found = tests.flatMap((file) => weakeningsOf(file, patches.get(file.path) ?? ''));
  const lines = found.map(({ text }) => text);
  const rest = lines.length > FILES_SHOWN ? [`And ${lines.length - FILES_SHOWN} more such.`] : [];
  return {
    weakenedTests: [...lines.slice(0, FILES_SHOWN), ...rest],
    weakensOldTests: found.some(({ ofOldTests }) => ofOldTests),
  };
}

/** Each file's own patch. One that its batch has cut off, or whose name git has quoted, is asked for alone. */
async function patchesOf(mirror: Mirror, base: string, head: string, paths: string[]): Promise<Map<string, string>> {
  const patches = new Map<string, string>();
  for (let first = 0; first < paths.length; first += PATHS_AT_ONCE) {
    const batch = paths.slice(first, first + PATHS_AT_ONCE);
    const { text, whole } = await mirror.diff(base, head, LIMITS.patch, batch);
    const sections = whole ? filePatches(text) : [];
    for (const path of batch) {
      const header = `diff --git a/${path} b/${path}\n`;
      const own = sections.filter((section) => section.startsWith(header)).join('');
      patches.set(path, own || (await mirror.diff(base, head, LIMITS.patch, [path])).text);
    }
  }
  return patches;
}
