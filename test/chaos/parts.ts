// What each of the factory's programs does, in its two halves.
import { blueprint, planned, requirement } from '../support/plans.ts';
import type { Kind } from './scenes.ts';
import { partOf } from './subjects.ts';

/** What an actor says as it starts. */
export interface Hello {
  role: string;
  /** Only an agent is told its card. */
  key?: string;
  prompt: string;
  cwd: string;
  files: Record<string, string>;
  /** How many set-ups its Redis has seen. */
  setUps?: number;
  commit?: string;
  input?: string;
}

export interface Half {
  write?: Record<string, string>;
  count?: boolean;
  print?: string;
  listen?: boolean;
  exit?: number;
}

export interface Cue {
  key: string;
  title: string;
  kind?: Kind;
  host: string;
  /** The commit that is live. */
  live: string;
  /** The command of a plan's check. */
  proof: string;
}

export const BRIEF = 'Sell tea.';
export const ANSWER = 'ANSWER';
export const [FEEDBACK, LATE_FEEDBACK] = ['FIRST-THOUGHT', 'SECOND-THOUGHT'];
export const fileOf = (key: string) => `src/card-${key}.txt`;

export const isGreen = ({ files }: Hello) =>
  Object.entries(files).every(([path, text]) => !path.startsWith('src/card-') || text.startsWith('mended'));

export function halvesOf(hello: Hello, { key, title, kind, host, live, proof }: Cue): [Half, Half] {
  const { role, prompt } = hello;
  const file = fileOf(key);
  const answer = (output: object): Half => ({ print: JSON.stringify({ output, costUsd: 0.25 }), exit: 0 });
  switch (role) {
    case 'draft': {
      const questions = kind === 'card' && !prompt.includes(ANSWER) ? ['Which way?'] : [];
      return [
        {},
        answer({ outcome: title, acceptance: [{ text: 'It is there.' }], scope: { in: [file], out: [] }, questions }),
      ];
    }
    case 'readiness':
      return [{}, answer({ ready: true })];
    case 'review':
      return [{}, answer({ findings: [] })];
    case 'implement':
    case 'repair':
    case 'fix': {
      const heard = [FEEDBACK, LATE_FEEDBACK].filter((word) => prompt.includes(word));
      // A card's first gate is red, so that it has a repair.
      const text = kind === 'card' && role === 'implement' ? 'broken' : ['mended on', host, ...heard].join(' ');
      const done = answer({ status: 'done', summary: 'Wrote it.', files: [file] });
      return [{ write: { [file]: 'half written' } }, { write: { [file]: text }, ...done }];
    }
    case 'plan': {
      const card = planned('A', [], { title: partOf(title), scope: ['src/**'], requirements: ['R1', 'R2'] });
      return [{}, answer(blueprint([card], [requirement(proof), requirement(null, { id: 'R2' })]))];
    }
    case 'judge':
      return [{}, answer({ grades: [{ requirement: 'R2', verdict: 'met', evidence: 'It is there.' }] })];
    case 'gate':
      return [{}, { exit: isGreen(hello) ? 0 : 1 }];
    case 'service':
      return [{}, { listen: true }];
    case 'set-up':
      return [{ count: true }, { exit: 0 }];
    case 'look':
      return [{}, { print: 'There is work.', exit: 0 }];
    case 'health check':
      return [{}, { print: live, exit: 0 }];
    default:
      return [{}, { exit: 0 }];
  }
}
