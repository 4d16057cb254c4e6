// All that a card knows. Each part has a file of the same name, with the steps that change it.

import type { CostRange } from '../budget/estimate.ts';
import type { Outputs } from '../evidence/outputs.ts';
import type { Pictures } from '../evidence/pictures.ts';
import type { ProbeResult } from '../evidence/probe.ts';
import type { Ticket } from '../merge-steps.ts';
import type { Recalled } from '../recall/recalled.ts';
import type { ReleaseRequest } from '../release.ts';
import type { Written } from '../report/report.ts';
import type { CardRefs, FrozenFiles } from '../steps.ts';
import type { Draft, Finding } from '../turn/roles.ts';
import type { EarlierReview, Job, Resolution } from '../turn/step.ts';
import type { Contest } from '../upkeep/contests.ts';
import type { Hold } from '../work-item/ask.ts';
import type { Vote } from '../work-item/history.ts';
import {
  type CardStart,
  type Dropped,
  type Merged,
  newWorkItem,
  type Reported,
  UNSTOPPED,
  update,
  type WorkItem,
} from '../work-item/state.ts';
import { patternedBranch } from './branch.ts';
import type { Approval, Contract, PathRequest } from './contract.ts';
import type { CardIdentity, EarlierLanding } from './identity.ts';
import type { CheckedMessage, Failure, Gate, Overview, Work } from './work.ts';

export interface Card extends WorkItem {
  kind: 'card';
  outcome: Merged | Reported | Dropped | null;
  /** It has been labelled as a plan, and goes on as one once its step has ended. */
  becomesPlan: boolean;
  draft: DraftPart;
  change: ChangePart;
  gate: GatePart;
  evidence: EvidencePart;
  review: ReviewPart;
  pullRequest: PullRequestPart;
  merge: MergePart;
  take: TakePart;
  recalled: Recalled;
  report: ReportPart;
  swap: { offer: SwapOffer | null; approval: Approval | null };
}

export interface DraftPart {
  contract: Contract | null;
  /** The revision of the input that the contract was drafted from. */
  inputRevision: number;
  approval: Approval | null;
  /** The human steps that a person has called done. */
  stepsDone: string[];
  /** The contract's revision that passed readiness. */
  ready: number | null;
  /** Those since the contract was last drafted. */
  pathRequests: PathRequest[];
  /** A person's edit, until it has become a revision. */
  edit?: { draft: Draft; by: string; inputRevision: number } | null;
  /** What the project's merged cards had cost when this was drafted. Null: none had merged. */
  costRange?: CostRange | null;
}

export interface ChangePart {
  work: Work | null;
  /** Where its refs were when the factory last pushed to them, or took in what others had. */
  seen: CardRefs['seen'];
  job: Job | null;
  /** A writing turn's question for a person. */
  question: string | null;
  /** The last card that a writing turn has asked to wait for, until the writing is done. */
  needs: NeededCard | null;
  /** How often its turns have asked for another card, and for advice. */
  waits: number;
  consults: number;
  conflicts: string[];
  /** The acceptance tests of one revision of the contract. That is null while they are back with the test role. */
  frozen: { revision: number | null; files: FrozenFiles; note: string | null } | null;
  disputes: number;
  /** The contract's revision that was implemented. */
  implemented: number | null;
  /** How much feedback on the work has come, and how much of it a finished turn was given. */
  feedback: number;
  feedbackApplied: number;
  /** What writing turns have said of their work and of the code around it. They become findings, and no reviewer sees them. */
  knownLimits: Finding[];
  otherBugs: Finding[];
  /** The commit message that a writing turn has last proposed. */
  message: string | null;
}

export interface NeededCard {
  key: string;
  reason: string;
  since: number;
  /** What the writer is told. Null while the card waits. */
  ending: string | null;
  /** It has merged, and the work does not have it yet. */
  behind: boolean;
}

export interface GatePart {
  result: (Gate & { of: string }) | null;
  /** The next gate runs although its tree is remembered as red. */
  again: boolean;
  /** Its last gate was red, and so was the base. */
  excused: boolean;
  repairs: number;
  /** It has had its one repair of a failure that the base has too. */
  repairedOnRedBase: boolean;
  /** The commit whose change to set-up a person has let run with `setupEnv`. */
  setUpApproval: Approval | null;
  overview: Overview | null;
  /** Of the tree that has last passed. */
  pictures: Pictures | null;
  /** What it lands with, where the repository has conventions. */
  message: CheckedMessage | null;
  /** The new checks that pass without the change, and what the others printed as they failed. */
  passOnBase: { revision: number; checks: string[]; failures?: Outputs } | null;
  flakyTrees: string[];
}

/** Each is `of` one change, as a verdict is. `evidenceOf` puts them together with what the gate and the review saw. */
export interface EvidencePart {
  probe: { of: string; result: ProbeResult } | null;
  /** How many of the probe's gaps the last reviewer was shown. */
  reviewedGaps: number;
  /** Its findings are null unless the reviewer has answered. */
  secondLook: { of: string; findings: Finding[] | null } | null;
  explanation: { of: string; text: string } | null;
}

export interface Verdict {
  of: string;
  /** The review's turn. */
  id: string;
  findings: Finding[];
  /** Those whose votes count. */
  panel: Pick<Vote, 'name' | 'notExercised'>[];
  waiver: Approval | null;
  /** Git made the change, with no conflict, so no agent was asked to review it. */
  cleanRevert?: true;
}

export interface ReviewPart {
  /** The votes towards the next verdict. */
  ballot: Vote[];
  verdict: Verdict | null;
  fixes: number;
  /** Each reviewer's last review. */
  earlier: (EarlierReview & { name: string })[];
  resolutions: Resolution[];
}

export interface Pull {
  number: number;
  url: string;
  /** What was last published. Null after a restart, when the branch is to be replaced. */
  head: string | null;
  verdict: string;
  publishedAt: number;
  /** The hash of what the poll last saw, and the reviews that were taken in. */
  seen: string | null;
  reviews: string[];
  /** The hashes of the findings that it shows. */
  findings?: string[];
  /** The hash of the late evidence that its description has. */
  shows?: string;
}

export interface PullRequestPart {
  /** Where the project had a pattern for it when the card began. */
  branch: string | null;
  pull: Pull | null;
  checks: { head: string; failure: Failure | null } | null;
  repairs: number;
  /** How often the code host's own queue has thrown it out. */
  ejections: number;
}

export interface MergePart extends Pick<CardIdentity, 'reported' | 'dismissed'> {
  /** A landing that may be this card's, while a person is asked about it. */
  earlier: EarlierLanding | null;
  approval: Approval | null;
  /** How much of the guidance the work had taken in when it was last published or queued. */
  guidanceTaken: number | null;
  ticket: { id: string; of: string; withdrawing: boolean; held: Omit<Hold, 'until'> | null } | null;
  /** What its ticket was filed on. A reply can undo these while the merge is under way, and the receipt needs them. */
  ticketed: { work: Work | null; verdict: Verdict | null; approval: Approval | null } | null;
  /** A ticket that may have merged as its host was lost. */
  unconfirmed: Ticket | null;
  sentBack: { head: string; count: number } | null;
  /** Null where there is nothing to release, or the release is live. */
  release:
    | ({ state: 'due' | 'waiting' } & Pick<ReleaseRequest, 'again' | 'red'>)
    | { state: 'failed'; text: string }
    | null;
}

export interface TakePart {
  /** Null while the factory has the card. */
  phase: 'stopping' | 'taken' | 'returning' | null;
  by: string;
  account: string | null;
  /** How often it has been taken. */
  count: number;
  /** The repository is a person's own clone. */
  inClone: boolean;
  note: string;
  /** People's commits that a restart took out of the work. */
  setAside: string[];
}

export interface ReportPart {
  /** What its last turn wrote. */
  written: Written | null;
  /** The revisions of the input at which the drafter called it a question, a person agreed to a report, and it went back to be corrected. */
  questionAt: number | null;
  approvedAt: number | null;
  correctedAt: number | null;
}

/** `commit` is the base's tip, which the card's report is filed under. */
export type SwapOffer = Contest & { commit: string };

export function newCard(start: CardStart, runId: string, now: number): Card {
  return {
    kind: 'card',
    ...newWorkItem(start, runId, now),
    becomesPlan: false,
    draft: { contract: null, inputRevision: 0, approval: null, stepsDone: [], ready: null, pathRequests: [] },
    change: {
      work: null,
      seen: {},
      job: null,
      question: null,
      needs: null,
      waits: 0,
      consults: 0,
      conflicts: [],
      frozen: null,
      disputes: 0,
      implemented: null,
      feedback: 0,
      feedbackApplied: 0,
      knownLimits: [],
      otherBugs: [],
      message: null,
    },
    gate: {
      result: null,
      again: false,
      excused: false,
      repairs: 0,
      repairedOnRedBase: false,
      setUpApproval: null,
      overview: null,
      pictures: null,
      message: null,
      passOnBase: null,
      flakyTrees: [],
    },
    evidence: { probe: null, reviewedGaps: 0, secondLook: null, explanation: null },
    review: { ballot: [], verdict: null, fixes: 0, earlier: [], resolutions: [] },
    pullRequest: { branch: patternedBranch(start, runId), pull: null, checks: null, repairs: 0, ejections: 0 },
    merge: {
      reported: start.reported,
      dismissed: null,
      earlier: null,
      approval: null,
      guidanceTaken: null,
      ticket: null,
      ticketed: null,
      unconfirmed: null,
      sentBack: null,
      release: null,
    },
    take: { phase: null, by: '', account: null, count: 0, inClone: false, note: '', setAside: [] },
    recalled: { repeats: [], answers: [] },
    report: { written: null, questionAt: null, approvedAt: null, correctedAt: null },
    swap: { offer: null, approval: null },
  };
}

export const isTaken = ({ take: { phase }, outcome }: Card): boolean =>
  !outcome && (phase === 'stopping' || phase === 'taken');

/** Its contract, unless people have said more since that was drafted. */
export const currentContract = ({ draft, input }: Card): Contract | null =>
  draft.inputRevision === input.revision ? draft.contract : null;

/** A person has stepped in, so every count starts again. */
export function withRoundsReset(card: Card): Card {
  const { job } = card.change;
  return update(card, {
    control: UNSTOPPED,
    change: { job: job && { ...job, corrected: false }, disputes: 0, waits: 0 },
    gate: { repairs: 0 },
    review: { fixes: 0 },
    pullRequest: { repairs: 0, ejections: 0 },
    merge: { sentBack: null },
  });
}

/** What a verdict and a merge approval are of. A clean merge of the base leaves it as it is. */
export const changeName = ({ revision }: Contract, work: Work): string => `${revision}:${work.change}`;
/** What a gate and a ticket are of. */
export const headName = ({ revision }: Contract, work: Work): string => `${revision}:${work.head}`;

/** Null until the card has a contract and work. */
export const currentChange = ({ draft: { contract }, change: { work } }: Card): string | null =>
  contract && work && changeName(contract, work);

/** The request that made the contract's revision, if one did. */
export const pathRequestOf = ({ draft }: Card): PathRequest | undefined =>
  draft.pathRequests.find(({ revision }) => revision === draft.contract?.revision);

export const notesOf = ({ change }: Card): Finding[] => [...change.knownLimits, ...change.otherBugs];

export function underWay({ draft: { contract }, change: { work } }: Card): { contract: Contract; work: Work } {
  if (!contract || !work) throw new Error('This step needs a contract and work.');
  return { contract, work };
}
