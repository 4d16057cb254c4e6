// When a shadow has beaten a reviewer.
import type { UpkeepView } from '../schemas/upkeep-view.ts';

export const TRUSTED = { kappa: 0.6, cases: 30 };

export type Agreement = UpkeepView['reviewers'][number];

/** A shadow, and a reviewer that it beats. */
export type Contest = Record<'shadow' | 'reviewer', Agreement>;

/** The widest lead first. */
export function contestsAmong(all: Agreement[]): Contest[] {
  const known = all.filter(({ cases, kappa }) => cases >= TRUSTED.cases && kappa !== null);
  const leadOf = ({ shadow, reviewer }: Contest): number => (shadow.kappa ?? 0) - (reviewer.kappa ?? 0);
  return known
    .filter(({ shadow, kappa }) => shadow && (kappa ?? 0) >= TRUSTED.kappa)
    .flatMap((shadow) =>
      known.flatMap((reviewer) =>
        reviewer.project === shadow.project && !reviewer.shadow ? { shadow, reviewer } : [],
      ),
    )
    .filter((contest) => leadOf(contest) > 0)
    .sort((a, b) => leadOf(b) - leadOf(a));
}
