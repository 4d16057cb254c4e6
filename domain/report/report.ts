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

/** A report that Jidoka writes itself, so that it has no citations to check. `last` is the one that it revises. */
export function ownReport(text: Pick<Written, 'title' | 'question' | 'report' | 'commit'>, last?: Report): Written {
  return {
    ...text,
    revision: (last?.revision ?? 0) + 1,
    revises: last?.id ?? null,
    cited: 0,
    confirmed: 0,
    citations: [],
  };
}
