// A steward's report card, and the plan as that card's turn is shown it. No tracker would hold all of that.

import { hashOf } from '../hash.ts';
import { clip } from '../limits.ts';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import type { NewCard } from '../ports/tracker.ts';
import { bullets, paragraphs } from '../text/markdown.ts';
import { blueprintText, standingText } from '../text/plan.ts';
import { decisionsText } from '../text/status-update.ts';
import { LABELS } from '../work-item/labels.ts';
import { lastLine } from '../work-item/last-line.ts';
import { projectsOf } from './projects.ts';
import { type Plan, plannedCards } from './state.ts';
import { planViewOf } from './view.ts';

export const STEWARD_QUESTIONS = [
  'Does the work still serve the brief?',
  'What has drifted?',
  'What is missing?',
  'What contradicts a decision?',
];

export interface Dossier {
  project: string;
  otherProjects: string[];
  brief: string;
  decisions: string;
  plan: string;
  standing: string;
}

const refOf = (id: string): string => `dossiers/${id}.json`;

export const readDossier = (artifacts: Artifacts, id: string): Promise<Dossier | null> =>
  readJson<Dossier>(artifacts, refOf(id));

/** Stores the dossier, and gives the card to file. Until the plan has heard of that, it gives the same one. */
export async function stewardCardFor(artifacts: Artifacts, plan: Plan): Promise<NewCard> {
  const { project, key, runId, source, guidance, adopted, steward } = plan;
  const id = hashOf(['steward', runId, steward.count], 16);
  const dossier: Dossier = {
    project,
    otherProjects: projectsOf(plannedCards(plan)),
    brief: `# ${source.title}\n\n${source.body}`,
    decisions: decisionsText(guidance),
    plan: adopted ? blueprintText({ ...adopted.blueprint, cards: plannedCards(plan) }) : '',
    standing: bullets(planViewOf(plan).cards.map(standingText)),
  };
  await artifacts.put(refOf(id), JSON.stringify(dossier));
  return {
    id: `steward-${id}`,
    title: `Steward's report ${steward.count + 1}: ${clip(source.title, 200)}`,
    body: paragraphs(
      `A fresh agent holds the work of the plan ${key} against its brief. The plan does not wait for this.`,
      bullets(STEWARD_QUESTIONS),
      lastLine('Dossier', id),
    ),
    labels: [LABELS.report, LABELS.upkeep],
  };
}
