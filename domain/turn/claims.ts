import { paragraphs, pathList } from '../text/markdown.ts';
import type { Claim } from './roles.ts';
import { tidyPath } from './scope.ts';

/** What git shows of a piece of writing. */
export interface Witness {
  /** The paths that differ from where the job began. */
  changed: string[];
  /** Further paths that a claim may name: the rest of the card's change, what this turn put back, and what conflicted. */
  touched: string[];
  /** Keeping one side of a conflict settles it and changes nothing. */
  resolving: boolean;
  rewritten: boolean;
  /** The paths that hold conflict markers. */
  marked: string[];
  /** What cannot land: edits in submodules, and claimed files that git ignores. */
  inSubmodules: string[];
  ignored: string[];
}

/** Any other claim hands the job back, and is not held against git. */
export const isFinished = ({ status }: Claim): boolean => status === 'done' || status === 'no_change';

/** Where git does not bear a claim out, or null when it does. */
export function disputeOf(claim: Claim, witness: Witness): string | null {
  if (!isFinished(claim)) return null;
  const found = paragraphs(
    witness.rewritten && 'The turn rewrote the history of the branch. Its files were kept, and its commits were not.',
    witness.marked.length > 0 && `Conflict markers are left in ${pathList(witness.marked)}.`,
    cannotLand(witness),
  );
  if (found) return found;
  if (claim.status !== 'done') return null;
  if (witness.changed.length === 0 && !witness.resolving)
    return 'The agent said that it was done, but changed nothing.';

  const real = [...witness.changed, ...witness.touched];
  const files = new Set(real);
  const isReal = (named: string): boolean => files.has(named) || real.some((path) => path.startsWith(`${named}/`));
  const untouched = claim.files.map(tidyPath).filter((path) => !isReal(path));
  if (untouched.length === 0) return null;
  return `The agent listed files that did not change: ${pathList(untouched)}.`;
}

/** Empty when all can. */
export function cannotLand({ inSubmodules, ignored }: Pick<Witness, 'inSubmodules' | 'ignored'>): string {
  return paragraphs(
    inSubmodules.length > 0 &&
      `An edit in a submodule cannot land, and was not kept: ${pathList(inSubmodules)}. A submodule is another ` +
        'repository, which needs a change of its own. Here it can only be moved, with `git add`, to a commit that is pushed there.',
    ignored.length > 0 &&
      `Git ignores ${pathList(ignored)}, so that cannot land. Add what belongs in the repository with \`git add -f\`, ` +
        'and leave the rest out of the claim.',
  );
}
