import type * as z from 'zod';
import { inCommit, isInert } from '../../domain/card/landings.ts';
import { type FileChange, pathsOf } from '../../domain/card/work.ts';
import { clip } from '../../domain/limits.ts';
import type { Mirror, Snapshot } from '../../domain/ports/git.ts';
import {
  Advice,
  Blueprint,
  Claim,
  type Draft,
  DraftAnswer,
  Explanation,
  Grades,
  Lesson,
  Readiness,
  ReportText,
  Review,
} from '../../domain/schemas/outputs.ts';
import { oneLine, paragraphs, pathList } from '../../domain/text/markdown.ts';
import { cannotLand, disputeOf, isFinished } from '../../domain/turn/claims.ts';
import { tidyPath, wideningFor, within } from '../../domain/turn/scope.ts';
import type { Objection, TurnOutcome, TurnResult, TurnStep, Widening } from '../../domain/turn/step.ts';
import { freeze, thawedPaths } from '../gate/frozen.ts';
import { scopeBreach } from '../gate/inspect.ts';
import { checkoutFor } from '../workspace/checkouts.ts';
import { hasConventions, workCommits } from '../workspace/commits.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';
import { pushWork } from '../workspace/refs.ts';
import { setUpOf } from '../workspace/set-up.ts';
import { type Answer, read, type Start } from './agent.ts';
import { checkDraft } from './check-draft.ts';
import { hazardIn } from './hazards.ts';
import { changeSoFar } from './progress.ts';
import { checkReport } from './report.ts';

type Collected = Pick<TurnResult, 'outcome' | 'work'>;

/** Whatever a reader did to the files is left behind, and the next turn's reset removes it. */
export async function collectReading(
  context: StepContext,
  step: TurnStep,
  start: Start,
  { ending, commands = null }: Answer,
): Promise<Collected> {
  async function as<T>(schema: z.ZodType<T>, outcomeOf: (value: T) => TurnOutcome | Promise<TurnOutcome>) {
    const said = read(schema, ending);
    return { outcome: said.kind === 'fits' ? await outcomeOf(said.value) : said, work: null };
  }
  switch (step.role) {
    case 'readiness':
      return as(Readiness, (readiness) => ({ kind: 'judged', readiness }));
    case 'review':
      return as(Review, (review) => ({ kind: 'reviewed', ...review }));
    case 'explain':
      return as(Explanation, ({ explanation }) => ({ kind: 'explained', text: explanation }));
    case 'consult':
      return as(Advice, (advice) => ({ kind: 'advised', ...advice }));
    case 'plan':
      return as(Blueprint, (blueprint) => ({ kind: 'planned', blueprint }));
    case 'judge':
      return as(Grades, ({ grades }) => ({ kind: 'graded', grades }));
    case 'learn':
      return as(Lesson, (lesson) => ({ kind: 'learned', lesson }));
    case 'report':
    case 'steward':
      return as(ReportText, async ({ report }) => ({
        kind: 'reported',
        written: await checkReport(context, step, start, { report, commands }),
      }));
    default:
      return as(DraftAnswer, ({ isQuestion, ...draft }) =>
        isQuestion && step.mayBeQuestion ? { kind: 'question' } : drafted(context, step, start, draft),
      );
  }
}

async function drafted(context: StepContext, step: TurnStep, start: Start, draft: Draft): Promise<TurnOutcome> {
  const { project } = context;
  const allowed = step.plannedScope && [...step.plannedScope, ...(project.frozenTests?.files ?? [])];
  return {
    kind: 'drafted',
    ...(await checkDraft(context, draft, start.base)),
    inPlan: allowed !== undefined && within(draft.scope.in, allowed),
  };
}

/** Commits and pushes what a writer left, however its turn ended, and holds its claim against git. */
export async function collectWriting(
  context: StepContext,
  step: TurnStep,
  start: Start,
  ending: Answer['ending'],
): Promise<Collected> {
  const { mirror } = context.project;
  const checkout = await checkoutFor(context, 'work');
  if (!checkout.git.exists()) return { outcome: { kind: 'failed', message: 'The worktree is gone.' }, work: null };

  const said = read(Claim, ending);
  const claim = said.kind === 'fits' ? fromRoot(said.value, checkout.git.dir) : null;
  const products = (await setUpOf(context, checkout))?.products ?? [];
  const named = claim?.status === 'done' ? claim.files : [];
  const { tree, parent, ...seen } = await checkout.git.snapshot(start.head, products, named);
  seen.inSubmodules = await untoldEdits(context, step, seen.inSubmodules, Boolean(claim && isFinished(claim)));
  const plain = `${step.role}: ${clip(oneLine(step.title), 200)}`;
  const conventional = hasConventions(context.project, await charterAt(context.project, start.base));
  // The agent's own commits stay as history, unless a rule would refuse them or their words would act on the code host.
  const told = parent === start.head ? '' : await mirror.messagesSince(start.head, parent);
  const from = conventional || !isInert(told) ? start.head : parent;
  let head = tree === (await mirror.treeOf(from)) ? from : await mirror.commit(tree, [from], inCommit(plain));
  const files = await mirror.changes(start.base, head);

  // No gate will show a change that is refused here, and a person may have to judge it.
  const showRefused = (): Promise<void> => changeSoFar(context, start.base)().catch(() => {});

  let { work = null } = step;
  if (head !== start.head) {
    const hazard = await hazardIn(context, start.base, start.head, head, files);
    if (hazard) {
      await showRefused();
      return { outcome: { kind: 'hazard', text: hazard }, work: null };
    }
    if (conventional && step.ref) {
      const wording = {
        title: step.title,
        proposed: claim?.status === 'done' ? claim.commit : null,
        paths: pathsOf(files),
      };
      head = await workCommits(context, start.base)(tree, [from], plain, wording);
    }
    const written = { ...work, base: start.base, head, change: head, ref: step.ref };
    work = await pushWork(context, work, written);
  }
  if (said.kind !== 'fits') return { outcome: said, work };
  const outcome = { kind: 'claimed', claim: claim ?? said.value, objection: null } as const;
  if (outcome.claim.status === 'needs_path')
    return { outcome: { ...outcome, ...(await requested(context, step, start, outcome.claim.paths)) }, work };
  if (!isFinished(outcome.claim)) return { outcome, work };
  const objection = await objectionTo(context, step, outcome.claim, { start, head, files, seen });
  if (objection) await showRefused();
  if (objection || step.role !== 'test') return { outcome: { ...outcome, objection }, work };
  return { outcome: { ...outcome, ...(await freeze(context, start.base, step.job?.from ?? start.base, head)) }, work };
}

async function requested(
  { project }: StepContext,
  { contract, plannedScope }: TurnStep,
  start: Start,
  paths: string[],
): Promise<{ objection?: Objection; widening?: Widening }> {
  const found = contract && wideningFor(paths, contract, (await charterAt(project, start.base)).protected);
  if (!found) return {};
  if (typeof found === 'string') return { objection: { kind: 'claim', text: found } };
  const allowed = plannedScope && [...plannedScope, ...(project.frozenTests?.files ?? [])];
  const inPlan = allowed !== undefined && within([...contract.scope.in, ...found.paths], allowed);
  return { widening: { ...found, inPlan } };
}

/** The next reset undoes an edit in a submodule, so one from a turn that did not finish is kept for the turn that does. */
async function untoldEdits(
  { workspace }: StepContext,
  { id }: TurnStep,
  edits: string[],
  finished: boolean,
): Promise<string[]> {
  const earlier = await workspace.notes.get<{ paths: string[]; toldIn: string | null }>('submodule-edits');
  const untold = earlier && (earlier.toldIn ?? id) === id ? earlier.paths : [];
  const paths = [...new Set([...untold, ...edits])];
  if (paths.length > 0) await workspace.notes.set('submodule-edits', { paths, toldIn: finished ? id : null });
  return paths;
}

/** Agents often name files by their whole path. */
function fromRoot(claim: Claim, dir: string): Claim {
  const relative = (path: string): string => tidyPath(path.startsWith(`${dir}/`) ? path.slice(dir.length) : path);
  if (claim.status === 'needs_path') return { ...claim, paths: claim.paths.map(relative) };
  return claim.status === 'done' ? { ...claim, files: claim.files.map(relative) } : claim;
}

interface Written {
  start: Start;
  head: string;
  /** The card's whole change. */
  files: FileChange[];
  seen: Omit<Snapshot, 'tree' | 'parent'>;
}

async function objectionTo(
  { project }: StepContext,
  step: TurnStep,
  claim: Claim,
  written: Written,
): Promise<Objection | null> {
  if (!step.contract) return null;
  const { mirror } = project;
  const { start, head, files, seen } = written;
  const breach = await scopeBreach(project, step.contract, start.base, files);
  if (breach) return { kind: 'scope', text: paragraphs(breach, cannotLand(seen)) };
  // A conflict in a frozen file has to be resolved, and the test role then looks at it again.
  const thawed =
    step.role === 'test' || step.role === 'resolve' ? [] : await thawedPaths(project, step.frozen ?? null, head, files);
  if (thawed.length > 0) {
    const text = `Only the test role may change ${pathList(thawed)}. Make them what they were when the tests were frozen.`;
    return { kind: 'scope', text: paragraphs(text, cannotLand(seen)) };
  }

  const since = async (commit: string): Promise<string[]> =>
    pathsOf(commit === start.base ? files : await mirror.changes(commit, head));
  const from = step.job?.from ?? start.base;
  const changed = await since(from);
  const dispute = disputeOf(claim, {
    changed,
    touched: [...pathsOf(files), ...(from === start.head ? [] : await since(start.head)), ...(step.conflicts ?? [])],
    resolving: step.role === 'resolve',
    ...seen,
    marked: await newlyMarked(mirror, start.base, head, pathsOf(files)),
  });
  return dispute ? { kind: 'claim', text: dispute } : null;
}

/** A file may hold markers on purpose, such as a manual on git. Only more of them than the base has count. */
export async function newlyMarked(mirror: Mirror, base: string, head: string, paths: string[]): Promise<string[]> {
  const now = await mirror.conflictMarkers(head, paths);
  const suspects = paths.filter((path) => now.has(path));
  if (suspects.length === 0) return [];
  const before = await mirror.conflictMarkers(base, suspects);
  return suspects.filter((path) => (now.get(path) ?? 0) > (before.get(path) ?? 0));
}
