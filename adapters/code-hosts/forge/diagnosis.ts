import type { Diagnosis, Surroundings } from '../../../domain/ports/adapter.ts';
import { examine, failure, ok, warning } from '../../diagnosis.ts';
import { optionalSecret } from '../../http/credential.ts';
import type { AccessOptions } from '../options.ts';
import { webUrl } from '../repository-name.ts';
import { type Forge, type Repository, type Role, readRepository } from './forge.ts';

/** `byDefault` is who may approve when the configuration names nobody. */
export function diagnoseApprovers(
  subject: string,
  role: Role,
  { approvers }: AccessOptions,
  byDefault: string,
): Diagnosis {
  const where = role === 'tracker' ? 'issues' : 'pull requests';
  if (approvers?.length !== 0) return ok(subject, `${approvers?.join(', ') ?? byDefault} may approve on ${where}.`);
  return warning(subject, 'Nobody may approve here.', 'Name people in `approvers`, or remove that key.');
}

/** The lines that a tracker and a code host share, then `more` once the repository is known to be readable. */
export function diagnoseAccess(
  forge: Forge,
  role: Role,
  options: AccessOptions,
  surroundings: Surroundings,
  more: (repository: Repository) => Promise<Diagnosis[]>,
): Promise<Diagnosis[]> {
  const { vendor, repo } = forge;
  const subject = `${vendor} ${role}`;
  return examine(subject, async () => {
    const me = await forge.me();
    const repository = await readRepository(forge);
    const secret = options.webhookSecretEnv;
    return [
      repository.archived
        ? failure(subject, `${webUrl(repo)} is archived.`, 'Unarchive it in its settings.')
        : ok(subject, `Signed in as ${me}, for ${webUrl(repo)}.`),
      ...(await examine(`${vendor} permissions`, () => forge.diagnoseScopes(role))),
      ...(await examine(`${vendor} approvers`, async (subject) => {
        // Any account but our own will do: the question is whether we may ask.
        if (!options.approvers) await forge.hasWriteAccess(repo.owner);
        return diagnoseApprovers(subject, role, options, 'People with write access');
      })),
      ...(await examine(subject, () => more(repository))),
      ok(
        `${vendor} webhooks`,
        optionalSecret(surroundings, secret)
          ? `A delivery has to match ${secret}.`
          : `Polling only, since ${secret} is not set.`,
      ),
    ];
  });
}

/** A line on an account that cannot write. An App has no such role, so it is not asked. */
export async function diagnoseWriteAccess(forge: Forge): Promise<Diagnosis[]> {
  if ((await readRepository(forge)).permissions?.push !== false) return [];
  const text = `${await forge.me()} cannot write to ${webUrl(forge.repo)}.`;
  return [failure(`${forge.vendor} permissions`, text, 'Give that account write access to the repository.')];
}

export interface Protection {
  checks: string[];
  approvals: number;
  /** Whether a branch has to hold the base's newest commit to merge. Null when the credential may not know. */
  upToDate: boolean | null;
}

/** `setting` is the vendor's name for the rule that keeps branches up to date. */
export function diagnoseProtection(
  subject: string,
  { checks, approvals, upToDate }: Protection,
  setting: string,
): Diagnosis[] {
  const risk = 'A push just before a merge can then land a tree that the gate has not seen, which is gated afterwards.';
  const lead = upToDate === null ? 'The credential cannot see whether branches have to' : 'Branches do not have to';
  return [
    upToDate
      ? ok(subject, 'Branches have to be up to date, so only gated trees land.')
      : warning(subject, `${lead} be up to date. ${risk}`, `Protect the branch with "${setting}".`),
    ok(subject, checks.length > 0 ? `Required checks: ${checks.join(', ')}.` : 'No check is required.'),
    ...(approvals > 0 ? [ok(subject, `Approving reviews required: ${approvals}. Cards wait for them.`)] : []),
  ];
}

export const unsignedCommits = (subject: string): Diagnosis =>
  failure(subject, "Commits have to be signed, and Jidoka's are not.", 'Set `identity.signingKey`.');
