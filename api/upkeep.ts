import { firstPassByWeek } from '../domain/reports/flow.ts';
import type { UpkeepView } from '../domain/schemas/upkeep-view.ts';
import { calibrate } from '../domain/upkeep/calibration.ts';
import { upkeepStateOf } from '../domain/upkeep/state.ts';
import { standingOf } from '../domain/upkeep/studies.ts';
import { comparisonText } from '../domain/upkeep/trials.ts';
import type { JidokaClient } from './client.ts';
import { listFindings } from './findings.ts';
import { allRecords } from './records.ts';
import { listRoutines } from './routines.ts';

/** Routines, rules with their evidence, the first-pass rate over time, and how far reviewers agree with people. */
export async function upkeepOf(client: JidokaClient, only?: string): Promise<UpkeepView> {
  const [routines, records, findings] = await Promise.all([
    listRoutines(client, only),
    allRecords(client, only),
    listFindings(client, { project: only, all: true }),
  ]);
  const lessons = client.chosen(only).map(async ({ name: project }) => {
    const own = records.filter((card) => card.project === project);
    return standingOf(await upkeepStateOf(client.artifacts, project).lessons.read(), own).map(
      ({ comparison, at: _, ...lesson }) => ({
        ...lesson,
        project,
        evidence: comparison && comparisonText(comparison),
      }),
    );
  });
  return {
    routines,
    lessons: (await Promise.all(lessons)).flat(),
    weeks: firstPassByWeek(records),
    ...calibrate(records, findings),
  };
}
