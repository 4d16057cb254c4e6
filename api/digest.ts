import { type Digest, digestFrom, type Recap, recapFrom } from '../domain/reports/digest.ts';
import type { JidokaClient } from './client.ts';
import { type RecordOptions, recordsAndTrials } from './current-records.ts';

/** What needs a person, and what is going on. It reads only memos, so it needs no worker. */
export async function digestOf(client: JidokaClient, { project, cards }: RecordOptions = {}): Promise<Digest> {
  const [all, projects, hosts] = await Promise.all([cards ?? client.cards(), client.projects(project), client.hosts()]);
  return digestFrom({ cards: all, projects, hosts }, Date.now());
}

/** What has happened since a moment, from the cards' records. */
export async function recapOf(client: JidokaClient, options: RecordOptions & { since: number }): Promise<Recap> {
  const [records, trials] = await recordsAndTrials(client, options);
  return recapFrom(records, options.since, Date.now(), trials);
}
