import type { Sender } from '../access/identity.ts';
import type { Draft } from '../turn/roles.ts';

/** What a card will do, as drafted by an agent and approved by a person. */
export interface Contract extends Draft {
  revision: number;
  /** SHA-256 of the draft. An approval names it. */
  hash: string;
  /** The protected paths that `scope.in` names literally. */
  grants: string[];
}

export interface Approval {
  /** The exact thing that was approved. */
  of: string;
  by: Sender;
  at: number;
  /** The reply or the pull request review that gave it. */
  id: string;
}

/** The contract as the `draft` role answers it, with its keys in one order and nothing that is unset. */
export function draftOf({ outcome, acceptance, assumptions, scope, questions, humanSteps }: Draft): Draft {
  return {
    outcome,
    acceptance: acceptance.map(({ text, check, keepsPassing }) => ({
      text,
      ...(check && { check }),
      ...(keepsPassing && { keepsPassing }),
    })),
    ...(assumptions?.length ? { assumptions } : {}),
    scope: { in: scope.in, out: scope.out },
    questions,
    ...(humanSteps?.length ? { humanSteps } : {}),
  };
}

/** Workflows cannot load zod, so they check the draft in a signal with this. */
export function isDraft(value: unknown): value is Draft {
  const isTexts = (list: unknown): boolean => Array.isArray(list) && list.every((text) => typeof text === 'string');
  const { outcome, acceptance, assumptions, scope, questions, humanSteps } = Object(value);
  return (
    Array.isArray(acceptance) &&
    isTexts([outcome, ...acceptance.flatMap((criterion) => [criterion?.text, criterion?.check ?? ''])]) &&
    [scope?.in, scope?.out, questions, assumptions ?? [], humanSteps ?? []].every(isTexts)
  );
}

export function checksOf({ acceptance }: Draft): string[] {
  return acceptance.flatMap(({ check }) => check?.trim() || []);
}

/** The checks that have to fail without the change. */
export const newChecksOf = (draft: Draft): string[] =>
  checksOf({ ...draft, acceptance: draft.acceptance.filter(({ keepsPassing }) => !keepsPassing) });

/** A revision of the contract that only adds paths which a writing turn asked for. */
export interface PathRequest {
  revision: number;
  paths: string[];
  reason: string;
}

/** A person's answer or feedback. Every later turn is given all of them. */
export interface Guidance {
  /** The id of the reply that brought it. */
  id: string;
  by: string;
  /** Theirs, where it is known. Feedback that becomes a follow-up makes them its requester. */
  account?: string;
  /** For a plan's decision: the card that asked. */
  card?: string;
  /** That card's project, where it is not the plan's. */
  project?: string;
  /** The question that this answers. Feedback has none. */
  question?: string;
  text: string;
}

/** What a contract approval is of. */
export const contractName = ({ revision, hash }: Pick<Contract, 'revision' | 'hash'>): string => `${revision}:${hash}`;

/** A question that comes back after its answer would be asked and paid for without end. */
export const unanswered = (questions: string[], guidance: Guidance[]): string[] =>
  questions.filter((asked) => !guidance.some(({ question }) => question?.includes(asked)));
