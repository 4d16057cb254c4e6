import * as z from 'zod';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import { diagnoseProtection, ok } from '../forge/diagnosis.ts';
import { type Forge, listOf } from '../forge/forge.ts';
import { encodePath, unless } from '../forge/rest.ts';

const Branch = z.object({
  commit: z.object({ sha: z.string() }),
  protection: z
    .object({
      enabled: z.boolean().optional(),
      required_status_checks: z
        .object({ enforcement_level: z.string().optional(), contexts: z.array(z.string()) })
        .nullish(),
    })
    .nullish(),
});

const ClassicProtection = z.object({
  required_status_checks: z.object({ strict: z.boolean().optional() }).nullish(),
  required_pull_request_reviews: z.object({ required_approving_review_count: z.number().optional() }).nullish(),
});

const Rule = z.object({
  type: z.string(),
  parameters: z
    .object({
      required_status_checks: z.array(z.object({ context: z.string() })).optional(),
      strict_required_status_checks_policy: z.boolean().optional(),
      required_approving_review_count: z.number().optional(),
    })
    .optional(),
});

export function readBranch({ rest, path }: Forge, branch: string) {
  return rest.get(`${path}/branches/${encodePath(branch)}`, Branch);
}

/** A branch is guarded by classic protection and by rulesets at once. Some plans and servers have no rulesets. */
async function readGuards(forge: Forge, branch: string) {
  const { protection } = await readBranch(forge, branch);
  const route = `${forge.path}/rules/branches/${encodePath(branch)}`;
  const rules = (await unless([403, 404], forge.rest.all(route, listOf(Rule)))) ?? [];
  const classic = protection?.required_status_checks;
  const checks = [
    ...(classic && classic.enforcement_level !== 'off' ? classic.contexts : []),
    ...rules.flatMap(({ parameters }) => parameters?.required_status_checks ?? []).map(({ context }) => context),
  ];
  return { hasClassic: Boolean(protection?.enabled), rules, checks: [...new Set(checks)] };
}

export async function requiredChecks(forge: Forge, branch: string): Promise<string[]> {
  return (await readGuards(forge, branch)).checks;
}

export async function diagnoseBranch(forge: Forge, branch: string): Promise<Diagnosis[]> {
  const subject = `GitHub branch ${branch}`;
  const { hasClassic, rules, checks } = await readGuards(forge, branch);
  // The details of classic protection are for administrators only.
  const route = `${forge.path}/branches/${encodePath(branch)}/protection`;
  const classic = hasClassic ? await unless([403, 404], forge.rest.get(route, ClassicProtection)) : {};
  const strict =
    classic?.required_status_checks?.strict ||
    rules.some(({ parameters }) => parameters?.strict_required_status_checks_policy);
  const approvals = Math.max(
    classic?.required_pull_request_reviews?.required_approving_review_count ?? 0,
    ...rules.map(({ parameters }) => parameters?.required_approving_review_count ?? 0),
  );
  const protection = { checks, approvals, upToDate: strict || (classic ? false : null) };
  const lines = diagnoseProtection(subject, protection, 'Require branches to be up to date before merging');
  if (!rules.some(({ type }) => type === 'merge_queue')) return lines;
  const queue = "Cards go through GitHub's merge queue, whose settings choose the method and the commit's message.";
  return [ok(subject, queue), ...lines.filter(({ level }) => level === 'ok')];
}
