// Which files of a past commit are its solution, and which check that. It goes by paths, so it knows no language but
// those that keep their tests in the source file.
import type { FileChange } from '../card/work.ts';
import { changedCode, isSource, namesPackages } from '../evidence/files.ts';
import { failuresIn } from '../gate/failure-lines.ts';
import { isTest, mayHoldTests } from '../gate/test-files.ts';

const TEST_DATA =
  /(^|\/)(testdata|fixtures?|__(fixtures|snapshots|mocks)__)\/|(^|\/)(tests?|conftest)\.\w+$|\.(snap|env\.test)$/;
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

/** Whether a commit's file is there to check its change. `redefined` are its edits to what the gate runs. */
export const servesTests = (path: string, redefined: string[]): boolean =>
  isHidden(path) || namesPackages(path) || redefined.includes(path);

/** Whose manifests and lock files a result is tested with, in the order in which that is tried. */
export const PACKAGES = ['each from whoever changed it', "the commit's", 'its own'] as const;
export type Packages = (typeof PACKAGES)[number];

export interface Changed {
  /** Without the commit's solution. */
  byCommit: string[];
  byResult: string[];
  /** The result's edits to what the gate runs. */
  redefined: string[];
  /** The new files that the result's source loads. They are no tests, whatever their names. */
  loaded: string[];
}

/** The paths at which a result gets the commit's file. Nothing that it did to a test or to what runs the tests may count. */
export function takenFromCommit({ redefined, loaded, ...changed }: Changed, packages: Packages): string[] {
  const [byCommit, byResult] = [new Set(changed.byCommit), new Set(changed.byResult)];
  function isTaken(path: string): boolean {
    if (redefined.includes(path)) return true;
    if (!namesPackages(path) || isHidden(path)) return byCommit.has(path) || (isHidden(path) && !loaded.includes(path));
    return packages === "the commit's" || (packages !== 'its own' && !byResult.has(path));
  }
  return [...new Set([...byCommit, ...byResult])].filter(isTaken);
}

/** How pytest-cov, coverage.py, c8, nyc, Vitest, Jest, Node, tap, SimpleCov and JaCoCo say that too little is covered. */
const LOW_COVERAGE =
  /^.*(Required test coverage of .* not reached|Coverage failure: |ERROR: Coverage for |coverage threshold for .* not met|coverage does not meet threshold|incomplete coverage|below the expected minimum coverage|Coverage checks have not been met).*$/gim;

/** A result's own tests are taken out, so code that only they covered says nothing against it. */
export function lacksOnlyCoverage({ tail }: { tail: string }): boolean {
  const rest = tail.replace(LOW_COVERAGE, '');
  return rest !== tail && failuresIn(rest, rest.length) === '';
}
