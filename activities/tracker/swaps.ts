// Offering a shadow the seat of a reviewer that it beats.
import type { SwapOffer } from '../../domain/card/state.ts';
import { readRecords } from '../../domain/overview/records.ts';
import { readFindings } from '../../domain/overview/rulings.ts';
import { POLL_SHIFT, type Seat, type Settings } from '../../domain/policy.ts';
import type { Tracker, TrackerCard } from '../../domain/ports/tracker.ts';
import { calibrate } from '../../domain/upkeep/calibration.ts';
import { type Contest, contestsAmong } from '../../domain/upkeep/contests.ts';
import { contestId, contestNamed, offerCard, panelOf } from '../../domain/upkeep/swaps.ts';
import type { WatchOrder } from '../types.ts';
import { type Control, settingsOf } from './control.ts';

/** Calibration reads every record, and changes slowly. */
const lookedAt = new WeakMap<Tracker, number>();

const isCandidate = ({ shadow, barred }: Seat): boolean => shadow && !barred;

/** Files a card for the best offer, unless one of the `open` cards is an offer. */
export async function offerSwap(
  control: Control,
  { project, settings }: WatchOrder,
  open: TrackerCard[],
): Promise<void> {
  const { tracker } = control.project(project);
  const isDue = Date.now() >= (lookedAt.get(tracker) ?? 0) + POLL_SHIFT;
  if (!isDue || settings.paused !== 'no' || !panelOf(settings).some(isCandidate) || open.some(contestNamed)) return;
  lookedAt.set(tracker, Date.now());
  for (const contest of await contestsIn(control, project, settings)) {
    // One that has ended was refused or undone.
    if ((await tracker.ensureCard(offerCard(contest))).state === 'open') return;
  }
}

export async function weighSwap(control: Control, project: string, id: string): Promise<SwapOffer | null> {
  const { baseBranch, listRefs } = control.project(project);
  const settings = await settingsOf(control, project);
  const contest = (await contestsIn(control, project, settings)).find((each) => contestId(each) === id);
  if (!contest) return null;
  const base = `refs/heads/${await baseBranch()}`;
  return { ...contest, commit: (await listRefs([base])).get(base) ?? '' };
}

async function contestsIn({ artifacts }: Control, project: string, settings: Settings): Promise<Contest[]> {
  const panel = panelOf(settings);
  const records = await readRecords(artifacts, project);
  const { reviewers } = calibrate(records, await readFindings(artifacts, records, true), new Map([[project, panel]]));
  const seated = panel.filter((seat) => !seat.shadow || isCandidate(seat)).map(({ name }) => name);
  return contestsAmong(reviewers.filter(({ reviewer }) => seated.includes(reviewer)));
}
