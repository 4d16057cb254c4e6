import type { Diagnosis } from '../../domain/ports/diagnosis.ts';
import { plural } from '../../domain/text/markdown.ts';
import { diagnose } from '../doctor/diagnosis.ts';
import { complain, type GlobalOptions, show } from '../output.ts';
import { wiringFor } from '../session.ts';

function line({ level, subject, text, fix }: Diagnosis): string {
  const lines = [`${level.padEnd(8)}${subject}: ${text}`, ...(fix ? [`Fix: ${fix}`] : [])];
  return lines.join('\n').replaceAll('\n', '\n        ');
}

export async function doctor(options: GlobalOptions & { probe?: boolean; quick?: boolean }): Promise<void> {
  const found = await diagnose(await wiringFor(options), { ...options, progress: complain });
  const errors = found.filter(({ level }) => level === 'error').length;
  if (errors > 0) process.exitCode = 1;
  const verdict = errors > 0 ? `${plural(errors, 'error')} to mend.` : 'Ready. Start it with `jidoka up`.';
  show(options, found, () => [...found.map(line), '', verdict].join('\n'));
}
