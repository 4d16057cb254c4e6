import type { Policy } from '../policy.ts';

/** A budget that many cards share: a plan's, or the day's for upkeep. */
export interface Fund {
  name: string;
  capUsd: number;
  daily: boolean;
  /** The project whose ledger keeps it, where that is not the turn's own. */
  project?: string;
}

export const upkeepFund = ({ budget }: Policy): Fund => ({ name: 'upkeep', capUsd: budget.upkeepUsd, daily: true });
