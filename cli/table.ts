import stringWidth from 'string-width';
import { printable } from '../domain/text/inert.ts';
import { oneLine } from '../domain/text/markdown.ts';

/** Rows in aligned columns. The first row is the heading. */
export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map((cell) => oneLine(printable(cell))));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => stringWidth(row[column] ?? ''))));
  const padded = (cell: string, column: number): string => cell + ' '.repeat((widths[column] ?? 0) - stringWidth(cell));
  return cells.map((row) => row.map(padded).join('  ').trimEnd()).join('\n');
}
