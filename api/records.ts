import { UsageError } from '../domain/faults.ts';
import type { CardRecord } from '../domain/reports/record.ts';
import { readRecords } from '../domain/reports/records.ts';
import type { JidokaClient } from './client.ts';

/** A project that has left the configuration still has its records. */
export async function allRecords({ artifacts, configured }: JidokaClient, project?: string): Promise<CardRecord[]> {
  const cards = await readRecords(artifacts, project);
  if (project && cards.length === 0 && !configured.some(({ name }) => name === project)) {
    const names = configured.map(({ name }) => name).join(', ');
    throw new UsageError(`There is no project ${project}. Name one of ${names} with --project.`);
  }
  return cards;
}
