// The host's part in a report: what its turn goes on from, and the check of what it wrote.
import { PermanentError } from '../../domain/faults.ts';
import { clip } from '../../domain/limits.ts';
import { type Dossier, readDossier, STEWARD_QUESTIONS } from '../../domain/plan/dossier.ts';
import { checkCitations } from '../../domain/report/citations.ts';
import { latestOf, readLibrary } from '../../domain/report/library.ts';
import { type Report, refutedIn, type Written } from '../../domain/report/report.ts';
import { bullets, fenced } from '../../domain/text/markdown.ts';
import { doubtsText } from '../../domain/text/report.ts';
import type { TurnStep } from '../../domain/turn/step.ts';
import type { StepContext } from '../workspace/context.ts';
import { type Answer, askAgent, type Start, type Watchers } from './agent.ts';
import { render, viewFor } from './prompt.ts';

const LONGEST_QUESTION = 16_000;

/** The report that the card revises, as it is now. A later turn of the card stays with the one that its first was given. */
export async function revisedReport({ host }: StepContext, step: TurnStep): Promise<Report | undefined> {
  if (!step.revises) return undefined;
  const library = await readLibrary(host.artifacts);
  const given = step.lastReport?.revises;
  const found = given ? library.find(({ id }) => id === given) : latestOf(library, step.revises);
  // A report keeps the name that its project had then.
  if (found && (found.project === step.project || !host.projects.includes(found.project))) return found;
  throw new PermanentError(
    `${step.project} has no report ${step.revises} to revise. Remove the card's last line to have a new one written.`,
  );
}

/** Anyone can write a card's last line, so the dossier counts only in its own project, and names only projects that are open to that. */
export async function dossierFor({ host, project }: StepContext, step: TurnStep): Promise<Dossier | null> {
  if (!step.dossier) return null;
  const dossier = await readDossier(host.artifacts, step.dossier);
  if (dossier?.project !== step.project) {
    throw new PermanentError(`${step.project} has no dossier ${step.dossier} for a steward to read. Cancel this card.`);
  }
  return { ...dossier, otherProjects: dossier.otherProjects.filter((name) => project.policy.planIn?.includes(name)) };
}

export async function reportPrompt(
  context: StepContext,
  step: TurnStep,
  start: Start,
  dossier: Dossier | null,
): Promise<string> {
  const { revised } = start;
  const last = step.lastReport ?? revised;
  return render(step.role, {
    ...(await viewFor(context.project, step, start)),
    ...(dossier && {
      questions: bullets(STEWARD_QUESTIONS),
      card: fenced(dossier.brief),
      decisions: dossier.decisions && fenced(dossier.decisions),
      plan: fenced(dossier.plan),
      standing: fenced(dossier.standing),
    }),
    question: revised && fenced(`# ${revised.title}\n\n${revised.question}`),
    lastReport: last && fenced(last.report),
    writtenAt: last && last.commit !== start.base && last.commit,
    refuted: step.correcting && last && fenced(doubtsText(refutedIn(last))),
  });
}

/** Notes what the agent runs. A `command` agent has no steps, and tells of a command by printing it after `$ `. */
export const askReporter: typeof askAgent = async (context, order, watchers) => {
  let commands: Answer['commands'] = null;
  function note(command?: string): void {
    commands ??= [];
    // The report is masked too, and has to match.
    if (command) commands.push(context.host.mask(command));
  }
  const noting: Watchers = {
    ...watchers,
    step(step) {
      watchers.step?.(step);
      note(step.kind === 'tool' ? step.command : undefined);
    },
    line: (line) => void (line.startsWith('$ ') && note(line.slice(2))),
  };
  return { ...(await askAgent(context, order, noting)), commands };
};

/** It reads the mirror, so nothing that the agent did to its checkout can bear a citation out. */
export async function checkReport(
  { project: { mirror }, host }: StepContext,
  step: TurnStep,
  { base: commit, revised, others = [] }: Start,
  { report, commands }: { report: string; commands: string[] | null },
): Promise<Written> {
  // What this card has run stays run. So does what an earlier revision ran, while the code is the same.
  const ranBefore = [step.lastReport, revised?.commit === commit ? revised : null]
    .flatMap((earlier) => earlier?.citations ?? [])
    .flatMap(({ kind, verdict, text }) => (kind === 'command' && verdict === 'confirmed' ? text : []));
  const trees = [
    { prefix: '', mirror, commit },
    ...others.flatMap(({ name, folder, commit }) =>
      commit ? { prefix: `${folder}/`, mirror: host.project(name).mirror, commit } : [],
    ),
  ];
  const listings = trees.map(async ({ prefix, mirror, commit }) =>
    (await mirror.listFiles(commit)).map(({ path }) => prefix + path),
  );
  const checked = await checkCitations(report, {
    paths: (await Promise.all(listings)).flat(),
    async read(path) {
      const tree = trees.findLast(({ prefix }) => path.startsWith(prefix));
      const text = tree ? await tree.mirror.readFile(tree.commit, path.slice(tree.prefix.length)) : null;
      return text && host.mask(text);
    },
    commands: commands || ranBefore.length > 0 ? [...(commands ?? []), ...ranBefore] : null,
  });
  return {
    title: revised?.title ?? clip(step.title, 300),
    question: revised?.question ?? clip(step.body, LONGEST_QUESTION),
    report,
    commit,
    revision: (revised?.revision ?? 0) + 1,
    revises: revised?.id ?? null,
    ...checked,
  };
}
