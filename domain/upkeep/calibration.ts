// How far each reviewer agrees with people.

import type { MergedFinding } from '../overview/findings.ts';
import type { CardRecord } from '../overview/record.ts';
import type { Seat } from '../policy.ts';
import type { UpkeepView } from '../schemas/upkeep-view.ts';
import { plural } from '../text/markdown.ts';
import { blocks, type Finding } from '../turn/roles.ts';
import { mergeOf } from '../work-item/state.ts';
import { type Agreement, type Contest, contestsAmong } from './contests.ts';

/** Two findings in one file are of one fault when their lines are no further apart. */
const NEARBY = 5;

/** Whether there is a fault, by a reviewer and by a person. */
export type Rating = [reviewer: boolean, person: boolean];

type Calibration = Pick<UpkeepView, 'reviewers' | 'advice'>;

/** Cohen's kappa. */
export function kappaOf(ratings: Rating[]): number | null {
  const share = (test: (rating: Rating) => boolean): number => ratings.filter(test).length / ratings.length;
  const [first, second] = [share(([said]) => said), share(([, said]) => said)];
  const byChance = first * second + (1 - first) * (1 - second);
  return byChance < 1 ? (share(([a, b]) => a === b) - byChance) / (1 - byChance) : null;
}

const sameFault = (a: Finding, b: Finding): boolean =>
  a.file === b.file && Math.abs((a.line ?? 0) - (b.line ?? 0)) <= NEARBY;

/**
 * A case is a change that a person let through or sent back, or a merged finding that a person ruled on. `panels` has each
 * project's seats as they are now.
 */
export function calibrate(
  records: CardRecord[],
  findings: MergedFinding[],
  panels = new Map<string, Seat[]>(),
): Calibration {
  const seats = new Map<string, Omit<Agreement, 'cases' | 'kappa'> & { ratings: Rating[] }>();
  for (const { project, key, votes, rulings, verdict, outcome } of records) {
    const merged = mergeOf({ outcome });
    const ruled = findings.filter((found) => found.ruling && found.key === key && found.commit === merged?.commit);
    // A reviewer that saw one change twice counts once, with its last word.
    for (const vote of new Map(votes.map((vote) => [`${vote.name} ${vote.of}`, vote])).values()) {
      const { name: reviewer, shadow, of, findings: own } = vote;
      if (!own) continue;
      const ratings = [
        ...rulings.filter((ruling) => ruling.of === of).map(({ sound }): Rating => [own.some(blocks), !sound]),
        ...(of === verdict?.of ? ruled : []).map(
          (found): Rating => [own.some((mine) => sameFault(mine, found)), found.ruling?.kind !== 'wont-fix'],
        ),
      ];
      const id = `${project}/${reviewer}`;
      seats.set(id, { project, reviewer, shadow, ratings: [...(seats.get(id)?.ratings ?? []), ...ratings] });
    }
  }
  const reviewers = [...seats.values()].map(({ ratings, ...seat }) => ({
    ...seat,
    shadow: panels.get(seat.project)?.find(({ name }) => name === seat.reviewer)?.shadow ?? seat.shadow,
    cases: ratings.length,
    kappa: kappaOf(ratings),
  }));
  return { reviewers, advice: contestsAmong(reviewers).map(adviceOn) };
}

const adviceOn = ({ shadow: { project, reviewer, kappa, cases }, reviewer: other }: Contest): string =>
  `${project}: consider "${reviewer}" in place of "${other.reviewer}". Its kappa is ${kappa?.toFixed(2)} on ${plural(cases, 'case')}.`;
