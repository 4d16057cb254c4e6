// What the access rules mean to one card or plan: who asked for it, whose replies it takes, and whether its text is trusted.
import { ATTACHMENTS } from '../attachments/limits.ts';
import { hashOf } from '../hash.ts';
import { clip } from '../limits.ts';
import { bullets, oneLine, paragraphs } from '../text/markdown.ts';
import { planOf } from '../work-item/assignment.ts';
import { cardName } from '../work-item/names.ts';
import type { Intent } from '../work-item/reply.ts';
import type { Source, WorkItem } from '../work-item/state.ts';
import type { Identity } from './identity.ts';
import { isUnvouched, outsideDecisions } from './other-projects.ts';
import { type Access, denial, isOwnRequest, isRestricted, may, rightFor } from './rules.ts';

/** The accounts that filed it, handed it over or wrote any of its versions. */
export const requestersOf = ({ requesters, source }: WorkItem): string[] => [
  ...new Set([...requesters, ...(source.startedBy ?? []), ...(source.writtenBy ?? [])]),
];

/** Why the item does not take this reply from this sender. Null when it does. */
export function replyDenial(item: WorkItem, by: Identity, intent: Intent): string | null {
  const { access } = item.settings.policy;
  const denied = denial(item.project, access, by, rightFor(access, by, intent));
  // Saying that a step is done vouches for no change.
  if (denied || intent.kind !== 'approve' || item.display.ask?.reason === 'human_step') return denied;
  if (!isOwnRequest(access, by, requestersOf(item))) return null;
  return `${by.name} asked for ${item.key} or worked on it, and ${item.project} has \`selfApproval: false\`. Someone else has to approve it.`;
}

/** Why a card that is open in its tracker is not started. Null when it is. */
export function startDenial(project: string, access: Access | undefined, { startedBy = [] }: Source): string | null {
  const denials = startedBy.map((account) => denial(project, access, { name: account, account }, 'reply'));
  return denials.find(Boolean) ?? null;
}

const wordingOf = ({ title, body, labels = [] }: Source): string => hashOf([title, body, labels], 32);

/** Why the text counts as an outsider's, which makes its contract need an approval. Null when it is trusted. */
function distrustOf(item: WorkItem): 'outsider' | 'unattributed' | 'elsewhere' | null {
  const unvouched = isUnvouched(item) || outsideDecisions(item).length > 0;
  return distrustOfSource(item) ?? (unvouched ? 'elsewhere' : null);
}

function distrustOfSource({ source, input, settings }: WorkItem): 'outsider' | 'unattributed' | null {
  const { access } = settings.policy;
  if (source.writtenBy?.some((account) => !may(access, { account }, 'reply'))) return 'outsider';
  if (!source.unattributed) return source.trusted ? null : 'outsider';
  // A tracker vouches for all who could have written it by its own `approvers`, and knows nothing of `access`.
  return input.trustedWording === wordingOf(source) || (source.trusted && !isRestricted(access))
    ? null
    : 'unattributed';
}

export const isTrusted = (item: WorkItem): boolean => distrustOf(item) === null;

export function distrustText(item: WorkItem): string | null {
  const { project, kind, assignment } = item;
  const text = kind === 'plan' ? 'The brief' : "The card's text";
  const why = distrustOfSource(item);
  const { uploads = [] } = item.source;
  const decisions = outsideDecisions(item).map(({ by, text }) => `${by}: ${clip(oneLine(text), 2000)}`);
  return (
    paragraphs(
      why === 'outsider' && `${text} was written by someone who is not an approver. Read it carefully.`,
      why === 'unattributed' && `The tracker does not show who wrote or labelled this ${kind}. Read it carefully.`,
      why &&
        uploads.length > 0 &&
        `Its agents also get these attached files:\n${bullets(uploads.slice(0, ATTACHMENTS.count))}`,
      assignment &&
        isUnvouched(item) &&
        `The plan ${cardName(planOf(item, assignment))} filed this card, and nobody who is known to have the right in ${project} asked for it or approved it. Read it carefully.`,
      decisions.length > 0 &&
        `Its agents are given these decisions, by people who are not known to have the right to reply in ${project}:\n${bullets(decisions)}`,
    ) || null
  );
}

/** Takes in the tracker's newest version. A tracker forgets who wrote earlier ones, and may lose track of this one's writer. */
export function withSource<Item extends WorkItem>(item: Item, source: Source): Item {
  const trustedWording = distrustOfSource(item) ? item.input.trustedWording : wordingOf(item.source);
  return { ...item, source, requesters: requestersOf(item), input: { ...item.input, trustedWording } };
}
