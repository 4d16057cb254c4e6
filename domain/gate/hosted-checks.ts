import type { Policy } from '../policy.ts';
import type { Check, PullRequests } from '../ports/code-host.ts';

export type ChecksVerdict = { kind: 'green' } | { kind: 'pending' } | { kind: 'red'; name: string };

/**
 * Only the `named` checks count, where there are any. Otherwise nothing says how many will come, so all that are
 * reported count, and they are green only once late ones have had time to register.
 */
export function judgeChecks(reported: Check[], named: string[], settled: boolean): ChecksVerdict {
  const counted = named.length > 0 ? reported.filter(({ name }) => named.includes(name)) : reported;
  const failed = counted.find(({ state }) => state === 'failed');
  if (failed) return { kind: 'red', name: failed.name };
  const complete =
    named.length > 0
      ? named.every((name) => counted.some((check) => check.name === name))
      : settled && counted.length > 0;
  return { kind: complete && counted.every(({ state }) => state === 'passed') ? 'green' : 'pending' };
}

export interface CheckedCommit {
  head: string;
  baseBranch: string;
  /** Late checks have had their time to register. */
  settled: boolean;
}

/** The checks that have to pass. None means all that are reported. */
export async function namedChecks(pulls: PullRequests, { checks }: Policy, baseBranch: string): Promise<string[]> {
  return Array.isArray(checks) ? checks : pulls.requiredChecks(baseBranch);
}

export async function readChecks(pulls: PullRequests, policy: Policy, commit: CheckedCommit): Promise<ChecksVerdict> {
  if (policy.checks === 'none') return { kind: 'green' };
  const named = await namedChecks(pulls, policy, commit.baseBranch);
  return judgeChecks(await pulls.checks(commit.head), named, commit.settled);
}
