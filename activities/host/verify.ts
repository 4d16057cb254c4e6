import { checksOf } from '../../domain/contract.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { VerifyResult, VerifyStep } from '../../domain/steps.ts';
import { WATCHDOG } from '../../domain/upkeep/orders.ts';
import { landingTrailer, pathList } from '../../domain/wording/change.ts';
import type { Work } from '../../domain/work.ts';
import { gateAlone } from './base.ts';
import { type Bench, inSlot } from './bench.ts';
import { thawedPaths } from './frozen.ts';
import { gate, passingOnBase } from './gate.ts';
import { overviewOf, scopeBreach } from './inspect.ts';

interface Merged {
  work: Work;
  conflicts: string[];
}

/** Takes in a person's pushes and the base, checks the scope, and runs the gate. */
export async function verify(bench: Bench, step: VerifyStep): Promise<VerifyResult> {
  const { project } = bench;
  const caughtUp = await inSlot(bench, bench.host.slots.git, step.priority, () => catchUp(project.mirror, step));
  if ('commit' in caughtUp) return { kind: 'merged', commit: caughtUp.commit };
  const { work, conflicts } = caughtUp;
  if (conflicts.length > 0) return { kind: 'conflict', work, paths: conflicts };

  const { base, head } = work;
  const files = await project.mirror.changes(base, head);
  if (files.length === 0) return { kind: 'empty', work };
  const breach = await scopeBreach(project, step.contract, base, files);
  if (breach) return { kind: 'outOfScope', work, text: breach };

  const thawed = await thawedPaths(project, step.frozen, head, files);
  if (thawed.length > 0) return { kind: 'thawed', work, text: `Frozen files have changed: ${pathList(thawed)}.` };

  const checks = checksOf(step.contract);
  // The frozen tests were tried on the base when they were written.
  const untried = checks.filter((check) => check !== project.frozenTests?.command);
  // What set-up builds from the source must not be the base's when the change is gated.
  const onBase = { commit: base, base, checks: untried, setUpOn: head };
  const passOnBase = step.tryChecksOnBase ? await passingOnBase(bench, onBase) : null;
  const { remembered: _, ...gated } = await gate(bench, {
    commit: head,
    base,
    checks,
    rank: step.priority,
    again: step.again,
  });
  // Between the watchdog's rounds, no card should pay to repair what it did not break.
  const redBase = gated.failure && project.policy.upkeep.includes(WATCHDOG) ? await gateAlone(bench, base) : null;
  return { kind: 'gated', work, gate: gated, passOnBase, redBase, overview: await overviewOf(bench, work, files) };
}

async function catchUp(mirror: Mirror, step: VerifyStep): Promise<Merged | { commit: string }> {
  const { branch, tip } = await mirror.fetchBase();
  await mirror.ensureCommit(step.work.head, step.work.ref);
  const landed = await mirror.findCommit(step.work.base, tip, landingTrailer(step.life));
  if (landed) return { commit: landed };

  let merged: Merged = { work: step.work, conflicts: [] };
  const pushed = step.branch && (await mirror.fetchRef(`refs/heads/${step.branch}`));
  if (pushed) {
    merged = await mergeIn(mirror, step.work, pushed, `Merge what was pushed to ${step.branch}`);
    if (merged.work.head !== step.work.head) merged.work = { ...merged.work, change: merged.work.head };
  }
  if (merged.conflicts.length === 0 && tip !== step.work.base) {
    merged = await mergeIn(mirror, merged.work, tip, `Merge ${branch}`);
    merged.work = { ...merged.work, base: tip };
  }
  if (merged.work.head === step.work.head) return merged;
  await mirror.push(merged.work.head, step.ref);
  return { ...merged, work: { ...merged.work, ref: step.ref } };
}

/** A conflict is committed with its markers, for a resolve turn on any host to find. */
async function mergeIn(mirror: Mirror, work: Work, commit: string, message: string): Promise<Merged> {
  if (await mirror.isAncestor(commit, work.head)) return { work, conflicts: [] };
  if (await mirror.isAncestor(work.head, commit)) return { work: { ...work, head: commit }, conflicts: [] };
  const { tree, conflicts } = await mirror.merge(work.head, commit);
  const head = await mirror.commit(tree, [work.head, commit], message);
  return { work: { ...work, head, change: conflicts.length > 0 ? head : work.change }, conflicts };
}
