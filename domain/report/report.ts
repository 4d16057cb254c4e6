// A report: the answer that a card ends in when it asks a question and changes no code.
import { hashOf } from '../hash.ts';
import type { Citation, Report } from '../schemas/report.ts';

export type { Citation, Report };

/** A report as its turn leaves it, before its card has ended. */
export type Written = Omit<Report, 'id' | 'project' | 'key' | 'at' | 'costUsd'>;

/** A run of a card ends in at most one report. */
export const reportId = (runId: string): string => hashOf(['report', runId], 16);

export const refutedIn = ({ citations }: Written): Citation[] =>
  citations.filter(({ verdict }) => verdict === 'refuted');

type Verb = 'Revises' | 'Follows' | 'Dossier';

const LAST_LINE = /(?:^|\n)Jidoka-(Revises|Follows|Dossier): +([\da-f]{16})\s*$/;

/** The last line of a card's text can name a report that the card revises or acts on, or the dossier for a steward. */
export const reportLine = (verb: Verb, id: string): string => `Jidoka-${verb}: ${id}`;

export function reportNamed({ body }: { body: string }, verb: Verb): string | null {
  const [, written, id = null] = LAST_LINE.exec(body) ?? [];
  return written === verb ? id : null;
}
