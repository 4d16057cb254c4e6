// The cards that a plan files.
import { requestersOf } from '../../domain/access/cards.ts';
import { startRequested } from '../../domain/access/requesters.ts';
import { stewardCardFor } from '../../domain/plan/dossier.ts';
import { filingsOf } from '../../domain/plan/members.ts';
import type { Filed, Plan } from '../../domain/plan/state.ts';
import { isStewardDue } from '../../domain/plan/steward.ts';
import { sourceOf, textHash } from '../../domain/work-item/state.ts';
import { type Control, fileCard, settingsOf } from './control.ts';

/** One project's tracker that fails holds up no card of another. The plan meets the fault again once those are filed. */
export async function fileCards(control: Control, plan: Plan): Promise<Filed[]> {
  const filed: Filed[] = [];
  const faults = new Map<string, unknown>();
  // One by one, so that the tracker numbers them in the plan's order.
  for (const { planned, card } of filingsOf(plan)) {
    const project = planned.project ?? plan.project;
    if (faults.has(project)) continue;
    try {
      const settings = planned.project ? await settingsOf(control, project) : plan.settings;
      const made = await fileCard(control, project, card);
      const start = { project, key: made.key, source: sourceOf(made), settings };
      await startRequested(control, { ...start, requesters: requestersOf(plan) });
      filed.push({ planned, key: made.key, text: textHash(made) });
    } catch (error) {
      faults.set(project, error);
    }
  }
  if (filed.length === 0 && faults.size > 0) throw [...faults.values()][0];
  return filed;
}

/** A plan has one report card open at most: the new one takes the place of one that is parked or still waits. */
export async function fileSteward(control: Control, plan: Plan): Promise<string | null> {
  if (!isStewardDue(plan)) return null;
  const { project, settings, steward } = plan;
  const made = await control.project(project).tracker.ensureCard(await stewardCardFor(control.artifacts, plan));
  if (steward.key) {
    const why = `${made.key} takes its place.`;
    await control.gateway.inform({ project, key: steward.key }, [{ kind: 'withdrawn', why }]);
  }
  // After a kill, the project's poll may have started it, and it may have ended.
  if (made.state === 'open')
    await startRequested(control, { project, key: made.key, source: sourceOf(made), settings });
  return made.key;
}
