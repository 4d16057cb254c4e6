import { PermanentError } from '../../domain/faults.ts';
import { hashOf } from '../../domain/hash.ts';
import { clip } from '../../domain/limits.ts';
import { oneLine } from '../../domain/text/markdown.ts';
import type { FireResult } from '../../domain/upkeep/inputs.ts';
import { upkeepStateOf } from '../../domain/upkeep/state.ts';
import { fill } from '../../domain/upkeep/template.ts';
import { LABELS } from '../../domain/work-item/labels.ts';
import type { KeptProject, Upkeep } from './upkeep.ts';

/** In a row, before a routine pauses itself. */
const FAILURES = 3;

function routineOf({ project }: Upkeep, name: string, routine: string): KeptProject['routines'][string] {
  const found = project(name).routines[routine];
  if (!found) throw new PermanentError(`This worker's configuration has no routine ${routine}.`);
  return found;
}

export async function reasonToSkip(upkeep: Upkeep, project: string, routine: string): Promise<string | null> {
  if ((await upkeep.standing(project)).paused) return 'The project is paused.';
  const { card } = await upkeepStateOf(upkeep.artifacts, project).routine(routine).read();
  if (!card || routineOf(upkeep, project, routine).overlap === 'allow') return null;
  const last = await (await upkeep.project(project).tracker()).read(card);
  return last?.state === 'open' ? `${card} is still open.` : null;
}

export async function fileFor(
  upkeep: Upkeep,
  project: string,
  routine: string,
  fire: { id: string; at: number; output: string },
): Promise<string> {
  const template = routineOf(upkeep, project, routine);
  const labels = [LABELS.upkeep, ...(template.plan ? [LABELS.plan] : [])];
  const card = { ...fill(template, fire.at, fire.output), id: `routine-${hashOf(fire.id, 24)}`, labels };
  return (await (await upkeep.project(project).tracker()).ensureCard(card)).key;
}

export async function noteFire(
  upkeep: Upkeep,
  project: string,
  routine: string,
  result: FireResult,
): Promise<string[]> {
  const book = upkeepStateOf(upkeep.artifacts, project).routine(routine);
  const before = await book.read();
  const text = clip(oneLine(result.text), 500);
  const failures = result.failed ? before.failures + 1 : 0;
  await book.write({ last: { at: Date.now(), text }, card: result.card ?? before.card, failures });
  if (failures < FAILURES) return [];
  const alarm = `The routine ${routine} has paused itself after ${failures} failures. Fix it, then run \`jidoka routines resume ${routine}\`. ${text}`;
  await upkeep.pauseRoutine(project, routine, alarm);
  return [alarm];
}
