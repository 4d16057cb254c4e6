import { type Costs, costsOf } from '../domain/reports/costs.ts';
import type { JidokaClient } from './client.ts';
import { type RecordOptions, recordsAndTrials } from './current-records.ts';

export interface CostsOptions extends RecordOptions {
  /** Milliseconds since the epoch. By default, every record counts. */
  since?: number;
}

/** What the turns cost, in every grouping, and how smoothly the cards went through. */
export async function costsReport(client: JidokaClient, options: CostsOptions = {}): Promise<Costs> {
  const [records, trials] = await recordsAndTrials(client, options);
  return costsOf(records, { since: options.since, now: Date.now() }, trials);
}
