import { type ChecksVerdict, judgeChecks } from '../../domain/gate/hosted-checks.ts';
import type { Policy } from '../../domain/policy.ts';
import type { PullRequests } from '../../domain/ports/code-host.ts';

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
