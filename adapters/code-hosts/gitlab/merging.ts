import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { PermanentError } from '../../../domain/faults.ts';
import type { MergeOutcome, MergeRequest } from '../../../domain/ports/code-host.ts';
import { inertText } from '../../../domain/text/markdown.ts';
import { Refusal, unless } from '../../http/answer.ts';
import { changeTo, ejectionBy, hasQueued, PAUSES, queueNotes } from '../pull-requests.ts';
import { type Gitlab, parsed, WHOLE_PAGES } from './api.ts';
import { postNote, readDiscussions, resolveOwnThreads, shows } from './discussions.ts';
import { blockingManualJob, trainChecks } from './pipelines.ts';
import { type Pull, readProject, readPull, tipOf } from './project.ts';

const UNDECIDED = ['unchecked', 'checking', 'preparing', 'approvals_syncing', 'locked'];
const BEHIND = ['conflict', 'need_rebase'];

/** GitLab adds to these, and one that is not here blocks all the same. */
const OBSTACLES: Record<string, string> = {
  ci_still_running: "its pipeline's checks are still running.",
  ci_must_pass: "its pipeline's checks have to pass.",
  status_checks_must_pass: 'its external status checks have to pass.',
  not_approved: 'it needs an approval there.',
  requested_changes: 'a reviewer has requested changes, and has to approve it there.',
  discussions_not_resolved: 'it has unresolved threads.',
  draft_status: 'it is marked as a draft.',
  merge_request_blocked: 'it depends on another merge request.',
  jira_association_missing: 'its title or description has to name a Jira issue.',
};

const DROPPED =
  'the merge train dropped it, and its activity says why. Add it to the train again there, or push a fix.';

/** The statuses with which GitLab says "not like this". A train says it with 400. */
const NOT_MERGEABLE = [400, 405, 406, 409, 422];

function blocked(pull: Pull, reason: string): MergeOutcome {
  return { kind: 'blocked', reason: 'merge_blocked', text: `GitLab will not merge ${pull.url} yet: ${reason}` };
}

/** Merges at the pinned head, and only what GitLab calls `mergeable`. The merge request itself is the witness. */
export async function mergePull(gitlab: Gitlab, squash: boolean, request: MergeRequest): Promise<MergeOutcome> {
  if (!request.pullRequest) throw new PermanentError('GitLab merges only merge requests, and this card has none.');
  const { number, head } = request.pullRequest;
  const { hasTrains, rebasesItself, mergeMethod } = await readProject(gitlab);
  // With neither a merge commit nor a squash, GitLab would not name the commit that its own rebase lands.
  const mustHoldBase = rebasesItself && mergeMethod === 'ff' && !squash && !hasTrains;

  /** The merge request while it is still the one to merge, or else what became of it. */
  async function look(): Promise<Pull | MergeOutcome> {
    const pull = await readPull(gitlab, number);
    if (!pull) return { kind: 'pullRequestChanged' };
    const commit = pull.baseBranch === request.baseBranch && (await findMergedCommit(gitlab, pull));
    if (commit) return { kind: 'merged', commit };
    return changeTo(pull, request) ?? pull;
  }

  async function send(): Promise<void> {
    if (hasTrains)
      return void (await gitlab.api.MergeTrains.addMergeRequest(gitlab.project, number, { sha: head, squash }));
    const message = `${inertText(request.subject)}\n\n${request.body}`;
    const messages = { mergeCommitMessage: message, ...(squash && { squashCommitMessage: message }) };
    await gitlab.api.MergeRequests.merge(gitlab.project, number, { sha: head, squash, ...messages });
  }

  /** Null when it is worth looking again. */
  async function attempt(pull: Pull): Promise<MergeOutcome | null> {
    const status = pull.mergeStatus;
    if (hasTrains && (await isOnTrain(gitlab, pull)))
      return ensureJoinNoted(gitlab, pull).then(() => ({ kind: 'enqueued' }));
    // The merge request's head can lag behind its branch.
    if (pull.branch && (await tipOf(gitlab, pull.branch)) !== head) return { kind: 'pullRequestChanged' };
    if (UNDECIDED.includes(status)) return null;
    if (!hasTrains && (await tipOf(gitlab, request.baseBranch)) !== request.base) return { kind: 'baseMoved' };
    if (BEHIND.includes(status)) return { kind: 'behind' };
    if (mustHoldBase && pull.diffRefs?.base_sha !== request.base) return pull.diffRefs ? { kind: 'behind' } : null;
    if (hasTrains && (await hasJoined(gitlab, pull))) return dropped(gitlab, pull);
    if (status === 'discussions_not_resolved' && (await resolveOwnThreads(gitlab, number))) return null;
    const manual = status.startsWith('ci_') && (await blockingManualJob(gitlab, head));
    if (manual) return blocked(pull, `its pipeline has to succeed, and waits for someone to run the job "${manual}".`);
    if (status !== 'mergeable') return blocked(pull, OBSTACLES[status] ?? `its merge status is "${status}".`);
    try {
      await send();
      return null;
    } catch (error) {
      const now = await look();
      if ('kind' in now) return now;
      if (!(error instanceof Refusal)) throw error;
      // The token has just read the merge request, so this 401 is about the role.
      if (error.status === 401 || error.status === 403) {
        const { username } = await gitlab.me();
        return blocked(pull, `${username} may not merge into ${pull.baseBranch}. Allow that in the branch's rules.`);
      }
      if (!NOT_MERGEABLE.includes(error.status)) throw error;
      return now.mergeStatus === 'mergeable' ? blocked(pull, error.reason) : null;
    }
  }

  for (const pause of [0, ...PAUSES]) {
    const pull = await look();
    if ('kind' in pull) return pull;
    const outcome = await attempt(pull);
    // Look again before saying no: a merge that went through a moment ago also moves the base and empties the train.
    if (outcome) return look().then((now) => ('kind' in now ? now : outcome));
    await sleep(pause);
  }
  throw new Error(`GitLab has not yet worked out whether ${gitlab.webUrl}/-/merge_requests/${number} can merge.`);
}

async function dropped(gitlab: Gitlab, pull: Pull): Promise<MergeOutcome> {
  const failed = await ejectionBy(await trainChecks(gitlab, pull.number));
  if (failed) await postNote(gitlab, pull.number, ...queueNotes.failed(pull.head, 'merge train'));
  return failed ?? blocked(pull, DROPPED);
}

/** Also true while it is set to join once its pipeline has passed. */
async function isOnTrain({ api, project }: Gitlab, pull: Pull): Promise<boolean> {
  if (pull.mergesItself) return true;
  return (
    (await unless(
      [404],
      parsed(api.MergeTrains.showStatus(project, pull.number), z.object({ status: z.string() })),
    )) !== null
  );
}

async function hasJoined(gitlab: Gitlab, pull: Pull): Promise<boolean> {
  return hasQueued(
    (await readDiscussions(gitlab, pull.number)).flatMap(({ notes }) => notes),
    pull.head,
  );
}

async function ensureJoinNoted(gitlab: Gitlab, pull: Pull): Promise<void> {
  if (await hasJoined(gitlab, pull)) return;
  await postNote(gitlab, pull.number, ...queueNotes.entered(pull.head, 'merge train'));
}

/** False when GitLab has kept it on the train. */
export async function ensureOffTrain(gitlab: Gitlab, pull: Pull): Promise<boolean> {
  if (!pull.mergesItself) return true;
  // A refusal comes as 201 too, and may only mean that it has left in the meantime. So the merge request is the witness.
  await unless([406], gitlab.api.MergeRequests.cancelOnPipelineSuccess(gitlab.project, pull.number));
  const now = await readPull(gitlab, pull.number);
  if (now?.state !== 'open') return true;
  if (now.mergesItself) return false;
  await postNote(gitlab, pull.number, ...queueNotes.left(pull.head, 'merge train'));
  return true;
}

const Car = z.object({ pipeline: z.object({ sha: z.string() }).nullish() });
const Refs = z.array(z.object({ name: z.string() }));

const UNVERIFIED =
  'GitLab merged this, but did not report which commit it put on the base branch. Jidoka cannot verify what landed, so it has dropped the card and written no receipt. Check that branch yourself.';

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
