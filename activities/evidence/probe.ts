// Runs a change's tests on trees where they should fail. It works beside the card's steps, in a workspace of its own.

import type { FileChange, Work } from '../../domain/card/work.ts';
import { changedCode, changedTests, isSource } from '../../domain/evidence/files.ts';
import { addedLines, chosenFrom, type Mutation, mutated, mutationsOf } from '../../domain/evidence/mutations.ts';
import { outputEnd } from '../../domain/evidence/outputs.ts';
import { gapsIn, type ProbeResult, unprobed } from '../../domain/evidence/probe.ts';
import { hasNewCase } from '../../domain/gate/weakened-tests.ts';
import { clip, LIMITS } from '../../domain/limits.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { ProbeStep } from '../../domain/steps.ts';
import { durationText } from '../../domain/text/markdown.ts';
import { blobsAt } from '../gate/frozen.ts';
import { charterAt, type HostProject, type LocalContext } from '../workspace/context.ts';
import { ProbeRuns } from './probe-runs.ts';

const MOST = { mutants: 8, sources: 40, linesOfEach: 2000, testsAlone: 4, testsNamed: 20 };

/** `found` hears of each gap at once, so that a person who is asked already need not wait for the end. */
export async function probeTests(
  context: LocalContext,
  step: ProbeStep,
  found: (result: ProbeResult) => Promise<unknown>,
): Promise<ProbeResult> {
  const { project, host, log } = context;
  const { mirror } = project;
  const { base, head } = step.work;
  await mirror.ensureCommit(head, step.work.ref);
  let result = unprobed(await mirror.treeOf(head), step.log);
  if (step.gateTime > step.timeLimit) {
    const problem = `The test probe did not run: one gate takes ${durationText(step.gateTime)}, and \`evidence.timeLimit\` is ${durationText(step.timeLimit)}.`;
    return { ...result, ended: 'outOfTime', problem };
  }
  async function note(more: Partial<ProbeResult>): Promise<void> {
    const known = gapsIn(result);
    result = { ...result, ...more };
    if (gapsIn(result) > known || more.oldSource) await found(result);
  }

  const files = await mirror.changes(base, head);
  const tests = changedTests(files);
  const runs = new ProbeRuns(context, step, await testCommands(project, step, tests));
  const sources = files.map(({ path }) => path).filter(isSource);

  if (tests.length > 0) {
    log.line('# The new and changed tests run on the old source, where they should fail.');
    const ran = await runs.on(await withOld(mirror, step.work, sources), tests);
    const failure = ran?.failure && { name: clip(ran.failure.name, 200), tail: outputEnd(ran.failure.tail) };
    if (ran) await note({ oldSource: { tests: tests.slice(0, MOST.testsNamed), failure: failure ?? null } });
  }

  for (const mutation of await mutationsIn(mirror, step.work, files)) {
    if (runs.outOfTime) break;
    const { path, line } = mutation;
    const [before = '', after = ''] = [mutation.before, mutation.after].map((text) => host.mask(text.trim()));
    log.line(`# The tests should fail with ${path}:${line} broken to: ${after}`);
    const blob = await mirror.writeBlob(mutated((await mirror.readFile(head, path)) ?? '', mutation));
    const ran = await runs.on(await mirror.overlay(head, { [path]: blob }, head), [path]);
    const caughtBy = ran?.failure ? clip(ran.failure.name, 200) : null;
    if (ran) await note({ mutants: [...result.mutants, { path, line, before, after, caughtBy }] });
  }

  // One file that fails hides another that checks nothing.
  const suites = result.oldSource?.failure ? await withNewCases(mirror, step.work, tests) : [];
  for (const suite of suites.length > 1 ? suites.slice(0, MOST.testsAlone) : []) {
    if (runs.outOfTime) break;
    log.line(`# Of the changed tests, only ${suite} runs on the old source.`);
    const others = suites.filter((other) => other !== suite);
    const ran = await runs.on(await withOld(mirror, step.work, [...sources, ...others]), [suite], others);
    if (ran && !ran.failure) await note({ passAlone: [...result.passAlone, suite] });
  }

  if (runs.outOfTime) return { ...result, ended: 'outOfTime' };
  return { ...result, ended: runs.problem ? 'failed' : 'done', problem: runs.problem };
}

/** The gate, and the checks that run a changed test. Any other check would fail in the tests' place, and then leaves with its card. */
async function testCommands(project: HostProject, { work, checks }: ProbeStep, tests: string[]): Promise<string[]> {
  const { gate } = await charterAt(project, work.base);
  const runsTests = (check: string): boolean =>
    check === project.frozenTests?.command || tests.some((path) => check.includes(path));
  return [...new Set([...gate, ...checks.filter(runsTests)])];
}

/** The change's tree, with these paths as the base has them. */
async function withOld(mirror: Mirror, { base, head }: Work, paths: string[]): Promise<string> {
  return mirror.overlay(head, await blobsAt(mirror, base, paths), base);
}

async function mutationsIn(mirror: Mirror, { base, head }: Work, files: FileChange[]): Promise<Mutation[]> {
  const all: Mutation[] = [];
  for (const path of changedCode(files).slice(0, MOST.sources)) {
    const [text, patch] = await Promise.all([
      mirror.readFile(head, path),
      mirror.diff(base, head, LIMITS.diff, [path]),
    ]);
    all.push(...mutationsOf(path, text ?? '', addedLines(patch.text).slice(0, MOST.linesOfEach)));
  }
  return chosenFrom(all, MOST.mutants);
}

/** A helper or a fixture among the tests is not meant to fail. */
async function withNewCases(mirror: Mirror, { base, head }: Work, tests: string[]): Promise<string[]> {
  const suites: string[] = [];
  for (const path of tests.slice(0, MOST.sources))
    if (hasNewCase(path, (await mirror.diff(base, head, LIMITS.diff, [path])).text)) suites.push(path);
  return suites;
}
