import { stringify } from 'csv-stringify/sync';
import type { Costs, Grouping } from '../domain/reports/costs.ts';
import { printable } from '../domain/text/inert.ts';
import { oneLine } from '../domain/text/markdown.ts';

const FIGURES = ['turns', 'reportedUsd', 'estimatedUsd', 'totalUsd', 'failedUsd'];

/** One grouping for a spreadsheet. No cell becomes a formula. */
export function costsCsv({ groups }: Costs, by: Grouping): string {
  return stringify(groups[by], {
    header: true,
    columns: [{ key: 'name', header: by }, ...(by === 'card' ? ['project', 'title'] : []), ...FIGURES],
    // A spreadsheet skips leading space before it looks for a formula, and some split cells at a semicolon.
    cast: { string: (text) => oneLine(printable(text)) },
    quoted_match: /;/,
    escape_formulas: true,
  });
}
