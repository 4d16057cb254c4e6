import { readFileSync } from 'node:fs';
import Mustache from 'mustache';
import { CONVENTIONAL } from '../../domain/card/commit-message.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { type Service, type Services, sourceOf, variablesOf } from '../../domain/gate/services.ts';
import { clip, LIMITS } from '../../domain/limits.ts';
import { factLine } from '../../domain/recall/choice.ts';
import { bullets, code, commandText, fenced, oneLine, paragraphs, pathList } from '../../domain/text/markdown.ts';
import { requirementText } from '../../domain/text/plan.ts';
import { contractText, decisionsText, findingsText, guidanceText } from '../../domain/text/status-update.ts';
import type { Role } from '../../domain/turn/roles.ts';
import { ALWAYS_PROTECTED } from '../../domain/turn/scope.ts';
import type { Planning, TurnStep } from '../../domain/turn/step.ts';
import { frozenGlobs } from '../gate/frozen.ts';
import { rulesAt } from '../upkeep/rules.ts';
import { charterAt, type HostProject } from '../workspace/context.ts';
import { needsSetUp } from '../workspace/work-checkout.ts';
import type { Start } from './agent.ts';
import { changeUnderReview, diffAlone } from './review-prompt.ts';

const template = (name: string): string => readFileSync(new URL(`./prompts/${name}.md`, import.meta.url), 'utf8');

/** `swapped` names parts that take the place of others. */
export const render = (
  name: Role | 'standing' | 'feedback' | 'attachments' | 'pictures',
  view: object,
  swapped: Record<string, string> = {},
): string =>
  Mustache.render(template(name), view, (part) => template(swapped[part] ?? part), { escape: String }).replace(
    /\n+$/,
    '\n',
  );

export const promptFor = async (project: HostProject, step: TurnStep, start: Start): Promise<string> =>
  render(step.role, await viewFor(project, step, start));

/** Whatever people, models or programs wrote goes in fenced, as data. */
export async function viewFor(project: HostProject, step: TurnStep, start: Start): Promise<object> {
  const { contract, guidance = [], job, findings = [], conflicts = [], setback, decisions = [], testNote } = step;
  const { knownLimits = [] } = step;
  const consults = job?.consults ?? [];
  const charter = await charterAt(project, start.base);
  return {
    card: fenced(`# ${step.title}\n\n${step.body}`),
    contract: contract && fenced(contractText(contract)),
    guidance: guidance.length > 0 && fenced(guidanceText(guidance)),
    feedback: guidance.some(({ question }) => !question),
    answers: guidance.some(({ question }) => question),
    mayBeQuestion: step.mayBeQuestion,
    setback: setback && fenced(setback),
    gate: charter.gate.length > 0 && bullets(charter.gate.map(commandText)),
    services: needsSetUp(step.role) && servicesText(charter.services),
    protected: [...ALWAYS_PROTECTED, ...charter.protected].map(code).join(', '),
    base: start.base,
    conventional: charter.commit === CONVENTIONAL || charter.commit?.includes('{type}'),
    preCommit: charter.preCommit.length > 0 && bullets(charter.preCommit.map(commandText)),
    underWay: start.head !== start.base,
    failure: job?.failure && fenced(`$ ${job.failure.name}\n${job.failure.tail}`),
    failsOnBase: job?.failsOnBase,
    flaky: step.flaky && fenced(`$ ${step.flaky.name}\n${step.flaky.tail}`),
    correction: job?.correction && fenced(job.correction),
    findings: findings.length > 0 && fenced(findingsText(findings)),
    knownLimits: knownLimits.length > 0 && fenced(findingsText(knownLimits)),
    question: consults.at(-1)?.advice === null && fenced(consults.at(-1)?.question ?? ''),
    advice: consults.flatMap(({ question, advice }) =>
      advice === null ? [] : { asked: fenced(question), given: advice && fenced(advice) },
    ),
    mayConsult: step.offered?.includes('needs_advice'),
    mayWait: step.offered?.includes('needs_card'),
    waited: step.waited && fenced(step.waited),
    addedPaths: step.addedPaths && pathList(step.addedPaths),
    byPeople: Boolean(step.work?.authors?.length),
    resolving: step.role === 'resolve',
    conflicts: pathList(conflicts, 200),
    decisions: decisions.length > 0 && fenced(decisionsText(decisions)),
    plannedScope: step.plannedScope?.map(code).join(', '),
    rules: await rulesText(project, start.base),
    facts: step.facts?.length && fenced(bullets(step.facts.map(factLine))),
    instructions: step.instructions,
    frozen: step.role !== 'test' && step.frozen && project.frozenTests && true,
    frozenGlobs: frozenGlobs(project).map(code).join(', '),
    frozenCommand: code(project.frozenTests?.command ?? ''),
    testNote: testNote && fenced(testNote),
    requirements: step.requirements && fenced(bullets(step.requirements.map(requirementText))),
    hasOthers: Boolean(start.others?.length),
    others: start.others?.map(({ rules, ...other }) => ({ ...other, charter: step.planning ? rules : null })),
    project: step.project,
    ...(step.planning && (await planning(project, step.planning, start, charter))),
    ...(step.role === 'review' && (await changeUnderReview(project, step, start))),
    ...(step.role === 'explain' && (await diffAlone(project.mirror, start))),
  };
}

function servicesText(services: Services): string {
  const line = ([name, service]: [string, Service]): string =>
    `${code(name)} (${code(oneLine(sourceOf(service)))}): ${Object.keys(variablesOf(name, service, 0, ''))
      .map(code)
      .join(', ')}`;
  return bullets(Object.entries(services).map(line));
}

/** From the base, so that no card's own change can instruct its reviewer. */
async function rulesText(project: HostProject, base: string): Promise<string> {
  const rules = await rulesAt(project, base);
  return clip(paragraphs(...rules.map(({ path, text }) => `From ${code(path)}:\n\n${text}`)), LIMITS.rules);
}

async function planning(
  { mirror }: HostProject,
  { last, merged, correction }: Planning,
  { base }: Start,
  charter: Charter,
): Promise<Record<string, unknown>> {
  return {
    empty: (await mirror.listFiles(base)).length === 0,
    lastPlan: last && fenced(JSON.stringify(last, null, 1)),
    mergedCards: merged.map(({ id }) => id).join(', '),
    correction: correction && fenced(correction),
    mostCards: LIMITS.planCards,
    release: bullets([...charter.release, ...charter.health].map(commandText)),
  };
}
