// What takes up space although no open card needs it.
import PQueue from 'p-queue';
import { idsIn, listAttachments, storedAt } from '../attachments/store.ts';
import type { CardRecord } from '../overview/record.ts';
import { readRecords } from '../overview/records.ts';
import type { Artifacts } from '../ports/artifacts.ts';
import type { Tracker } from '../ports/tracker.ts';
import { plural } from '../text/markdown.ts';
import { conversationRefs, isTrialRun, recordRef } from '../work-item/names.ts';

export interface Leftover {
  kind: 'mirror' | 'cache' | 'container' | 'image' | 'logs' | 'attachments';
  name: string;
  bytes: number;
  usedAt: number;
  /** Gives how many bytes it has freed, where that is not `bytes`. */
  free(): Promise<number | undefined>;
}

/** For how many days after its end a card keeps its logs. */
export const LOG_DAYS = 30;
const AT_ONCE = 16;

export const totalBytes = (all: { bytes: number }[]): number => all.reduce((total, { bytes }) => total + bytes, 0);

/** The least recently used, as many as have to go for the rest to fit in `bound`. */
export function beyond<T extends Pick<Leftover, 'bytes' | 'usedAt'>>(leftovers: T[], bound: number): T[] {
  let kept = 0;
  return leftovers
    .toSorted((a, b) => b.usedAt - a.usedAt)
    .filter(({ bytes }) => {
      kept += bytes;
      return kept > bound;
    })
    .reverse();
}

/**
 * The logs, transcripts and earlier diffs of each card that ended before then, and all files of the trials that have
 * written none since `trials.before`. `underWay` has the run ids of those that may go on.
 */
export async function oldLogs(
  artifacts: Artifacts,
  before: number,
  trials: { before: number; underWay: string[] },
): Promise<Leftover[]> {
  if (!artifacts.sizeOf || !artifacts.remove) return [];
  const byFolder = new Map<string, string[]>();
  for (const ref of await artifacts.list('cards/')) {
    const folder = folderOf(ref);
    byFolder.set(folder, byFolder.get(folder) ?? []);
    byFolder.get(folder)?.push(ref);
  }

  async function ofCard(card: CardRecord): Promise<Leftover[]> {
    const refs = byFolder.get(folderOf(recordRef(card, card.runId)))?.filter((ref) => isDisposable(ref, card)) ?? [];
    if (!card.endedAt || card.endedAt >= before || refs.length === 0) return [];
    return [await logsAt(artifacts, refs, `${card.project}/${card.key}`, card.endedAt)];
  }

  async function ofTrial(folder: string, refs: string[]): Promise<Leftover[]> {
    const [, slug, runId = ''] = folder.split('/');
    if (!isTrialRun(runId) || trials.underWay.includes(runId)) return [];
    let usedAt = 0;
    for (const ref of refs) {
      usedAt = Math.max(usedAt, (await artifacts.changedAt?.(ref)) ?? trials.before);
      if (usedAt >= trials.before) return [];
    }
    return [await logsAt(artifacts, refs, `${slug}/${runId}`, usedAt)];
  }

  const jobs = [
    ...(await readRecords(artifacts)).map((card) => () => ofCard(card)),
    ...Array.from(byFolder, (folder) => () => ofTrial(...folder)),
  ];
  return (await new PQueue({ concurrency: AT_ONCE }).addAll(jobs)).flat();
}

/** That of one run of a card. */
const folderOf = (ref: string): string => ref.split('/', 3).join('/');

async function logsAt(artifacts: Artifacts, refs: string[], name: string, usedAt: number): Promise<Leftover> {
  let bytes = 0;
  for (const ref of refs) bytes += (await artifacts.sizeOf?.(ref)) ?? 0;
  async function free(): Promise<undefined> {
    for (const ref of refs) await artifacts.remove?.(ref);
  }
  return { kind: 'logs', name, bytes, usedAt, free };
}

const isDisposable = (ref: string, card: CardRecord): boolean =>
  ref.startsWith(conversationRefs(card, card.runId)) || (/\.(log|diff)$/.test(ref) && ref !== card.overview?.diff);

/** Each project's files that were stored before then, and that no card names which is open or has ended since. */
export async function oldAttachments(
  artifacts: Artifacts,
  projects: { name: string; tracker(): Promise<Tracker> }[],
  before: number,
): Promise<Leftover[]> {
  if (!artifacts.sizeOf || !artifacts.remove) return [];
  const isOld = async (ref: string): Promise<boolean> => (await storedAt(artifacts, ref)) < before;

  async function idleIn({ name, tracker }: (typeof projects)[number]): Promise<Leftover[]> {
    const stored = await listAttachments(artifacts, name);
    if (stored.length === 0) return [];
    // A card in the tracker may have no record yet.
    const listed = await tracker()
      .then((open) => open.list())
      .catch(() => null);
    if (!listed) return [];
    const records = (await readRecords(artifacts, name)).filter(({ endedAt }) => !endedAt || endedAt >= before);
    const named = new Set([...listed, ...records].flatMap(idsIn));
    const idle: { ref: string; bytes: number }[] = [];
    for (const { ref } of stored.filter(({ id }) => !named.has(id)))
      if (await isOld(ref)) idle.push({ ref, bytes: (await artifacts.sizeOf?.(ref)) ?? 0 });
    async function free(): Promise<undefined> {
      // Someone may have attached it again meanwhile.
      for (const { ref } of idle) if (await isOld(ref)) await artifacts.remove?.(ref);
    }
    const what = `${name}: ${plural(idle.length, 'file')}`;
    return idle.length === 0
      ? []
      : [{ kind: 'attachments', name: what, bytes: totalBytes(idle), usedAt: before, free }];
  }
  return (await Promise.all(projects.map(idleIn))).flat();
}
