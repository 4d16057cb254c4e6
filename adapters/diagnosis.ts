// The lines that adapters give `jidoka doctor`.
import { messageOf } from '../domain/faults.ts';
import type { Diagnosis } from '../domain/ports/adapter.ts';

type Problem = (subject: string, text: string, fix?: string) => Diagnosis;

export const ok = (subject: string, text: string): Diagnosis => ({ level: 'ok', subject, text });
export const warning: Problem = (subject, text, fix) => ({ level: 'warning', subject, text, fix });
export const failure: Problem = (subject, text, fix) => ({ level: 'error', subject, text, fix });

/** Turns a fault into a line. Our faults end in their fix, so what follows the first sentence is shown as that. */
export async function examine(
  subject: string,
  check: (subject: string) => Promise<Diagnosis | Diagnosis[]>,
): Promise<Diagnosis[]> {
  try {
    return [await check(subject)].flat();
  } catch (error) {
    const [, text = messageOf(error), fix = 'Fix that, then run `jidoka doctor` again.'] =
      /^((?:[^(]|\(.*\))*?\.) ([A-Z].*)$/s.exec(messageOf(error)) ?? [];
    return [failure(subject, text, fix)];
  }
}
