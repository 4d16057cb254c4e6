import { readRecord, readRecords, trialRef } from '../../domain/reports/records.ts';
import { caseOf } from '../../domain/upkeep/cases.ts';
import { cardFor, type Lesson, type Study } from '../../domain/upkeep/lessons.ts';
import { upkeepStateOf } from '../../domain/upkeep/state.ts';
import { standingOf, studiesFor } from '../../domain/upkeep/studies.ts';
import { withHeartbeat } from '../heartbeat.ts';
import type { UpkeepActivities } from '../types.ts';
import { fileFor, noteFire, reasonToSkip } from './routines.ts';
import type { Upkeep } from './upkeep.ts';
import { finishRound } from './watchdog.ts';

export function createUpkeepActivities(upkeep: Upkeep): UpkeepActivities {
  const { artifacts, mask } = upkeep;
  const beating =
    <Given extends unknown[], T>(job: (upkeep: Upkeep, ...given: Given) => Promise<T>) =>
    (...given: Given): Promise<T> =>
      withHeartbeat(mask, () => job(upkeep, ...given));

  return {
    reasonToSkip: beating(reasonToSkip),
    fileFor: beating(fileFor),
    noteFire: beating(noteFire),
    finishRound: beating(finishRound),
    studies: beating(studies),
    noteLesson: beating(noteLesson),
    noteTrial: beating((_, record) => artifacts.put(trialRef(record), JSON.stringify(record))),
    lastRound: beating(async (_, project) => {
      const { lastGreen, red } = await upkeepStateOf(artifacts, project).watchdog.read();
      return { lastGreen, red, suspect: (await upkeep.standing(project)).baseRed };
    }),
    caseFor: beating(async (_, ref) => {
      const record = await readRecord(artifacts, ref);
      return record && caseOf(record);
    }),
  };
}

async function studies({ artifacts, project }: Upkeep, name: string): Promise<Study[]> {
  const [records, lessons] = await Promise.all([
    readRecords(artifacts, name),
    upkeepStateOf(artifacts, name).lessons.read(),
  ]);
  return studiesFor(records, standingOf(lessons, records), project(name).learning, Date.now());
}

async function noteLesson({ artifacts, project }: Upkeep, name: string, given: Lesson): Promise<Lesson> {
  const card = cardFor(given);
  const lesson = card ? { ...given, filedAs: (await (await project(name).tracker()).ensureCard(card)).key } : given;
  const book = upkeepStateOf(artifacts, name).lessons;
  await book.write([...(await book.read()).filter(({ id }) => id !== lesson.id), lesson]);
  return lesson;
}
