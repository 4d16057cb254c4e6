import * as z from 'zod';
import { unless } from '../../http/answer.ts';
import { type Gitlab, parsed, WHOLE_PAGES } from './api.ts';
import { postNote, readDiscussions, shows } from './discussions.ts';
import type { Pull } from './merge-request.ts';

const Car = z.object({ pipeline: z.object({ sha: z.string() }).nullish() });
const Refs = z.array(z.object({ name: z.string() }));

const UNVERIFIED =
  'GitLab merged this and names no commit that is on the base. Jidoka cannot verify what landed, so it has dropped the card and written no receipt. Check the base yourself.';

/** The commit that the merge put on the base. Null before the merge, and when GitLab does not tell. */
export async function findMergedCommit({ api, project }: Gitlab, pull: Pull): Promise<string | null> {
  if (pull.state !== 'merged') return null;
  if (pull.madeCommit) return pull.madeCommit;
  // A train fast-forwards to its own rebase of the head, which only its pipeline names. 403: the plan has no trains.
  const car = await unless([403, 404], parsed(api.MergeTrains.showStatus(project, pull.number), Car));
  for (const commit of [car?.pipeline?.sha, pull.head]) {
    if (!commit) continue;
    const holders = api.Commits.allReferences(project, commit, { type: 'branch', ...WHOLE_PAGES });
    if ((await unless([404], parsed(holders, Refs)))?.some(({ name }) => name === pull.baseBranch)) return commit;
  }
  return null;
}

/** Says on a merged merge request why its card was dropped, when that is for want of a commit. */
export async function ensureUnverifiedNoted(gitlab: Gitlab, pull: Pull): Promise<void> {
  const mark = { kind: 'note', id: 'unverified' };
  if ((await findMergedCommit(gitlab, pull)) || shows(await readDiscussions(gitlab, pull.number), mark)) return;
  await postNote(gitlab, pull.number, mark, UNVERIFIED);
}
