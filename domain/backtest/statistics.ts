// Intervals and tests that hold for the few cards that a backtest can afford. All are at 95%.
import type { Estimate } from '../schemas/backtest.ts';

const Z = 1.96;
/** Student's t for 1 to 9 degrees of freedom. */
const T = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** Wilson's interval, which stays honest at none and at all. */
export function shareOf(count: number, of: number): Estimate & { count: number } {
  const value = count / of;
  const middle = (count + Z ** 2 / 2) / (of + Z ** 2);
  const half = (Z * Math.sqrt(of * value * (1 - value) + Z ** 2 / 4)) / (of + Z ** 2);
  return { count, value, low: count === 0 ? 0 : middle - half, high: count === of ? 1 : middle + half };
}

/** Of amounts that cannot be negative. */
export function meanOf(values: number[]): Estimate {
  const value = sum(values) / values.length;
  const freedom = values.length - 1;
  if (freedom < 1) return { value, low: 0, high: null };
  const t = T[freedom - 1] ?? Z + 2.372 / freedom + 3.1 / freedom ** 2;
  const half = t * Math.sqrt(sum(values.map((each) => (each - value) ** 2)) / freedom / values.length);
  return { value, low: Math.max(0, value - half), high: value + half };
}

/** The exact sign test: how often two equals would differ by this much or more. */
export function chanceOf(wins: number, losses: number): number {
  const pairs = wins + losses;
  let [term, tail] = [0.5 ** pairs, 0];
  for (let k = 0; k <= Math.min(wins, losses); k++) {
    tail += term;
    term *= (pairs - k) / (k + 1);
  }
  return Math.min(1, 2 * tail);
}
