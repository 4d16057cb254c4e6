import { randomUUID } from 'node:crypto';
import { NotFoundError, PermanentError, UsageError } from '../domain/faults.ts';
import { LIMITS, overLimit } from '../domain/limits.ts';
import {
  cardFor,
  findingsIn,
  type MergedFinding,
  RULINGS,
  type Ruling,
  rulingText,
} from '../domain/overview/findings.ts';
import { readFindings, rulingAt, rulingRefs } from '../domain/overview/rulings.ts';
import type { JidokaClient } from './client.ts';
import { allRecords } from './records.ts';

export interface FindingsQuery {
  project?: string;
  /** Only this card's. */
  key?: string;
  /** Those with a ruling too. */
  all?: boolean;
}

/** The open findings of merged cards, the oldest first. They are read from records, which outlive workflows. */
export async function listFindings(
  client: JidokaClient,
  { project, key, all = false }: FindingsQuery = {},
): Promise<MergedFinding[]> {
  const records = (await allRecords(client, project)).filter((card) => key === undefined || card.key === key);
  return readFindings(client.artifacts, records, all);
}

/** Closes a finding. `filed` makes a card of it. Saying the same again has no further effect. */
export async function ruleOnFinding(
  client: JidokaClient,
  id: string,
  { kind, reason: given }: Pick<Ruling, 'kind' | 'reason'>,
): Promise<MergedFinding & { ruling: Ruling }> {
  const { artifacts, sender: by } = client;
  const reason = given.trim();
  if (by.via === 'mcp') throw new PermanentError('Only a person can close a finding. See `jidoka findings`.');
  if (!RULINGS.includes(kind)) throw new UsageError(`To close a finding, use one of ${RULINGS.join(', ')}.`);
  if (!reason) throw new UsageError('Give a reason for closing the finding.');
  const tooLong = overLimit('The reason', reason, LIMITS.reply);
  if (tooLong) throw new PermanentError(tooLong);
  const finding = (await allRecords(client)).flatMap(findingsIn).find((found) => found.id === id);
  if (!finding) throw new NotFoundError(`There is no finding ${id}. \`jidoka findings\` lists them.`);
  // Only operators see the findings of a project that has left the configuration.
  if (client.configured.some(({ name }) => name === finding.project)) client.require('approve', finding.project);

  const prefix = rulingRefs(id);
  const standing = async (): Promise<Ruling | null> => rulingAt(artifacts, (await artifacts.list(prefix))[0]);
  let ruling = await standing();
  if (!ruling) {
    const filed =
      kind === 'filed' ? await client.add({ ...cardFor(finding, reason, by), project: finding.project }) : null;
    const { groups: _, ...ruler } = by;
    const own: Ruling = { version: 1, kind, reason, by: ruler, at: Date.now(), filedAs: filed?.key ?? null };
    // Stores have no lock in common, so each ruling is an artifact of its own, and the earliest stands.
    await artifacts.put(`${prefix}${own.at}-${randomUUID()}.json`, JSON.stringify(own));
    ruling = (await standing()) ?? own;
  }
  if (ruling.kind !== kind || ruling.reason !== reason) {
    throw new PermanentError(`The finding ${id} is closed already: ${rulingText(ruling)}`);
  }
  return { ...finding, ruling };
}
