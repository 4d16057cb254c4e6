import { hashOf } from './hash.ts';
import { DAY } from './time.ts';

/** How many reports a host may miss before it is taken for lost. */
const MISSED_REPORTS = 3;
/** Temporal Cloud bills each report, so an idle host with no news sends one only in this many intervals. */
const IDLE_INTERVALS = 30;
const FORGET_AFTER = 7 * DAY;

export interface HostStatus {
  id: string;
  labels: string[];
  /** The projects in its configuration. */
  projects: string[];
  agents: { slots: number; busy: number };
  gates: { slots: number; busy: number };
  /** A release takes no slot. */
  releasing?: boolean;
  worktrees: number;
  /** Milliseconds between its reports while it is busy. Zero when it is shutting down. */
  interval: number;
  /** Standing warnings, such as an agent that has not been probed. */
  warnings: string[];
}

export interface Host extends HostStatus {
  reportedAt: number;
  draining: boolean;
  /** It was last told to drain, so it refuses cards until the answer to its next report says otherwise. */
  refusing: boolean;
  /** Cards placed on it since its last report, which that report does not count. */
  placed: number;
  /** It was idle, and did not answer when it was looked for. */
  silent?: boolean;
}

export interface Need {
  project: string;
  labels: string[];
  /** The host that has the card's worktree. */
  prefer: string | null;
}

const isIdle = ({ agents, gates, releasing }: HostStatus): boolean => agents.busy + gates.busy === 0 && !releasing;

/** A host that is alive but not recent has to answer a roll call before it gets a card. */
export const isRecent = (host: Host, now: number): boolean => now - host.reportedAt < host.interval * MISSED_REPORTS;

export function isAlive(host: Host, now: number): boolean {
  return !host.silent && isRecent(host, now - (isIdle(host) ? host.interval * IDLE_INTERVALS : 0));
}

/** Whether a host that the fleet has as `known` has to send this report. `draining` is what it was last told. */
export function isDue(report: HostStatus, draining: boolean, known: Host | undefined, now: number): boolean {
  if (!known || known.silent || !isIdle(report)) return true;
  const same = hashOf(known) === hashOf({ ...known, ...report, draining, refusing: draining, placed: 0 });
  return !same || now - known.reportedAt >= report.interval * IDLE_INTERVALS;
}

/** The hosts after a report, by name. One that has been silent for a week is forgotten. */
export function afterReport(hosts: Host[], report: HostStatus, now: number): Host[] {
  const draining = hosts.some(({ id, draining }) => id === report.id && draining);
  const others = hosts.filter(({ id, reportedAt }) => id !== report.id && now - reportedAt < FORGET_AFTER);
  const heard = { ...report, reportedAt: now, draining, refusing: draining, placed: 0 };
  return [...others, heard].sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** The card's own host where that can still take it, else the one with the most room. A full host is still a host. */
export function chooseHost(hosts: Host[], need: Need, now: number): Host | undefined {
  const fit = hosts.filter(
    (host) =>
      isAlive(host, now) &&
      !host.draining &&
      !host.refusing &&
      host.projects.includes(need.project) &&
      need.labels.every((label) => host.labels.includes(label)),
  );
  const load = ({ agents, placed }: Host): number => (agents.busy + placed + 1) / agents.slots;
  return fit.find(({ id }) => id === need.prefer) ?? fit.sort((a, b) => load(a) - load(b))[0];
}
