import * as z from 'zod';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import { failure } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import { diagnoseProtection } from '../forge/diagnosis.ts';
import { type Forge, listOf, Text } from '../forge/forge.ts';
import { encodePath } from '../forge/rest.ts';

const Branch = z
  .object({
    commit: z.object({ id: z.string() }),
    enable_status_check: z.boolean(),
    status_check_contexts: listOf(z.string()),
    required_approvals: z.number(),
    user_can_merge: z.boolean(),
    protected: z.boolean(),
    effective_branch_protection_name: Text,
  })
  .transform((branch) => ({ ...branch, checks: branch.enable_status_check ? branch.status_check_contexts : [] }));

export function readBranch({ rest, path }: Forge, branch: string) {
  return rest.get(`${path}/branches/${encodePath(branch)}`, Branch);
}

export async function diagnoseBranch(forge: Forge, name: string): Promise<Diagnosis[]> {
  const subject = `Gitea branch ${name}`;
  const branch = await readBranch(forge, name);
  const ruleName = branch.effective_branch_protection_name;
  const Rule = z.object({ block_on_outdated_branch: z.boolean() });
  // Only an administrator is told the rule's name, or may read it.
  const rule = ruleName
    ? await unless([403], forge.rest.get(`${forge.path}/branch_protections/${encodeURIComponent(ruleName)}`, Rule))
    : null;
  const upToDate = branch.protected && (rule?.block_on_outdated_branch ?? null);
  const protection = { checks: branch.checks, approvals: branch.required_approvals, upToDate };
  const lines = diagnoseProtection(subject, protection, 'Block merge if pull request is outdated');
  if (branch.user_can_merge) return lines;
  const fix = "Give that account write access, and add it to the branch's merge allowlist if there is one.";
  return [failure(subject, `${await forge.me()} may not merge into it.`, fix), ...lines];
}
