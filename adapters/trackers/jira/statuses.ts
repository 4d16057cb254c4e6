import * as z from 'zod';
import { hasEnded, type Stage } from '../../../domain/work-item/stage.ts';
import type { JiraOptions } from '../options.ts';
import { parsed } from './client.ts';
import { itemsOf } from './edition.ts';
import { type Issue, isClosed, Status } from './issues.ts';
import type { Site } from './site.ts';

const DEFAULTS: Record<Stage, { names: string[]; category: string }> = {
  backlog: { names: ['Backlog'], category: 'new' },
  needs_details: { names: ['Needs Details'], category: 'new' },
  todo: { names: ['To Do', 'Selected for Development'], category: 'new' },
  in_progress: { names: ['In Progress'], category: 'indeterminate' },
  in_review: { names: ['In Review', 'Code Review', 'Review'], category: 'indeterminate' },
  in_staging: { names: ['In Staging'], category: 'indeterminate' },
  done: { names: ['Done'], category: 'done' },
  // Where no status says that it was given up, "Done" would say that it was finished.
  dropped: { names: ["Won't Do", 'Cancelled', 'Canceled'], category: 'new' },
};

/** Whether the name of a status or a resolution says that the work was not done. */
export function isGivingUp(name: string): boolean {
  return /won.?t|cancel|reject|declin|duplicate|abandon|cannot reproduce|incomplete/i.test(name);
}

/** A closed issue reads as taken back, so only an ending may have a closed status. */
export function statusNamed(name: string | undefined, stage: Stage, statuses: Status[]): Status | undefined {
  return statuses.find(
    (status) => status.name.toLowerCase() === name?.toLowerCase() && (hasEnded(stage) || !isClosed(status)),
  );
}

/** The chosen status, else one with a usual name, else the first of the stage's category. */
export function statusFor(stage: Stage, statuses: Status[], chosen: JiraOptions['statuses']): Status | undefined {
  const { names, category } = DEFAULTS[stage];
  return (
    [chosen[stage], ...names].map((name) => statusNamed(name, stage, statuses)).find(Boolean) ??
    statuses.find((status) => stage === 'dropped' && isClosed(status) && isGivingUp(status.name)) ??
    statuses.find(({ name, statusCategory }) => statusCategory.key === category && !isGivingUp(name))
  );
}

export const Field = z.object({
  name: z.string(),
  required: z.boolean(),
  hasDefaultValue: z.boolean().default(false),
  allowedValues: z
    .array(z.object({ id: z.string().optional(), name: z.string().default('') }).catch({ name: '' }))
    .default([]),
});

const Transition = z.object({ id: z.string(), to: Status, fields: z.record(z.string(), Field).default({}) });

export interface Move {
  id: string;
  to: Status;
  fields: { resolution?: { id?: string } };
  /** The names of required fields that the factory cannot fill in. */
  lacks: string[];
}

/** The transitions that the issue has now, each with what it needs to reach `stage`. */
export async function movesOf({ client }: Site, issueIdOrKey: string, stage: Stage): Promise<Move[]> {
  const answer = client.issues.getTransitions({ issueIdOrKey, expand: 'transitions.fields' });
  const { transitions } = await parsed(z.object({ transitions: z.array(Transition) }), answer);
  return transitions.map(({ id, to, fields }) => {
    const resolutions = hasEnded(stage) ? (fields.resolution?.allowedValues ?? []) : [];
    const resolution = resolutions.find(({ name }) => isGivingUp(name) === (stage === 'dropped'));
    const lacks = Object.entries(fields)
      .filter(([key, field]) => field.required && !field.hasDefaultValue && !(key === 'resolution' && resolution))
      .map(([, { name }]) => name);
    return { id, to, fields: resolution ? { resolution: { id: resolution.id } } : {}, lacks };
  });
}

/** Takes the issue to the best status that one transition reaches, which may be where it is. */
export async function moveTo(site: Site, issue: Issue, stage: Stage): Promise<void> {
  const current = issue.fields.status;
  const moves = (await movesOf(site, issue.key, stage)).filter(({ lacks }) => lacks.length === 0);
  const best = statusFor(stage, [current, ...moves.map(({ to }) => to)], site.options.statuses);
  const move = best?.id === current.id ? undefined : moves.find(({ to }) => to.id === best?.id);
  if (!move) return;
  await transition(site, issue, move);
  if (!isClosed(move.to)) await restoreClosed(site, issue, move.to);
}

/** A transition cannot depend on the status that we read, so ours may have reopened what a person had just closed. */
async function restoreClosed(site: Site, issue: Issue, ours: Status): Promise<void> {
  const [changes = []] = await site.edition.changes([issue.id], ['status', 'resolution']);
  const theirs = changes
    .filter((change) => change.created > issue.fields.updated)
    .toSorted((one, other) => one.created - other.created)
    .findLast((change) => itemsOf(change, 'status').some(({ to }) => to !== ours.id));
  if (!theirs) return;
  const [[status], [resolution]] = [itemsOf(theirs, 'status'), itemsOf(theirs, 'resolution')];
  const ending = isGivingUp(`${status?.toString} ${resolution?.toString}`) ? 'dropped' : 'done';
  const back = (await movesOf(site, issue.key, ending)).find(({ to }) => to.id === status?.to && isClosed(to));
  if (back) await transition(site, issue, back);
}

async function transition({ client }: Site, { key }: Issue, { id, fields }: Move): Promise<void> {
  await client.issues.doTransition({ issueIdOrKey: key, transition: { id }, fields });
}
