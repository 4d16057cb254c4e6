import * as z from 'zod';
import { normalAccount } from '../../../domain/access/identity.ts';
import type { Hint } from '../../../domain/hints.ts';
import type { Diagnosis, Surroundings, Webhook } from '../../../domain/ports/adapter.ts';
import { parsed } from '../../http/answer.ts';
import type { Http } from '../../http/client.ts';
import { isSigned, optionalSecret } from '../../http/credential.ts';
import type { AccessOptions } from '../options.ts';
import { type RepositoryName, sameName } from '../repository-name.ts';

export type Role = 'tracker' | 'code host';

/**
 * One repository on a forge: a server such as GitHub or Gitea, which has issues and pull requests. This folder holds
 * what their APIs share, and each vendor's folder what is its own.
 */
export interface Forge {
  vendor: string;
  repo: RepositoryName;
  rest: Rest;
  /** The API's path of the repository. */
  path: string;
  /** The longest description or comment. */
  textLimit: number;
  /** The name of the factory's own account. */
  me(): Promise<string>;
  isBot(account: Account): boolean;
  hasWriteAccess(login: string, id?: number): Promise<boolean>;
  /** The `Authorization` header that git sends. */
  gitAuthorization(): Promise<string>;
  diagnoseScopes(role: Role): Promise<Diagnosis[]>;
}

export const TITLE_LIMIT = 255;

export const Text = z
  .string()
  .nullish()
  .transform((text) => (text ?? '').replace(/\r\n?/g, '\n'));

/** A deleted account comes as null. It gets a name that no account can have. */
export const Account = z
  .object({ login: z.string(), id: z.number().optional(), type: z.string().optional() })
  .nullish()
  .transform((account) => account ?? { login: '(deleted)', id: -1, type: 'Bot' });
export type Account = z.infer<typeof Account>;

export const Time = z.iso.datetime({ offset: true }).transform(Date.parse);

/** Gitea writes some empty lists as null. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(item)
    .nullable()
    .transform((items) => items ?? []);
}

export function timestamp(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

const Repository = z.looseObject({
  full_name: z.string(),
  archived: z.boolean().default(false),
  has_issues: z.boolean().default(true),
  permissions: z.object({ admin: z.boolean(), push: z.boolean() }).nullish(),
});
export type Repository = z.infer<typeof Repository>;

export function readRepository({ rest, path }: Forge): Promise<Repository> {
  return rest.get(path, Repository);
}

export function webhookReceiver({ webhookSecretEnv }: AccessOptions, surroundings: Surroundings) {
  return async ({ headers, body }: Webhook): Promise<'genuine' | 'forged'> => {
    const secret = optionalSecret(surroundings, webhookSecretEnv);
    return (await isSigned(body, secret, headers['x-hub-signature-256'])) ? 'genuine' : 'forged';
  };
}

const Delivery = z.object({
  issue: z.object({ number: z.number(), pull_request: z.unknown().optional() }).optional(),
  comment: z.unknown().optional(),
});

/** One webhook may carry the events of both issues and pull requests, to either address. */
export function hintIn({ headers, body }: Webhook): Hint | null {
  const { issue, comment } = Delivery.parse(JSON.parse(Buffer.from(body).toString()));
  // These name two issues, or none.
  if (/^(issue_dependencies|sub_issues|label)$/.test(headers['x-github-event'] ?? '')) return null;
  if (!issue) return { pulls: true };
  // A closed pull request is no longer read, so its comments are found among the issues'.
  if (issue.pull_request) return { pulls: true, ...(Boolean(comment) && { comments: true }) };
  return comment ? { comments: true } : { keys: [String(issue.number)] };
}

export type MayApprove = (account: Account) => Promise<boolean>;

/** Whether a list from the configuration has this account. */
export function names(logins: string[], login: string): boolean {
  return logins.some((named) => sameName(named.replace(/^@/, ''), login));
}

/** Who may do what in one repository. */
export class People {
  constructor(
    private readonly forge: Pick<Forge, 'vendor' | 'me' | 'isBot' | 'hasWriteAccess'>,
    private readonly options: AccessOptions,
  ) {}

  isBot(account: Account): boolean {
    return this.forge.isBot(account) || names(this.options.bots, account.login);
  }

  async isFactory({ login }: Account): Promise<boolean> {
    return sameName(login, await this.forge.me());
  }

  /** As access rules name them, such as `github:ana`. */
  accountOf({ login }: Account): string {
    return normalAccount(`${this.forge.vendor.toLowerCase()}:${login}`);
  }

  /** Whether everyone with write access is an approver. */
  get allWritersApprove(): boolean {
    return !this.options.approvers && this.options.bots.length === 0;
  }

  /** A judge for one operation. It asks about each person once, and the next operation asks afresh. */
  judge(): MayApprove {
    const verdicts = new Map<string, boolean>();
    return async (account) => {
      const { approvers } = this.options;
      if (approvers) return names(approvers, account.login);
      if (this.isBot(account)) return false;
      const verdict = verdicts.get(account.login) ?? (await this.forge.hasWriteAccess(account.login, account.id));
      verdicts.set(account.login, verdict);
      return verdict;
    };
  }
}

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
export type Query = Record<string, string>;

/** A branch's name as a part of a path. */
export const encodePath = (name: string): string => name.split('/').map(encodeURIComponent).join('/');

/** The REST calls that forges share. Each vendor brings its way to send one, and to page through a list. */
export class Rest {
  constructor(
    readonly http: Http,
    private readonly send: (method: Method, path: string, body?: object) => Promise<unknown>,
    private readonly list: (path: string, filter: Query) => Promise<unknown[]>,
  ) {}

  get<T>(path: string, shape: z.ZodType<T>): Promise<T> {
    return parsed(shape, this.send('GET', path), this.http.service);
  }

  all<T>(path: string, item: z.ZodType<T>, filter: Query = {}): Promise<T[]> {
    return parsed(item.array(), this.list(path, filter), this.http.service);
  }

  create<T>(path: string, body: object, shape: z.ZodType<T>): Promise<T> {
    return parsed(shape, this.send('POST', path, body), this.http.service);
  }

  async write(method: Exclude<Method, 'GET'>, path: string, body?: object): Promise<void> {
    await this.send(method, path, body);
  }
}
