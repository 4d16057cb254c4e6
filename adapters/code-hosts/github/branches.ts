import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import { ok } from '../../diagnosis.ts';
import { unless } from '../../http/answer.ts';
import { diagnoseProtection } from '../forge/diagnosis.ts';
import type { Github } from './forge.ts';

export async function readBranch({ octokit, at }: Github, branch: string) {
  return (await octokit.repos.getBranch({ ...at, branch })).data;
}

/** A branch is guarded by classic protection and by rulesets at once. Some plans and servers have no rulesets. */
async function readGuards(forge: Github, branch: string) {
  const { octokit, at } = forge;
  const { protection } = await readBranch(forge, branch);
  const listed = octokit.paginate(octokit.repos.getBranchRules, { ...at, branch, per_page: 100 });
  const rules = (await unless([403, 404], listed)) ?? [];
  const statusRules = rules.flatMap((rule) => (rule.type === 'required_status_checks' && rule.parameters) || []);
  const classic = protection?.required_status_checks;
  const checks = [
    ...(classic && classic.enforcement_level !== 'off' ? classic.contexts : []),
    ...statusRules.flatMap((rule) => rule.required_status_checks ?? []).map(({ context }) => context),
  ];
  return { hasClassic: Boolean(protection?.enabled), rules, statusRules, checks: [...new Set(checks)] };
}

export async function requiredChecks(forge: Github, branch: string): Promise<string[]> {
  return (await readGuards(forge, branch)).checks;
}

export async function diagnoseBranch(forge: Github, branch: string): Promise<Diagnosis[]> {
  const subject = `GitHub branch ${branch}`;
  const { hasClassic, rules, statusRules, checks } = await readGuards(forge, branch);
  // The details of classic protection are for administrators only.
  const details =
    hasClassic && (await unless([403, 404], forge.octokit.repos.getBranchProtection({ ...forge.at, branch })));
  const classic = details ? details.data : {};
  const strict =
    classic.required_status_checks?.strict || statusRules.some((rule) => rule.strict_required_status_checks_policy);
  const approvals = Math.max(
    classic.required_pull_request_reviews?.required_approving_review_count ?? 0,
    ...rules.map((rule) => (rule.type === 'pull_request' && rule.parameters?.required_approving_review_count) || 0),
  );
  const protection = { checks, approvals, upToDate: strict || (details === null ? null : false) };
  const lines = diagnoseProtection(subject, protection, 'Require branches to be up to date before merging');
  if (!rules.some(({ type }) => type === 'merge_queue')) return lines;
  const queue = "Cards go through GitHub's merge queue, whose settings choose the method and the commit's message.";
  return [ok(subject, queue), ...lines.filter(({ level }) => level === 'ok')];
}
