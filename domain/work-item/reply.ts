import { isShortText as isName, readIdentity, type Sender } from '../access/identity.ts';
import { draftOf, isDraft } from '../card/contract.ts';
import type { Draft } from '../turn/roles.ts';
import type { Choice } from './ask.ts';

export const CONTROL_ACTIONS = [
  'retry',
  'redraft',
  'restart',
  'cancel',
  'pause',
  'pause_now',
  'resume',
  'take',
] as const;
export type ControlAction = (typeof CONTROL_ACTIONS)[number];

export type { Sender };

/** What a person says to a card. `kind` is the name of the signal that carries it. */
export type Intent =
  | { kind: 'approve' }
  | { kind: 'answer'; text: string }
  /** With `unlessMerged`, a card that has been merged refuses it, and files no follow-up. */
  | { kind: 'feedback'; text: string; unlessMerged?: boolean }
  /** Replaces the contract. `revision` is the one that was edited. */
  | { kind: 'contract'; draft: Draft; revision: number }
  /** With `retry`, `cardUsd` is the card's new cap. */
  | { kind: 'control'; action: ControlAction; cardUsd?: number };

export type Reply = Intent & {
  /** Sending the same id again has no further effect. */
  id: string;
  /** The ask that the sender saw. */
  askId: string | null;
  by: Sender;
};

export interface Outcome {
  /** `queued`: the reply is stored, and no worker has processed it yet. */
  status: 'accepted' | 'refused' | 'queued';
  text: string;
}

export const accepted = (text: string): Outcome => ({ status: 'accepted', text });
export const refused = (text: string): Outcome => ({ status: 'refused', text });

export function intentOf(choice: Choice, text = ''): Intent {
  if (choice === 'approve') return { kind: choice };
  if (choice === 'answer' || choice === 'feedback') return { kind: choice, text };
  return { kind: 'control', action: choice };
}

export const maskedIntent = (intent: Intent, mask: (text: string) => string): Intent =>
  'text' in intent ? { ...intent, text: mask(intent.text) } : intent;

/** The reply in a signal, or what is wrong with it. Workflows run this, and they cannot load zod. */
export function readReply(kind: string, body: Record<string, unknown>): Reply | string {
  const { id, askId = null, text, cardUsd } = body;
  const { name, via, ...identity }: Record<string, unknown> = Object(body.by);
  if (!isName(id) || !(askId === null || isName(askId)))
    return '`id` and `askId` have to be strings of 1 to 200 characters.';
  if (!isName(name) || !isName(via)) return '`by` needs a `name` and a `via`.';
  const envelope = { id, askId, by: { ...readIdentity(name, identity), via } };
  if (kind === 'approve') return { kind, ...envelope };
  if (kind === 'answer' || kind === 'feedback') {
    if (typeof text !== 'string') return 'It has no `text`.';
    return { kind, text, ...(body.unlessMerged === true && { unlessMerged: true }), ...envelope };
  }
  if (kind === 'contract') {
    const { draft, revision } = body;
    if (!isDraft(draft) || typeof revision !== 'number') return 'It needs a whole `draft`, and its `revision`.';
    return { kind, draft: draftOf(draft), revision, ...envelope };
  }

  const action = CONTROL_ACTIONS.find((known) => known === body.action);
  if (!action) return `\`action\` has to be one of ${CONTROL_ACTIONS.join(', ')}.`;
  if (cardUsd !== undefined && !(typeof cardUsd === 'number' && cardUsd > 0)) return '`cardUsd` has to be above zero.';
  return { kind: 'control', action, cardUsd, ...envelope };
}
