// Which files of a past commit are its solution, and which check that. It goes by paths, so it knows no language but
// those that keep their tests in the source file.
import type { FileChange } from '../card/work.ts';
import { changedCode, isSource, namesPackages } from '../evidence/files.ts';
import { isTest, mayHoldTests } from '../gate/test-files.ts';

const TEST_DATA = /(^|\/)(testdata|fixtures?|__(fixtures|snapshots|mocks)__)\/|(^|\/)(tests?|conftest)\.\w+$|\.snap$/;
const LISTS_SOURCES = /(^|\/)CMakeLists\.txt$/;
/** A larger change is a release or a merged branch, and no card. */
const LARGEST = { files: 20, lines: 1000 };

export const isHidden = (path: string): boolean => isTest(path) || TEST_DATA.test(path);
export const isSolution = (path: string): boolean => (isSource(path) || LISTS_SOURCES.test(path)) && !isHidden(path);

export function isCardSized(files: FileChange[]): boolean {
  const solution = files.filter(({ path }) => isSolution(path));
  const lines = solution.reduce((sum, { lines }) => sum + (lines?.added ?? 0) + (lines?.removed ?? 0), 0);
  return changedCode(solution).length > 0 && solution.length <= LARGEST.files && lines <= LARGEST.lines;
}

export const addsTests = (files: FileChange[]): boolean =>
  files.some(({ path, status, lines }) => isHidden(path) && status !== 'deleted' && lines?.added !== 0);

export const hasInlineTests = (path: string): boolean => isSolution(path) && mayHoldTests(path);

/** Whose manifests and lock files a result is tested with, where it has changed some. */
export type Packages = 'its own' | "the commit's";

/**
 * The paths at which a result gets the commit's file before its tests run. Nothing that the result did to a test or to
 * what runs the tests may count. Of the commit's other files it gets those that it left alone, such as a manifest.
 */
export function takenFromCommit(
  changed: { byCommit: string[]; byResult: string[]; redefined: string[] },
  packages: Packages,
): string[] {
  const [byCommit, byResult] = [new Set(changed.byCommit), new Set(changed.byResult)];
  const solves = (path: string): boolean => byCommit.has(path) && isSolution(path);
  const isUndone = (path: string): boolean =>
    isHidden(path) || changed.redefined.includes(path) || (packages === "the commit's" && namesPackages(path));
  return [...new Set([...byCommit, ...byResult])].filter(
    (path) => !solves(path) && (!byResult.has(path) || isUndone(path)),
  );
}

/** A command that was stopped, or is not there, says nothing about the code. */
export const isVerdict = ({ tail }: { tail: string }): boolean => /\nIt exited with code (?!12[67]\.)\d+\.$/.test(tail);
