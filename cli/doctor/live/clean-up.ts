// Takes away what a live check has made. It needs no factory, which may be the thing that failed.
import { failure, ok, warning } from '../../../adapters/diagnosis.ts';
import { messageOf } from '../../../domain/faults.ts';
import type { Diagnosis } from '../../../domain/ports/adapter.ts';
import type { TrackerCard } from '../../../domain/ports/tracker.ts';
import { workRefs } from '../../../domain/work-item/names.ts';
import type { StatusUpdate } from '../../../domain/work-item/status-update.ts';
import type { Plan } from './plan.ts';
import type { Ports } from './ports.ts';
import type { ScratchBranch } from './scratch-branch.ts';

const SUBJECT = 'clean-up';

export interface Leftover {
  /** As a person would look for it. */
  name: string;
  byHand: string;
  /** Says what it did, if there was anything to do. */
  remove(): Promise<Diagnosis[]>;
}

/** Reports each removal. One that fails does not keep the others from being tried. */
export function remove({ name, byHand, remove: job }: Leftover): Promise<Diagnosis[]> {
  return job().catch((error) => [failure(SUBJECT, `Could not remove ${name}: ${messageOf(error)}`, byHand)]);
}

/** All that may exist by now, in the order in which it can go. */
export function leftoversOf(plan: Plan, ports: Ports, scratch: ScratchBranch): Leftover[] {
  return [
    pullLeftover(ports),
    issueLeftover(plan, ports),
    threadLeftover(plan, ports),
    refsLeftover(plan, ports, scratch),
  ].flatMap((leftover) => leftover ?? []);
}

function pullLeftover({ pull, codeHost: { pullRequests } }: Ports): Leftover | null {
  if (!pull || !pullRequests) return null;
  return {
    name: `the pull request ${pull.url}`,
    byHand: 'Close it.',
    async remove() {
      await pullRequests.ensureClosed(pull.number);
      const { state } = await pullRequests.read(pull.number);
      if (state === 'open') throw new Error('It is still open.');
      return [ok(SUBJECT, `The pull request is ${state}, and stays at ${pull.url}`)];
    },
  };
}

function issueLeftover({ name, title, label }: Plan, ports: Ports): Leftover | null {
  if (!label || !ports.isFiling) return null;
  const { tracker } = ports;
  return {
    name: `the issue "${title}"${ports.card ? ` (${ports.card.url})` : ''} or its label ${label}`,
    byHand: `Close the issue if it is open, and delete the labels that start with ${label}.`,
    async remove() {
      // It may have been filed although the answer was lost.
      const card = ports.card
        ? await tracker.read(ports.card.key)
        : (await tracker.list()).find((each) => each.title === title);
      if (card && card.state !== 'done') await tracker.ensureReport(endingOf(name, card));
      await tracker.removeLabels?.();
      const labels = tracker.removeLabels
        ? `Deleted the labels ${label}*.`
        : `The labels ${label}* stay for the next check.`;
      return [...(card ? [ok(SUBJECT, `The issue has ended, and stays at ${card.url}`)] : []), ok(SUBJECT, labels)];
    },
  };
}

/** Only `done` closes an issue in every tracker. */
function endingOf(project: string, { key, title, url }: TrackerCard): StatusUpdate {
  return {
    ...{ project, key, title, url, life: project, startedAt: Date.now(), costUsd: 0 },
    ...{ ask: null, settled: [], contract: null, guidance: [], findings: [], pullRequest: null, mergedCommit: null },
    stage: 'done',
    status: 'The live check stopped before its end.',
  };
}

function threadLeftover({ title }: Plan, { chat, thread }: Ports): Leftover | null {
  if (!chat || !thread) return null;
  const [name, byHand] = [`the chat thread "${title}"`, 'Delete it in the chat.'];
  return {
    name,
    byHand,
    async remove() {
      if (!chat.removeThread) return [warning(SUBJECT, `Your chat has no \`removeThread\`, so ${name} stays.`, byHand)];
      await chat.removeThread(thread.update, thread.memory);
      return [ok(SUBJECT, 'No message of the check is left in the chat.')];
    },
  };
}

function refsLeftover({ name: project }: Plan, { card }: Ports, scratch: ScratchBranch): Leftover | null {
  if (!scratch.mayExist) return null;
  const work = card ? [workRefs({ project, key: card.key })] : [];
  const refLeftover = (ref: string): Leftover => ({
    name: ref,
    byHand: `Run \`git push origin --delete ${ref}\` from an account that may.`,
    remove: () => scratch.delete(ref).then(() => [ok(SUBJECT, `Deleted ${ref}.`)]),
  });
  return {
    name: `the refs ${[`refs/heads/${scratch.name}`, ...work].map((start) => `${start}*`).join(' and ')}`,
    byHand: 'Find them with `git ls-remote origin`, and delete them with `git push origin --delete`.',
    async remove() {
      const lines: Diagnosis[] = [];
      for (const ref of await scratch.refs(work)) lines.push(...(await remove(refLeftover(ref))));
      return lines;
    },
  };
}
