// All that a plan knows. Its guidance is its decisions.
import { sumUsd } from '../budget/usage.ts';
import type { Approval } from '../card/contract.ts';
import type { Work } from '../card/work.ts';
import { hashOf } from '../hash.ts';
import type { Blueprint, Grade, PlannedCard, Requirement } from '../schemas/outputs.ts';
import type { Progress } from '../work-item/assignment.ts';
import { type CardStart, type Dropped, newWorkItem, type Proved, type WorkItem } from '../work-item/state.ts';

const REPLANS = 2;
export const REPAIR_CARDS = 2;

export interface Plan extends WorkItem {
  kind: 'plan';
  outcome: Proved | Dropped | null;
  /** The repository has a base branch. */
  hasBase: boolean;
  /** The newest revision that passed its checks. */
  proposal: Proposal | null;
  /** The last turn's blueprint, where that did not pass them. */
  rejected: { blueprint: Blueprint; problems: string } | null;
  /** The revision that is being built. `authors` are the accounts behind its brief, if that was trusted. */
  adopted: (Omit<Proposal, 'hash' | 'inputRevision'> & { authors?: string[] }) | null;
  amendments: Amendment[];
  replans: number;
  members: Member[];
  /** Cards that the plan added itself, for requirements that the proof found unmet. */
  repairs: PlannedCard[];
  /** How many it has added since a person last stepped in. */
  repairRounds: number;
  proof: Proof | null;
  /** The revision or the filing before which it last found no merged card reverted. */
  revertsChecked?: string;
  steward: Stewardship;
}

/** What the steward was last asked about. */
export interface Stewardship {
  /** The hashes of what people had said, and of how the work stood. Null until the plan has begun. */
  seen: { said: string; work: string } | null;
  /** When that was, and the earliest time for another report card. */
  at: number;
  notBefore: number;
  /** How many report cards it has filed, and the last of them. */
  count: number;
  key: string | null;
  /** The plan was dropped, and has told that card. */
  dismissed: boolean;
  /** The attempts at filing one that have failed in a row. */
  faults: number;
}

export interface Proposal {
  revision: number;
  hash: string;
  blueprint: Blueprint;
  /** The revision of the input that it was drafted from. */
  inputRevision: number;
  approval: Approval | null;
}

export interface Filed {
  planned: PlannedCard;
  key: string;
  /** The hash of its text in the tracker. */
  text: string;
}

/** A planned card that has been filed. */
export interface Member extends Pick<Progress, 'project' | 'key' | 'stage' | 'ask' | 'mergedCommit' | 'starvedAt'> {
  card: PlannedCard;
  text: string;
  /** What each of its runs has spent. */
  costs: Record<string, number>;
  /** The hash of what it was last told. */
  told: string;
  /** A later revision does without it. */
  superseded: boolean;
  /** It had merged, and counts as dropped whatever it says of itself. */
  reverted?: true;
  /** Its ask that has led to a new revision already. */
  escalated: string | null;
}

/** The requirements, held against one commit of each project's base. */
export interface Proof {
  of: string;
  work: Work;
  /** The other projects that have requirements, by name. */
  elsewhere?: Record<string, Work>;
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

export function newPlan(start: CardStart, runId: string, now: number): Plan {
  return {
    kind: 'plan',
    ...newWorkItem(start, runId, now),
    hasBase: false,
    proposal: null,
    rejected: null,
    adopted: null,
    amendments: [],
    replans: 0,
    members: [],
    repairs: [],
    repairRounds: 0,
    proof: null,
    steward: { seen: null, at: now, notBefore: 0, count: 0, key: null, dismissed: false, faults: 0 },
  };
}

/** The plan that a card becomes. It keeps all that the two have in common, such as its spend and its story. */
export function planFrom(card: WorkItem): Plan {
  const shared = Object.keys(newWorkItem(card, '', 0)).map((part) => [part, card[part as keyof WorkItem]]);
  return { ...newPlan(card, card.runId, card.startedAt), ...Object.fromEntries(shared) };
}

/** The proposal, unless people have said more since it was drafted. */
export const currentProposal = ({ proposal, input }: Plan): Proposal | null =>
  proposal?.inputRevision === input.revision ? proposal : null;

export const plannedCards = ({ adopted, repairs }: Plan): PlannedCard[] => [
  ...(adopted?.blueprint.cards ?? []),
  ...repairs,
];
export const currentMembers = ({ members }: Plan): Member[] => members.filter(({ superseded }) => !superseded);
export const memberFor = (plan: Plan, id: string): Member | undefined =>
  currentMembers(plan).find(({ card }) => card.id === id);
export const mergedCards = (plan: Plan): PlannedCard[] =>
  currentMembers(plan).flatMap(({ card, mergedCommit }) => (mergedCommit ? card : []));

/** Only its id is of use from here on. */
export function superseded(member: Member): Member {
  const card = { id: member.card.id, title: '', body: '', requirements: [], scope: [], blockedBy: [] };
  return { ...member, card, superseded: true };
}

/** A merged card that `blueprint` would have changed or done without. Those in `known` had merged when it was asked for. */
export function overtaking(plan: Plan, blueprint: Blueprint, known: PlannedCard[] = []): PlannedCard | undefined {
  const accounted = [...blueprint.cards, ...plan.repairs, ...known].map((card) => hashOf(card));
  return mergedCards(plan).find((card) => !accounted.includes(hashOf(card)));
}

export const costOfMember = ({ costs }: Member): number => sumUsd(Object.values(costs));

/**
 * A card is filed only once its blockers have merged, so that its contract is drafted on their work. One in another
 * project also has to be released, since that is how its work gets there.
 */
export function readyCards(plan: Plan): PlannedCard[] {
  const cards = plannedCards(plan);
  // A merged card may stand on one that has been reverted since. A set visits what is added to it meanwhile.
  const lacking = new Set(cards.flatMap(({ id }) => (memberFor(plan, id)?.mergedCommit ? [] : id)));
  for (const id of lacking) for (const card of cards) if (card.blockedBy.includes(id)) lacking.add(card.id);

  function isPast(blocker: string, { project }: PlannedCard): boolean {
    const member = lacking.has(blocker) ? undefined : memberFor(plan, blocker);
    return Boolean(member?.mergedCommit && (member.stage === 'done' || member.project === (project ?? undefined)));
  }
  return cards.filter((card) => !memberFor(plan, card.id) && card.blockedBy.every((id) => isPast(id, card)));
}

/** A card whose contract has proved wrong, while the plan may still be revised for one. */
export function wrongMember(plan: Plan): Member | undefined {
  if (plan.replans >= REPLANS) return undefined;
  return currentMembers(plan).find(({ ask, escalated }) => ask?.reason === 'plan_wrong' && ask.id !== escalated);
}

/** What a proof is of. */
export const proofName = ({ adopted, members }: Plan): string =>
  hashOf([adopted?.revision, members.map(({ mergedCommit }) => mergedCommit)], 16);

export const headsElsewhere = ({ elsewhere = {} }: Proof): Record<string, string> =>
  Object.fromEntries(Object.entries(elsewhere).map(([project, { head }]) => [project, head]));

export const ungraded = ({ adopted, proof }: Plan): Requirement[] =>
  (adopted?.blueprint.requirements ?? []).filter(
    ({ id }) => !proof?.grades.some(({ requirement }) => requirement === id),
  );

export const graded = ({ grades }: Proof, verdict: Grade['verdict']): Grade[] =>
  grades.filter((grade) => grade.verdict === verdict);
