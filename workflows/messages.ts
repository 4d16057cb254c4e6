// The ids, signals, queries and updates of every workflow.

import { defineSearchAttributeKey } from '@temporalio/common';
import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { Admission, Application, Settlement } from '../domain/budget/ledger.ts';
import type { CardOrPlan } from '../domain/card-or-plan.ts';
import type { Host, HostStatus, Need } from '../domain/fleet.ts';
import { hashOf } from '../domain/hash.ts';
import type { Hint } from '../domain/hints.ts';
import type { Entry, QueueRow, Withdrawal } from '../domain/merge-queue.ts';
import type { Ticket } from '../domain/merge-steps.ts';
import type { Pause, Policy, RedBase, Swap } from '../domain/policy.ts';
import type { ReleaseRequest } from '../domain/release.ts';
import type { DailyBudget } from '../domain/work-item/ask.ts';
import type { CardEvent } from '../domain/work-item/events.ts';
import type { CardId } from '../domain/work-item/names.ts';
import type { Outcome } from '../domain/work-item/reply.ts';

const LONGEST_KEY = 120;

/** Every id starts with the factory's task queue. */
export const ids = {
  card: (factory: string, { project, key }: CardId): string =>
    `${factory}/card/${project}/${key.length > LONGEST_KEY ? hashOf(key) : key}`,
  project: (factory: string, project: string): string => `${factory}/project/${project}`,
  landing: (factory: string, landing: string): string => `${factory}/landing/${landing}`,
  release: (factory: string, project: string): string => `${factory}/release/${project}`,
  routine: (factory: string, project: string, name: string): string => `${factory}/routine/${project}/${name}`,
  learn: (factory: string, project: string): string => `${factory}/learn/${project}`,
  evaluate: (factory: string, project: string): string => `${factory}/eval/${project}`,
  /** Finding commits has it too, so a project does one of the two at a time. */
  backtest: (factory: string, project: string): string => `${factory}/backtest/${project}`,
  fleet: (factory: string): string => `${factory}/fleet`,
  hostQueue: (factory: string, host: string): string => `${factory}/host/${host}`,
};

export const toCard = {
  /** A reply, without its `kind`, goes in the signal of that name. Anything may arrive, so the card checks it. */
  replies: {
    approve: defineSignal<[unknown]>('approve'),
    answer: defineSignal<[unknown]>('answer'),
    feedback: defineSignal<[unknown]>('feedback'),
    contract: defineSignal<[unknown]>('contract'),
    control: defineSignal<[unknown]>('control'),
  },
  events: defineSignal<[CardEvent[]]>('events'),
  outcome: defineQuery<Outcome | null, [id: string]>('outcome'),
  state: defineQuery<CardOrPlan>('state'),
  standsBy: defineQuery<boolean, [ticket: string]>('standsBy'),
};

export const toProject = {
  configure: defineSignal<[Policy]>('configure'),
  /** With no hint, everything is read. */
  poll: defineSignal<[hint?: Hint | null]>('poll'),
  /** A control worker has started, or has new adapters. */
  workerStarted: defineSignal('workerStarted'),
  pause: defineSignal<[Pause]>('pause'),
  /** Until midnight UTC. */
  raiseBudget: defineSignal<[DailyBudget, usd: number]>('raiseBudget'),
  /** Also its undoing. */
  swap: defineSignal<[Swap]>('swap'),
  baseRed: defineSignal<[RedBase | null]>('baseRed'),
  alarms: defineSignal<[source: string, alarms: string[]]>('alarms'),
  /** The turn of this id still needs what was reserved for it. */
  renew: defineSignal<[turn: string]>('renew'),
  settle: defineSignal<[Settlement]>('settle'),
  cursor: defineQuery<string | null>('cursor'),
  admit: defineUpdate<Admission[], [Application[]]>('admit'),
};

export interface LandingMemo {
  queue: QueueRow[];
  window: number | null;
}

export const toLanding = {
  enqueue: defineSignal<[Ticket, Policy]>('enqueue'),
  withdraw: defineSignal<[CardId, ticket: string]>('withdraw'),
  /** The project's cards land here from now on. `former` is the workflow where they did. */
  serve: defineSignal<[project: string, former: string]>('serve'),
  /** The queue `to` asks for the project's tickets, and is answered with `handOver`. */
  giveUp: defineSignal<[project: string, to: string]>('giveUp'),
  handOver: defineSignal<[project: string, Entry[], Withdrawal[]]>('handOver'),
};

export const toRelease = {
  request: defineSignal<[ReleaseRequest, Policy]>('request'),
  resumed: defineSignal('resumed'),
};

export interface FleetMemo {
  hosts: Host[];
}

export interface PlaceRequest {
  need: Need;
  /** It is woken when a host comes, if there is none now. */
  card: CardId | null;
}

export const toFleet = {
  /** A host's first word is a signal, which is kept while no control worker runs. */
  join: defineSignal<[HostStatus]>('join'),
  /** True when the host is to drain. */
  report: defineUpdate<boolean, [HostStatus]>('report'),
  drain: defineSignal<[host: string, draining: boolean]>('drain'),
  place: defineUpdate<(string | null)[], [PlaceRequest[]]>('place'),
};

export const SEARCH_ATTRIBUTES = {
  /** The task queue's name, which keeps apart factories that share a namespace. */
  factory: defineSearchAttributeKey('JidokaFactory', 'KEYWORD'),
  project: defineSearchAttributeKey('JidokaProject', 'KEYWORD'),
  stage: defineSearchAttributeKey('JidokaStage', 'KEYWORD'),
  ask: defineSearchAttributeKey('JidokaAsk', 'KEYWORD'),
  cost: defineSearchAttributeKey('JidokaCostUsd', 'DOUBLE'),
};
