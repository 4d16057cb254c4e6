import type { Fund } from '../budget/ledger.ts';
import { addUsd } from '../budget/usage.ts';
import type { Approval, Guidance } from '../card/contract.ts';
import type { Work } from '../card/work.ts';
import { hashOf } from '../hash.ts';
import type { Blueprint, Grade, PlannedCard, Requirement } from '../schemas/blueprint.ts';
import type { Ask } from '../work-item/ask.ts';
import type { Stage } from '../work-item/stage.ts';

export const REPLANS = 2;
export const REPAIR_CARDS = 2;

/** What a plan tells one of its cards. */
export interface Assignment {
  /** The plan's key. */
  plan: string;
  fund: Fund;
  scope: string[];
  /** The digest of the card's text as it was filed. An edited card is no longer the one that was approved. */
  text: string;
  decisions: Guidance[];
  /** A person's approval of the plan, which covers a contract that stays inside `scope`. */
  approval: Approval | null;
  paused: boolean;
  /** Grows when the plan is interrupted, as by `pause --now`. */
  interrupts: number;
}

/** What a card tells its plan. */
export interface Progress {
  key: string;
  life: string;
  stage: Stage;
  ask: Ask | null;
  costUsd: number;
  mergedCommit: string | null;
  /** The plan's cap that it has run into. */
  starvedAt: number | null;
  answers: Guidance[];
}

export interface Filed {
  planned: PlannedCard;
  key: string;
  /** The digest of its text in the tracker. */
  text: string;
}

/** A planned card that has been filed. */
export interface Member extends Pick<Progress, 'key' | 'stage' | 'ask' | 'mergedCommit' | 'starvedAt'> {
  card: PlannedCard;
  text: string;
  /** What each of its lives has spent. */
  costs: Record<string, number>;
  /** The digest of what it was last told. */
  told: string;
  /** A later revision does without it. */
  superseded: boolean;
  /** Its ask that has led to a new revision already. */
  escalated: string | null;
}

/** The requirements, held against one commit of the base. */
export interface Proof {
  of: string;
  work: Work;
  grades: (Grade & { by: 'command' | 'judge' })[];
  /** A person accepts what could not be checked. */
  waiver: Approval | null;
}

/** A requirement that a person had stated, and that a person agreed to change or drop. */
export interface Amendment {
  was: Requirement;
  now: Requirement | null;
  by: string;
}

/** What a card knows besides when it is a plan. Its contract stands for the blueprint, and its guidance is the decisions. */
export interface Plan {
  /** The repository has a base branch. */
  founded: boolean;
  blueprint: Blueprint | null;
  /** What was wrong with the last turn's blueprint. */
  correction: string | null;
  /** The revision that is being built. */
  adopted: { revision: number; blueprint: Blueprint; approval: Approval | null } | null;
  /** Cards that the plan added itself, for requirements that the proof found unmet. */
  repairs: PlannedCard[];
  members: Member[];
  replans: number;
  amendments: Amendment[];
  proof: Proof | null;
}

export const NEW_PLAN: Plan = {
  founded: false,
  blueprint: null,
  correction: null,
  adopted: null,
  repairs: [],
  members: [],
  replans: 0,
  amendments: [],
  proof: null,
};

export const plannedCards = ({ adopted, repairs }: Plan): PlannedCard[] => [
  ...(adopted?.blueprint.cards ?? []),
  ...repairs,
];
export const currentMembers = ({ members }: Plan): Member[] => members.filter(({ superseded }) => !superseded);
export const memberFor = (plan: Plan, id: string): Member | undefined =>
  currentMembers(plan).find(({ card }) => card.id === id);
export const mergedCards = (plan: Plan): PlannedCard[] =>
  currentMembers(plan).flatMap(({ card, mergedCommit }) => (mergedCommit ? card : []));

/** A merged card that `blueprint` would have changed or done without. Those in `known` had merged when it was asked for. */
export function overtaking(plan: Plan, blueprint: Blueprint, known: PlannedCard[] = []): PlannedCard | undefined {
  const accounted = [...blueprint.cards, ...plan.repairs, ...known].map((card) => hashOf(card));
  return mergedCards(plan).find((card) => !accounted.includes(hashOf(card)));
}

export const costOfMember = ({ costs }: Member): number => Object.values(costs).reduce(addUsd, 0);
export const costOfMembers = ({ members }: Plan): number => members.map(costOfMember).reduce(addUsd, 0);

/** A card is filed only once its blockers have merged, so that its contract is drafted on their work. */
export function readyCards(plan: Plan): PlannedCard[] {
  const merged = (id: string): boolean => Boolean(memberFor(plan, id)?.mergedCommit);
  return plannedCards(plan).filter(({ id, blockedBy }) => !memberFor(plan, id) && blockedBy.every(merged));
}

/** The proof runs again. With `refile`, the work of each dropped card is filed again. */
export function retriedPlan(plan: Plan, refile: boolean): Plan {
  const members = plan.members.map((member) =>
    refile && member.stage === 'dropped' ? { ...member, superseded: true } : member,
  );
  return { ...plan, members, proof: null };
}

/** What a proof is of. */
export const proofName = ({ adopted, members }: Plan): string =>
  hashOf([adopted?.revision, members.map(({ mergedCommit }) => mergedCommit)], 16);

export const ungraded = ({ adopted, proof }: Plan): Requirement[] =>
  (adopted?.blueprint.requirements ?? []).filter(
    ({ id }) => !proof?.grades.some(({ requirement }) => requirement === id),
  );

export const graded = ({ grades }: Proof, verdict: Grade['verdict']): Grade[] =>
  grades.filter((grade) => grade.verdict === verdict);
