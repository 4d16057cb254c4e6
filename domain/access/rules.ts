// The one rule for who may do what in a project. Every surface asks it, and so does each card.
import type { Intent } from '../work-item/reply.ts';
import { type Identity, isEmail, isPersonName, normalAccount } from './identity.ts';

export const RIGHTS = ['read', 'reply', 'approve', 'operate'] as const;
export type Right = (typeof RIGHTS)[number];

export interface Access {
  /** Each person's accounts, by their name. */
  people: Record<string, string[]>;
  /** Null: whoever is let in has every right. */
  lists: Record<Right, string[]> | null;
  selfApproval: boolean;
}

/** That of a factory which configures nothing. */
export const OPEN: Access = { people: {}, lists: null, selfApproval: true };

export const isRestricted = ({ lists, selfApproval }: Access = OPEN): boolean => lists !== null || !selfApproval;

/** The lists that give each right. */
const GIVEN_BY: Record<Right, readonly Right[]> = {
  read: RIGHTS,
  reply: ['reply', 'approve', 'operate'],
  approve: ['approve'],
  operate: ['operate'],
};

type Who = Omit<Identity, 'name'>;

/** Where no people are listed, the name on a personal token is a person. */
export function personOf({ people }: Access, account: string | undefined): string | null {
  if (!account) return null;
  const names = Object.keys(people);
  if (isPersonName(account)) return names.length === 0 || names.includes(account) ? account : null;
  const normal = normalAccount(account);
  return names.find((name) => people[name]?.includes(normal)) ?? null;
}

/** Every entry of a list that would name them. */
function entriesFor(access: Access, { account, groups = [] }: Who): string[] {
  const person = personOf(access, account);
  const own = account && !isPersonName(account) ? [normalAccount(account)] : [];
  const accounts = person && Object.hasOwn(access.people, person) ? [...own, ...(access.people[person] ?? [])] : own;
  return [
    ...(person ? [person, '*'] : []),
    ...accounts,
    ...accounts.filter(isEmail).map((email) => `*${email.slice(email.indexOf('@'))}`),
    ...groups.map((group) => `group:${group}`),
  ];
}

/** A provider may sign in the whole world, so its word alone lets nobody in. Slack and trackers have their `approvers`. */
function isLetIn(access: Access, { identifiedBy, account, issuedBy }: Who): boolean {
  if (personOf(access, account)) return true;
  if (identifiedBy === 'token') return Boolean(issuedBy) && Object.keys(access.people).length === 0;
  return identifiedBy !== 'oidc';
}

function isListed(access: Access, who: Who, right: Right): boolean {
  const { lists } = access;
  if (!lists) return isLetIn(access, who);
  const entries = entriesFor(access, who);
  return GIVEN_BY[right].some((list) => lists[list].some((entry) => entries.includes(entry)));
}

/** With two accounts that nothing links, one person could ask with the first and approve with the second. */
const needsPerson = ({ selfApproval }: Access, right: Right): boolean =>
  !selfApproval && (right === 'reply' || right === 'approve');

export function may(access: Access | undefined, who: Who, right: Right): boolean {
  const rules = access ?? OPEN;
  return isListed(rules, who, right) && (!needsPerson(rules, right) || personOf(rules, who.account) !== null);
}

export const rightsOf = (access: Access | undefined, who: Who): Right[] =>
  RIGHTS.filter((right) => may(access, who, right));

/** Why they lack the right in the project, and the fix. Null when they have it. */
export function denial(project: string, access: Access | undefined, who: Identity, right: Right): string | null {
  if (may(access, who, right)) return null;
  const rules = access ?? OPEN;
  const { name, account } = who;
  const verb = right === 'reply' ? 'file cards or reply' : right;
  const start = `${name} may not ${verb} in ${project}.`;
  if (!account) return `${start} That name is only claimed. Use a personal token: see \`jidoka tokens\`.`;
  if (!rules.lists || isListed(rules, who, right)) {
    return `${start} To allow it, list \`${account}\` under \`people\` in the configuration.`;
  }
  return `${start} To allow it, add \`${personOf(rules, account) ?? account}\` to the project's \`access.${right}\`.`;
}

/** The right that a reply takes. An operator can always stop or steer a card, and only an operator can raise its cap. */
export function rightFor(access: Access | undefined, who: Who, intent: Intent): Right {
  if (intent.kind !== 'control') return intent.kind === 'approve' ? 'approve' : 'reply';
  return intent.cardUsd !== undefined || may(access, who, 'operate') ? 'operate' : 'reply';
}

/** Whether the project keeps them from approving what these accounts asked for. */
export function isOwnRequest(access: Access | undefined, { account }: Who, requesters: string[]): boolean {
  if (!access || access.selfApproval) return false;
  const person = personOf(access, account);
  return requesters.some((requester) => personOf(access, requester) === person);
}

/** A provider can name hundreds of groups. Only those that a rule names go with a reply. */
export function withNamedGroups<Sent extends Identity>(access: Access | undefined, who: Sent): Sent {
  if (!who.groups) return who;
  const entries = Object.values(access?.lists ?? {}).flat();
  return { ...who, groups: who.groups.filter((group) => entries.includes(`group:${group}`)) };
}
