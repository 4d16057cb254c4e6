// Who the factory's people are, how they sign in, and what each project lets them do.
import * as z from 'zod';
import { API_TOKEN, isEmail, isPersonName, normalAccount } from '../domain/access/identity.ts';
import { readerOnlyOf } from '../domain/access/other-projects.ts';
import { type Access, RIGHTS } from '../domain/access/rules.ts';
import { variable } from '../domain/schemas/options.ts';

const KINDS = ['os', 'slack', 'github', 'gitea', 'gitlab', 'jira', 'oidc', 'proxy', 'tracker', 'code-host'];
const ACCOUNTS = `an email address, "api-token", or KIND:ID where KIND is one of ${KINDS.join(', ')}`;

const isAccount = (text: string): boolean =>
  (isEmail(text) && !text.startsWith('*')) ||
  text === API_TOKEN.account ||
  KINDS.some((kind) => text.startsWith(`${kind}:`) && text.length > kind.length + 1);

const Account = z.string().trim().max(200).refine(isAccount, `expected ${ACCOUNTS}`).overwrite(normalAccount);

const Entry = z
  .string()
  .trim()
  .max(200)
  .refine(
    (text) => isPersonName(text) || isAccount(text) || /^(\*|\*@[^\s:@]+|group:.+)$/.test(text),
    `expected a person's name, "*", "*@DOMAIN", "group:NAME", ${ACCOUNTS}`,
  )
  .overwrite(normalAccount);

export const PeopleOptions = z
  .record(
    z.string().refine(isPersonName, 'expected a name of letters, digits, dots and dashes'),
    z.array(Account, 'expected their accounts, such as ["ana@example.com", "slack:U0123ABCD"]'),
  )
  .default({})
  .describe("Each person's accounts, by their name. See [Give people access](access.md).");
export type People = z.output<typeof PeopleOptions>;

const list = (about: string) => z.array(Entry).optional().describe(about);

export const AccessOptions = z
  .strictObject({
    read: list('Who may see its cards, logs and costs. Every other list gives this too.'),
    reply: list('Who may file cards, answer, give feedback, retry and cancel. `approve` and `operate` give this too.'),
    approve: list('Who may approve contracts and merges, waive findings and close them.'),
    operate: list("Who may pause the project, raise a card's cap, and run routines, `learn` and `eval`."),
    selfApproval: z.boolean().default(true).describe('Whether someone who asked for a card may approve it.'),
  })
  .prefault({})
  .describe('Who may do what. With no list, whoever is let in may do everything. With any, only the lists count.');
type AccessOptions = z.output<typeof AccessOptions>;

export const OidcOptions = z.strictObject({
  issuer: z
    .url()
    .regex(/^(https:|http:\/\/(localhost|127\.0\.0\.1)([:/]|$))/, 'expected an https address')
    .describe("The provider's issuer, such as `https://accounts.google.com`."),
  clientId: z.string().trim().min(1).describe('The id of the client that you registered there.'),
  clientSecretEnv: variable(
    'JIDOKA_OIDC_SECRET',
    "that client's secret. While it is unset, the client is a public one",
  ),
  scopes: z
    .array(z.string().regex(/^\S+$/))
    .default(['email', 'profile'])
    .describe('What to ask for, beside `openid`.'),
  userClaim: z
    .string()
    .min(1)
    .default('email')
    .describe('The claim that says who signed in. `email` counts only where the provider has verified it.'),
  groupsClaim: z.string().min(1).default('groups').describe('The claim that lists their groups.'),
});
export type OidcOptions = z.output<typeof OidcOptions>;

export const hasLists = (options: AccessOptions): boolean => RIGHTS.some((right) => options[right]);

/** Undefined where nothing is configured. */
export function accessOf(options: AccessOptions, people: People): Access | undefined {
  const { read = [], reply = [], approve = [], operate = [], selfApproval } = options;
  const lists = hasLists(options) ? { read, reply, approve, operate } : null;
  return lists || !selfApproval || Object.keys(people).length > 0 ? { people, lists, selfApproval } : undefined;
}

interface Configured {
  people: People;
  api: { oidc?: unknown };
  projects: Record<string, { access: AccessOptions; planIn: string[] }>;
}

/** Mistakes that would lock someone out without a word, or give one account to two people. */
export function accessProblems({ people, api, projects }: Configured): { path: string[]; message: string }[] {
  const names = Object.keys(people);
  const problems: { path: string[]; message: string }[] = [];
  for (const [name, accounts] of Object.entries(people)) {
    for (const account of accounts) {
      const first = names.find((other) => people[other]?.includes(account));
      if (first !== name)
        problems.push({ path: ['people', name], message: `${account} is ${first}'s account already` });
    }
  }
  for (const [project, { access }] of Object.entries(projects)) {
    const path = ['projects', project, 'access'];
    if (hasLists(access) && !access.approve?.length) {
      problems.push({ path: [...path, 'approve'], message: 'nobody could approve. List at least one person' });
    }
    for (const right of names.length > 0 ? RIGHTS : []) {
      for (const entry of access[right]?.filter((name) => isPersonName(name) && !names.includes(name)) ?? []) {
        problems.push({ path: [...path, right], message: `${entry} is not among \`people\`. Add them there` });
      }
    }
  }
  if (api.oidc && names.length === 0 && !Object.values(projects).some(({ access }) => hasLists(access))) {
    problems.push({ path: ['api', 'oidc'], message: "nobody could sign in. Set `people`, or a project's `access`" });
  }
  return problems;
}

/** A plan shows each of its projects to the readers of the others. */
export function planInProblems({ people, projects }: Configured): { path: string[]; message: string }[] {
  function problem(own: string, other: string): string | null {
    if (other === own) return `${own} is the project itself. List only others`;
    if (!Object.hasOwn(projects, other)) return `there is no project ${other}`;
    const access = (name: string): Access | undefined => projects[name] && accessOf(projects[name].access, people);
    for (const [reads, hidden] of [
      [own, other],
      [other, own],
    ] as const) {
      const reader = readerOnlyOf(access(reads), access(hidden));
      if (reader)
        return `${reader} may read ${reads} and not ${hidden}, which a plan across both would show. Give the two the same readers in \`access\``;
    }
    return null;
  }
  return Object.entries(projects).flatMap(([name, { planIn }]) =>
    planIn
      .flatMap((other) => problem(name, other) ?? [])
      .map((message) => ({ path: ['projects', name, 'planIn'], message })),
  );
}
