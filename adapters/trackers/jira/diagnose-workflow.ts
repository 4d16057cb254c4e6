import * as z from 'zod';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import { STAGES, type Stage } from '../../../domain/work-item/stage.ts';
import { failure, ok, warning } from '../../diagnosis.ts';
import { parsed } from './client.ts';
import { firstKey, Status } from './issues.ts';
import type { Site } from './site.ts';
import { movesOf, statusFor, statusNamed } from './statuses.ts';

const subject = 'Jira workflow';
const Workflows = z.array(z.object({ id: z.string(), name: z.string(), statuses: z.array(Status) }));

interface Step {
  stage: Stage;
  from: Status;
  to: Status;
}

/** Only an administrator may read a workflow, so each step is tried on an issue that is at its start. */
export async function diagnoseWorkflow(site: Site): Promise<Diagnosis[]> {
  const { project, issueType, statuses: chosen } = site.options;
  const workflows = await parsed(Workflows, site.client.projects.getAllStatuses(project));
  const workflow = workflows.find(({ name }) => name.toLowerCase() === issueType.toLowerCase()) ?? workflows[0];
  if (!workflow) return [];

  const all = workflows.flatMap(({ statuses }) => statuses);
  const found = STAGES.filter((stage) => chosen[stage] && !statusNamed(chosen[stage], stage, all)).map(
    (stage): Diagnosis => {
      const usable = new Set(all.map(({ name }) => name).filter((name) => statusNamed(name, stage, all)));
      const text = `The project has no status named ${chosen[stage]} that suits ${stage}, so the default is used.`;
      return failure(subject, text, `Set tracker.statuses.${stage} to one of: ${[...usable].join(', ')}.`);
    },
  );

  const { path, steps } = walk(workflow.statuses, site);
  const untried: string[] = [];
  for (const step of steps) {
    const jql = `project = "${project}" AND issuetype = ${workflow.id} AND status = ${step.from.id}`;
    const sample = await firstKey(site, jql);
    if (sample) found.push(...(await tryStep(site, sample, step)));
    else untried.push(`${step.from.name} to ${step.to.name}`);
  }
  const caveat = untried.length > 0 ? ` Not checked, for want of an issue to look at: ${untried.join(', ')}.` : '';
  return [...found, ok(subject, `${path.join(', ')}.${caveat}`)];
}

/** Each stage's status, and the transitions between them. A card is most often dropped while it is in progress. */
function walk(statuses: Status[], { options }: Site): { path: string[]; steps: Step[] } {
  const at = new Map<Stage, Status | undefined>();
  const steps: Step[] = [];
  for (const stage of STAGES) {
    const from = stage === 'dropped' ? at.get('in_progress') : [...at.values()].at(-1);
    const to = statusFor(stage, from ? [from, ...statuses] : statuses, options.statuses) ?? from;
    if (from && to && from.id !== to.id) steps.push({ stage, from, to });
    at.set(stage, to);
  }
  return { path: [...at].map(([stage, status]) => `${stage}: ${status?.name ?? 'none'}`), steps };
}

async function tryStep(site: Site, sample: string, { stage, from, to }: Step): Promise<Diagnosis[]> {
  const moves = (await movesOf(site, sample, stage)).filter((move) => move.to.id === to.id);
  if (moves.some(({ lacks }) => lacks.length === 0)) return [];
  const lacks = moves[0]?.lacks.join(', ');
  const fault = lacks
    ? `The transition from ${from.name} to ${to.name} requires ${lacks}.`
    : `The factory's account has no transition from ${from.name} to ${to.name}.`;
  const fix = `${lacks ? 'Make that optional' : 'Add one'}, or set tracker.statuses.${stage} to another status.`;
  return [warning(subject, `${fault} Cards go on, and their issues do not follow.`, fix)];
}
