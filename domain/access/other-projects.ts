// What one project takes on another's word, when a plan has cards in both.
import type { Approval, Guidance } from '../card/contract.ts';
import type { WorkItem } from '../work-item/state.ts';
import { API_TOKEN } from './identity.ts';
import { type Access, isOwnRequest, may, OPEN, personOf, RIGHTS, type Right } from './rules.ts';

/**
 * Whether someone who acted in another project has the right in this one too. With no lists, a project takes the word
 * of its own tracker and chat, and that of another's says nothing. So the factory itself has to know the account.
 */
function hasRight(access: Access | undefined, who: { account?: string; groups?: string[] }, right: Right): boolean {
  const { account = '' } = who;
  const isKnown = account === API_TOKEN.account || /^(os|proxy):/.test(account) || personOf(access ?? OPEN, account);
  return Boolean(access?.lists || isKnown) && may(access, who, right);
}

/** The plan's approval, if it counts for this card. */
export function planApprovalFor({ assignment, settings, requesters }: WorkItem): Approval | null {
  if (!assignment?.from || !assignment.approval) return assignment?.approval ?? null;
  const { access } = settings.policy;
  const { approval, from } = assignment;
  const isOwn = isOwnRequest(access, approval.by, [...requesters, ...from.authors]);
  return hasRight(access, approval.by, 'approve') && !isOwn ? approval : null;
}

/** A plan of another project filed it, and nobody behind that could have filed or approved it here. */
export function isUnvouched(item: WorkItem): boolean {
  const from = item.assignment?.from;
  if (!from || planApprovalFor(item)) return false;
  const mayFile = (account: string): boolean => hasRight(item.settings.policy.access, { account }, 'reply');
  return from.authors.length === 0 || !from.authors.every(mayFile);
}

/** The plan's decisions that were made in another project, by someone who may not reply in this one. */
export function outsideDecisions({ project, assignment, guidance, settings }: WorkItem): Guidance[] {
  const home = assignment?.from?.project ?? project;
  return (assignment?.decisions ?? guidance).filter(
    (decision) => (decision.project ?? home) !== project && !hasRight(settings.policy.access, decision, 'reply'),
  );
}

/** An entry of the first project's lists for someone who may not read the second. `everyone` where it has no lists. */
export function readerOnlyOf(one: Access | undefined, other: Access | undefined): string | null {
  if (!one?.lists) return other?.lists ? 'everyone' : null;
  const entries = ({ lists }: Access = OPEN): string[] => RIGHTS.flatMap((right) => lists?.[right] ?? []);
  // With no lists, the other project has readers that this one lacks, which is found when the two change places.
  const reads = (entry: string): boolean =>
    !other?.lists || entries(other).includes(entry) || may(other, { account: entry }, 'read');
  return entries(one).find((entry) => !reads(entry)) ?? null;
}
