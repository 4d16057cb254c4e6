import { stripVTControlCharacters } from 'node:util';
import { unless } from '../../http/answer.ts';
import type { Forge } from './forge.ts';

/** Enough to reach back past the clean-up steps that follow a failure. */
const KEPT = 1024 * 1024;

/** The log of an Actions job, up to its last error. Null when it has expired or may not be read. */
export async function jobLog({ rest, path }: Forge, job: number): Promise<string | null> {
  const log = await unless([403, 404, 410], rest.http.tail(`${path}/actions/jobs/${job}/logs`, KEPT));
  if (!log) return null;
  const lines = stripVTControlCharacters(log)
    .split(/\r?\n/)
    .map((line) => line.replace(/^\uFEFF?\d{4}-\d\d-\d\dT\S+Z ?/, ''));
  const lastError = lines.findLastIndex((line) => line.startsWith('##[error]'));
  return lines.slice(0, lastError + 1 || undefined).join('\n');
}
