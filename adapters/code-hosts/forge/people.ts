import type { AccessOptions } from '../options.ts';
import { sameName } from '../repository-name.ts';
import type { Account, Forge } from './forge.ts';

export type MayApprove = (account: Account) => Promise<boolean>;

/** Whether a list from the configuration has this account. */
export function names(logins: string[], login: string): boolean {
  return logins.some((named) => sameName(named.replace(/^@/, ''), login));
}

/** Who may do what in one repository. */
export class People {
  constructor(
    private readonly forge: Forge,
    private readonly options: AccessOptions,
  ) {}

  isBot(account: Account): boolean {
    return this.forge.isBot(account) || names(this.options.bots, account.login);
  }

  async isFactory({ login }: Account): Promise<boolean> {
    return sameName(login, await this.forge.me());
  }

  /** A judge for one operation. It asks about each person once, and the next operation asks afresh. */
  judge(): MayApprove {
    const verdicts = new Map<string, boolean>();
    return async (account) => {
      const { approvers } = this.options;
      if (approvers) return names(approvers, account.login);
      if (this.isBot(account)) return false;
      const verdict = verdicts.get(account.login) ?? (await this.forge.hasWriteAccess(account.login));
      verdicts.set(account.login, verdict);
      return verdict;
    };
  }
}
