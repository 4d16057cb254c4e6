// What a plan and its cards tell each other.
import type { Fund } from '../budget/fund.ts';
import type { Approval, Guidance } from '../card/contract.ts';
import type { Ask } from './ask.ts';
import type { CardId } from './names.ts';
import type { Stage } from './stage.ts';

/** From a plan to one of its cards. */
export interface Assignment {
  /** The plan's key. */
  plan: string;
  /** Set for a card in another project: the plan's, and the accounts behind its brief. There are none if that is not trusted. */
  from?: { project: string; authors: string[] };
  fund: Fund;
  scope: string[];
  /** The hash of the card's text as it was filed. An edited card is no longer the one that was approved. */
  text: string;
  decisions: Guidance[];
  /** A person's approval of the plan, which covers a contract that stays inside `scope`. */
  approval: Approval | null;
  /** The plan's last merge may be this card's. */
  last?: true;
  paused: boolean;
  /** Grows when the plan is interrupted, as by `pause --now`. */
  interrupts: number;
}

export const planOf = ({ project }: CardId, { plan, from }: Assignment): CardId => ({
  project: from?.project ?? project,
  key: plan,
});

/** From a card to its plan. */
export interface Progress {
  /** Set where it is not the plan's. */
  project?: string;
  key: string;
  runId: string;
  stage: Stage;
  ask: Ask | null;
  costUsd: number;
  mergedCommit: string | null;
  /** The plan's cap that it has run into. */
  starvedAt: number | null;
  /** People's answers, and once it is dropped also their feedback. */
  answers: Guidance[];
}
