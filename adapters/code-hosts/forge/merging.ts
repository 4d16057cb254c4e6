import { setTimeout as sleep } from 'node:timers/promises';
import { PermanentError } from '../../../domain/faults.ts';
import type { MergeOutcome, MergeRequest } from '../../../domain/ports/code-host.ts';
import { inertText } from '../../../domain/text/markdown.ts';
import { Refusal, ServerFault } from '../../http/answer.ts';
import type { MergeMethod } from '../options.ts';
import { changeTo, PAUSES } from '../pull-requests.ts';
import type { Forge } from './forge.ts';
import { type Obstacle, type Pull, type PullDialect, readPull } from './pulls.ts';

/** The statuses with which a forge says "not like this", rather than "not you". */
const NOT_MERGEABLE = [405, 409, 422];

export function blocked({ vendor }: Forge, pull: Pull, reason: string): MergeOutcome {
  return { kind: 'blocked', reason: 'merge_blocked', text: `${vendor} will not merge ${pull.url} yet: ${reason}` };
}

/** Merges a pull request at its pinned head. Whatever the forge answers, the pull request itself is the witness. */
export async function mergePull(
  forge: Forge,
  dialect: PullDialect,
  method: MergeMethod,
  request: MergeRequest,
): Promise<MergeOutcome> {
  if (!request.pullRequest)
    throw new PermanentError(`${forge.vendor} merges only pull requests, and this card has none.`);
  const { number, head } = request.pullRequest;

  /** The pull request while it is still the one to merge, or else what became of it. */
  async function look(): Promise<Pull | MergeOutcome> {
    const pull = await readPull(forge, number);
    if (!pull) return { kind: 'pullRequestChanged' };
    if (pull.state === 'merged' && pull.baseBranch === request.baseBranch) {
      if (pull.mergedCommit) return { kind: 'merged', commit: pull.mergedCommit };
      throw new Error(`${forge.vendor} has merged ${pull.url}, but has not reported the commit yet.`);
    }
    return changeTo(pull, request) ?? pull;
  }

  /** Look again before saying no: a merge that went through a moment ago also moves the base and empties the queue. */
  async function unlessOvertaken(outcome: MergeOutcome): Promise<MergeOutcome> {
    const now = await look();
    return 'kind' in now ? now : outcome;
  }

  const pull = await look();
  if ('kind' in pull) return pull;
  const queued = await dialect.queue?.ensureEntered(pull);
  if (queued) return unlessOvertaken(queued);

  const merge = { number, head, method, subject: inertText(request.subject), body: request.body };

  /** Null when it is worth another try. */
  async function attempt(pull: Pull, tries: number): Promise<MergeOutcome | null> {
    const obstacle = await dialect.obstacle?.(pull, tries);
    if ((await dialect.tip(request.baseBranch)) !== request.base) return unlessOvertaken({ kind: 'baseMoved' });
    if (obstacle) return refused(pull, obstacle);
    const fault = await dialect.merge(merge).then(
      () => new Error(`${forge.vendor} accepted the merge of ${pull.url} but does not show it as merged yet.`),
      (error: unknown) => error,
    );
    const after = await look();
    if ('kind' in after) return after;
    // Gitea answers 500 when a squash runs into a conflict that it has not noticed yet.
    const lacksBase = after.mergeBase && after.mergeBase !== request.base;
    if (fault instanceof ServerFault && fault.status === 500 && lacksBase) return { kind: 'behind' };
    if (!(fault instanceof Refusal && NOT_MERGEABLE.includes(fault.status))) throw fault;
    const why = dialect.explain(fault, after, request, tries);
    return refused(after, why === 'blocked' ? { blocked: fault.reason } : why);
  }

  async function refused(pull: Pull, obstacle: Obstacle): Promise<MergeOutcome | null> {
    // The pull request's head can lag behind its branch.
    if (pull.branch && (await dialect.tip(pull.branch)) !== head) return { kind: 'pullRequestChanged' };
    if (obstacle === 'undecided') return null;
    return obstacle === 'behind' ? { kind: 'behind' } : blocked(forge, pull, obstacle.blocked);
  }

  for (const [index, pause] of PAUSES.entries()) {
    const now = index === 0 ? pull : await look();
    const outcome = 'kind' in now ? now : await attempt(now, index + 1);
    if (outcome) return outcome;
    await sleep(pause);
  }
  throw new Error(`${forge.vendor} has not yet worked out whether ${pull.url} can merge.`);
}
