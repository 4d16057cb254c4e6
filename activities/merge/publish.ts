import { branchRef } from '../../domain/card/refs.ts';
import { PermanentError } from '../../domain/faults.ts';
import { clip } from '../../domain/limits.ts';
import type { PublishResult, PublishStep } from '../../domain/merge-steps.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import { filledTemplate, templateAmong } from '../../domain/text/pull-request-template.ts';
import type { StepContext } from '../workspace/context.ts';
import { setAside } from '../workspace/refs.ts';
import { readPull } from './pull.ts';

const LONGEST_TEMPLATE = 20_000;

/** Pushes the card's branch, and opens its pull request or brings that up to date. */
export async function publish(context: StepContext, step: PublishStep): Promise<PublishResult> {
  const { mirror, codeHost } = context.project;
  const { work, branch, title, body, cardUrl } = step;
  const pulls = codeHost.pullRequests;
  if (!pulls) throw new PermanentError("This host's configuration has a code host with no pull requests.");

  // Read first: opening one for a branch whose pull request a person has merged or closed would make a second.
  const known = await readPull(context, step.number);
  if (known?.mergedCommit) return { kind: 'merged', commit: known.mergedCommit };
  if (known?.state === 'closed') return { kind: 'closed', mergedInto: known.mergedInto };

  const ref = branchRef(branch);
  await mirror.ensureCommit(work.head, work.ref);
  const pushed = await mirror.fetchRef(ref);
  const seen = step.refs.seen[ref];
  const hasMore = pushed && pushed !== seen && !(await mirror.isAncestor(pushed, work.head));
  if (hasMore && seen) return { kind: 'branchMoved' };
  const kept = hasMore ? await setAside(context, step, [ref, pushed]) : undefined;
  if (pushed !== work.head && !(await mirror.push(work.head, ref, pushed))) return { kind: 'branchMoved' };

  const { branch: baseBranch, tip } = await mirror.fetchBase();
  const template = await fromTemplate(mirror, tip, step);
  const wanted = context.project.policy.pullRequest;
  const { number, url } = await pulls.ensureOpen({
    branch,
    baseBranch,
    title,
    body,
    template,
    cardUrl,
    draft: wanted?.draft,
  });
  if (wanted && step.number === null) {
    await pulls.ensureAssigned?.(number, wanted).catch((error) => {
      // A reviewer who has left must not hold every card.
      if (!(error instanceof PermanentError)) throw error;
      context.log.line(`The pull request has not got all of its labels and reviewers: ${error.message}`);
    });
  }
  if (step.review.findings.length > 0) await pulls.ensureFindings(number, { ...step.review, head: work.head });
  return { kind: 'published', number, url, kept };
}

export async function fromTemplate(
  mirror: Mirror,
  base: string,
  { answers }: Pick<PublishStep, 'answers'>,
): Promise<string | undefined> {
  const path = templateAmong((await mirror.listFiles(base)).map((file) => file.path));
  const template = path && (await mirror.readFile(base, path));
  return template && answers
    ? clip(filledTemplate(clip(template, LONGEST_TEMPLATE), answers), LONGEST_TEMPLATE)
    : undefined;
}
