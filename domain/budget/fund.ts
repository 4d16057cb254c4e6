import type { Policy } from '../policy.ts';

/** A budget that many cards share: a plan's, or the day's for upkeep. */
export interface Fund {
  name: string;
  capUsd: number;
  daily: boolean;
}

export const upkeepFund = ({ budget }: Policy): Fund => ({ name: 'upkeep', capUsd: budget.upkeepUsd, daily: true });
