// The access rule, asked about all of a factory's projects at once.
import { type Identity, nameOf } from '../../domain/access/identity.ts';
import { may, rightsOf } from '../../domain/access/rules.ts';
import type { Policy } from '../../domain/policy.ts';
import type { Whoami } from '../../domain/schemas/access.ts';

export interface Governed {
  name: string;
  policy: Pick<Policy, 'access'>;
}

export const readsAny = (projects: Governed[], who: Identity): boolean =>
  projects.some(({ policy }) => may(policy.access, who, 'read'));

/** What belongs to no one project takes this: the hosts, Temporal's histories and other people's tokens. */
export const operatesAll = (projects: Governed[], who: Identity): boolean =>
  projects.every(({ policy }) => may(policy.access, who, 'operate'));

/** It names no project, since they may not know of any. */
export function whyNoProject(projects: Governed[], { name, account = name }: Identity): string {
  const place = projects.every(({ policy }) => policy.access?.lists) ? "a project's `access`" : '`people`';
  return `${name} may not read any project. To allow it, add \`${account}\` to ${place} in the configuration.`;
}

export function whoami(projects: Governed[], who: Identity): Whoami {
  const rights = projects.map(({ name, policy }) => ({ project: name, rights: rightsOf(policy.access, who) }));
  return {
    name: nameOf(who),
    identifiedBy: who.identifiedBy ?? 'claim',
    account: who.account ?? null,
    groups: who.groups ?? [],
    projects: rights.filter(({ rights }) => rights.length > 0),
  };
}
