import { hashOf } from '../../domain/hash.ts';
import type { Tracker } from '../../domain/ports/tracker.ts';
import type { CardRecord } from '../../domain/reports/record.ts';
import { readRecords } from '../../domain/reports/records.ts';
import { firstLine } from '../../domain/text/status.ts';
import { alarmsIn, type BaseHealth, repairSignal, signalsIn } from '../../domain/upkeep/signals.ts';
import { upkeepStateOf, type WatchdogBook } from '../../domain/upkeep/state.ts';
import { mergeOf } from '../../domain/work-item/state.ts';
import type { Upkeep } from './upkeep.ts';

export async function finishRound(upkeep: Upkeep, project: string, base: BaseHealth | null): Promise<string[]> {
  const { artifacts, gateway } = upkeep;
  const { watchdog, tracker: openTracker } = upkeep.project(project);
  if (!watchdog) return [];
  const now = Date.now();
  const book = upkeepStateOf(artifacts, project).watchdog;
  const [tracker, records, running, before] = await Promise.all([
    openTracker(),
    readRecords(artifacts, project),
    gateway.running(project),
    book.read(),
  ]);
  const filed = await withEndings(before.filed, tracker, records);
  const { lastGreen, red } = baseSeen(before, base, now);

  const fixedAt = (key: string): number => (filed[key] ? (filed[key].endedAt ?? Number.POSITIVE_INFINITY) : 0);
  const signals = [
    ...(red && red.since > fixedAt('base') ? [repairSignal(red)] : []),
    ...signalsIn(records, base?.kind === 'green' && base.flaky ? base.commit : null, fixedAt, now),
  ].filter(({ key }) => fixedAt(key) <= now);
  const { paused } = await upkeep.standing(project);
  for (const { key, card } of paused ? [] : signals.slice(0, watchdog.maxCards)) {
    const count = (filed[key]?.count ?? 0) + 1;
    const made = await tracker.ensureCard({ ...card, id: `watchdog-${hashOf([project, key, count], 24)}` });
    filed[key] = { card: made.key, count, endedAt: null };
  }
  if (base?.kind === 'green' && filed.base?.endedAt === null) {
    await gateway.inform({ project, key: filed.base.card }, [{ kind: 'withdrawn', why: 'The base is green again.' }]);
  }
  await book.write({ lastGreen, red, filed });

  const views = paused ? [] : running.map(({ view }) => view);
  const alarms = alarmsIn(records, views, watchdog.stuckAfter, now);
  if (base?.kind !== 'environment') return alarms;
  return [
    `The gate fails on a commit that was green, so the cause is on the host or in an outside service. ${firstLine(base.redBase.text)}`,
    ...alarms,
  ];
}

function baseSeen({ lastGreen, red }: WatchdogBook, base: BaseHealth | null, now: number): Omit<WatchdogBook, 'filed'> {
  if (!base) return { lastGreen, red };
  if (base.kind !== 'red') return { lastGreen: base.kind === 'green' ? base.commit : lastGreen, red: null };
  const { redBase, cause } = base;
  return { lastGreen, red: { redBase, cause, since: red?.cause === cause ? red.since : now } };
}

async function withEndings(
  filed: WatchdogBook['filed'],
  tracker: Tracker,
  records: CardRecord[],
): Promise<WatchdogBook['filed']> {
  const entries = Object.entries(filed).map(async ([key, entry]) => {
    if (entry.endedAt !== null || (await tracker.read(entry.card))?.state === 'open') return [key, entry];
    const record = records.findLast((card) => card.key === entry.card);
    return [key, { ...entry, endedAt: (record && mergeOf(record)?.at) ?? record?.endedAt ?? Date.now() }];
  });
  return Object.fromEntries(await Promise.all(entries));
}
