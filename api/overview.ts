import { stringify } from 'csv-stringify/sync';
import { type Costs, costsOf, type Grouping } from '../domain/overview/costs.ts';
import { type Digest, digestFrom, type Recap, recapFrom } from '../domain/overview/digest.ts';
import { firstPassByWeek } from '../domain/overview/flow.ts';
import type { UpkeepView } from '../domain/schemas/upkeep-view.ts';
import { oneLine, printable } from '../domain/text/markdown.ts';
import { calibrate } from '../domain/upkeep/calibration.ts';
import { upkeepStateOf } from '../domain/upkeep/state.ts';
import { standingOf } from '../domain/upkeep/studies.ts';
import { panelOf } from '../domain/upkeep/swaps.ts';
import { comparisonText } from '../domain/upkeep/trials.ts';
import type { CardClient } from './api-client.ts';
import type { JidokaClient } from './client.ts';
import { listFindings } from './findings.ts';
import { allRecords, type RecordOptions, recordsAndTrials } from './records.ts';
import { listRoutines } from './routines.ts';
import { settingsByProject } from './swaps.ts';

/** What the turns cost, in every grouping, and how smoothly the cards went through. */
export async function readCosts(
  client: JidokaClient,
  options: RecordOptions & { since?: number; until?: number } = {},
): Promise<Costs> {
  const [records, trials] = await recordsAndTrials(client, options);
  return costsOf(records, { since: options.since, until: options.until, now: Date.now() }, trials);
}

/** What needs a person, and what is going on. It reads only memos, so it needs no worker. */
export async function digestOf(client: CardClient, { project }: { project?: string } = {}): Promise<Digest> {
  const [cards, projects, hosts] = await Promise.all([client.cards(), client.projects(project), client.hosts()]);
  return digestFrom({ cards, projects, hosts }, Date.now());
}

/** What has happened since a moment, from the cards' records. */
export async function recapOf(client: JidokaClient, options: RecordOptions & { since: number }): Promise<Recap> {
  const [records, trials] = await recordsAndTrials(client, options);
  return recapFrom(records, options.since, Date.now(), trials);
}

const FIGURES = ['turns', 'reportedUsd', 'estimatedUsd', 'totalUsd', 'failedUsd'];

/** One grouping for a spreadsheet. No cell becomes a formula. */
export function costsCsv({ groups }: Costs, by: Grouping): string {
  return stringify(groups[by], {
    header: true,
    columns: [{ key: 'name', header: by }, ...(by === 'card' ? ['project', 'title'] : []), ...FIGURES],
    // A spreadsheet skips leading space before it looks for a formula, and some split cells at a semicolon.
    cast: { string: (text) => oneLine(printable(text)) },
    quoted_match: /;/,
    escape_formulas: true,
  });
}

/** Routines, rules with their evidence, the first-pass rate over time, and how far reviewers agree with people. */
export async function upkeepOf(client: JidokaClient, only?: string): Promise<UpkeepView> {
  const [settings, routines, records, findings] = await Promise.all([
    settingsByProject(client, only),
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
    ...calibrate(records, findings, new Map(settings.map(([project, own]) => [project, panelOf(own)]))),
    swaps: settings.flatMap(([project, { swaps = [] }]) => swaps.map((swap) => ({ project, ...swap }))),
  };
}
