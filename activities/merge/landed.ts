import type { EarlierLanding, Landing } from '../../domain/card/identity.ts';
import { earlierLanding, fingerprintOf, hasKey } from '../../domain/card/landings.ts';
import type { Work } from '../../domain/card/work.ts';
import { readRecordOrNull } from '../../domain/overview/records.ts';
import type { HostStep } from '../../domain/steps.ts';
import type { StepContext } from '../workspace/context.ts';

/** Asks the base, whose tip is `tip`, whether another run of the step's card has landed it. */
export async function landedBefore(
  { host, project }: StepContext,
  { identity, ...step }: HostStep,
  tip: string,
): Promise<EarlierLanding | null> {
  if (!identity) return null;
  // A rebase, the code host's own queue and a merge by hand write no trailers.
  const listed = await project.mirror.landings(tip, project.codeHost.pullRequests ? step.key : null);

  /** Where git does not have a landing's text, its record may. */
  async function completed(landing: Landing): Promise<Landing> {
    if (landing.text || !hasKey(landing, step.key)) return landing;
    const record = await readRecordOrNull(host.artifacts, { ...landing, key: step.key });
    return record ? { ...landing, ...fingerprintOf(record.source) } : landing;
  }

  const found = earlierLanding({ ...step, ...identity }, await Promise.all(listed.map(completed)), host.projects);
  if (!found) return null;
  const ended = identity.reported === 'done' || Boolean((await readRecordOrNull(host.artifacts, found))?.endedAt);
  return { ...found, ended };
}

/** Fetches the card's work. A merge deletes that, so a card that is restored from a backup may find its landing instead. */
export async function fetchUnlessLanded(
  context: StepContext,
  step: HostStep,
  work: Work,
): Promise<EarlierLanding | null> {
  const { mirror } = context.project;
  try {
    await mirror.ensureCommit(work.head, work.ref);
    return null;
  } catch (error) {
    const landed = await landedBefore(context, step, (await mirror.fetchBase()).tip);
    if (!landed) throw error;
    return landed;
  }
}
