import { short } from '../card/work.ts';
import type { RedBase } from '../policy.ts';
import { firstLine } from './status.ts';

/** What stands in the way of more than one step, though no card asks about it. */
export const warn = {
  noHost: 'No host is up. Start one with `jidoka up` or `jidoka worker --role host`.',
  paused: (project: string): string => `${project} is paused. To go on, run \`jidoka resume --project ${project}\`.`,
  redBase: (project: string, { commit }: RedBase): string => `The base of ${project} is red at ${short(commit)}.`,
  stopped: (project: string, why: string): string => `A model account of ${project} is stopped: ${firstLine(why)}`,
  flaky: (key: string): string => `The gate of ${key} is flaky: one tree was both red and green.`,
};
