/** A figure beside the one that it is judged by. */
export interface Row {
  measure: string;
  value: number;
  beside: string;
  base: number;
  unit: 'ms' | 's' | 'MB' | '% of a core' | 'requests' | 'Actions' | 'Actions an hour';
  /** The most that the value may be, as a multiple of the base. */
  atMost?: number;
  /** The least that the base has to be, as a multiple of the value. */
  fasterBy?: number;
}

export interface Findings {
  rows: Row[];
  notes: string[];
}

/** `quick` shrinks every size, to try the benchmark itself. Its ratios mean little. */
export type Measure = (quick: boolean) => Promise<Findings>;

export const figure = (value: number) => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
export const byPart = (parts: Record<string, number>, scale = 1) =>
  Object.entries(parts)
    .map(([part, value]) => `${part} ${figure(value * scale)}`)
    .join(', ');

export function misses({ value, base, atMost, fasterBy }: Row): boolean {
  return (atMost !== undefined && value > base * atMost) || (fasterBy !== undefined && base < value * fasterBy);
}

export function tableOf(rows: Row[]): string {
  const line = (row: Row) => {
    const { measure, value, beside, base, unit, atMost, fasterBy } = row;
    const ratio = fasterBy ? `${figure(base / value)}x faster` : `${figure(value / base)}x`;
    const target = (atMost && `at most ${atMost}x`) || (fasterBy && `at least ${fasterBy}x`);
    const verdict = target ? `${target}: ${misses(row) ? 'missed' : 'met'}` : 'none';
    return [measure, `${figure(value)} ${unit}`, `${beside}: ${figure(base)} ${unit}`, ratio, verdict];
  };
  const head = ['Measure', 'Result', 'Beside', 'Ratio', 'Target'];
  return [head, head.map(() => '---'), ...rows.map(line)].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
