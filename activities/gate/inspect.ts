import { posix } from 'node:path';
import { setImmediate as pause } from 'node:timers/promises';
import type { Contract } from '../../domain/card/contract.ts';
import type { FileChange, Overview, Redefinition, Work } from '../../domain/card/work.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { definitionOf, redefinitions, type Tree } from '../../domain/gate/definition.ts';
import { commandsOf } from '../../domain/gate/services.ts';
import { isTest, weakenedTests } from '../../domain/gate/weakened-tests.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Blob, Mirror } from '../../domain/ports/git.ts';
import type { FoundSecret } from '../../domain/ports/host.ts';
import { bullets, code } from '../../domain/text/markdown.ts';
import { breachOf, covering } from '../../domain/turn/scope.ts';
import { diffRef } from '../../domain/work-item/names.ts';
import { summaryOf } from '../evidence/overview.ts';
import { charterAt, type HostProject, type StepContext } from '../workspace/context.ts';

const FILES_SHOWN = 50;
const SMALLEST_WIPE = 20;
const PATHS_AT_ONCE = 200;
const MB = 1024 * 1024;

export const pathsOf = (files: readonly { path: string }[]): string[] => files.map(({ path }) => path);

export async function scopeBreach(
  project: HostProject,
  contract: Contract,
  base: string,
  files: FileChange[],
): Promise<string | null> {
  return breachOf(pathsOf(files), contract, (await charterAt(project, base)).protected);
}

/** Gives the artifact that holds it. */
export async function storePatch({ host, project, step }: StepContext, { base, head }: Work): Promise<string> {
  const diff = diffRef(step, step.runId, head);
  const { text, whole } = await project.mirror.diff(base, head, LIMITS.patch);
  await host.artifacts.put(
    diff,
    host.mask(whole ? text : `${text}\nThe rest is cut off. See git diff ${base} ${head}\n`),
  );
  return diff;
}

/** Stores the patch, and sums it up. */
export async function overviewOf(context: StepContext, work: Work, files: FileChange[]): Promise<Overview> {
  const { project } = context;
  const { base, head } = work;
  const diff = await storePatch(context, work);
  const weakened = await weakenedTestsIn(project.mirror, base, head, files);
  const redefined = (await checkChanges(project, base, head)).slice(0, FILES_SHOWN);
  const summary = await summaryOf(project.mirror, work, files);
  return {
    ...summary,
    files: files.slice(0, FILES_SHOWN),
    fileCount: files.length,
    weakenedTests: weakened,
    redefined,
    diff,
  };
}

export async function weakenedTestsIn(
  mirror: Mirror,
  base: string,
  head: string,
  files: FileChange[],
): Promise<string[]> {
  const tests = files.filter(({ path }) => isTest(path));
  const kept = pathsOf(tests.filter(({ status }) => status !== 'deleted'));
  const lines = weakenedTests(tests, await patchesOf(mirror, base, head, kept));
  return lines.length > FILES_SHOWN
    ? [...lines.slice(0, FILES_SHOWN), `And ${lines.length - FILES_SHOWN} more such.`]
    : lines;
}

/** Each file's own patch. One that its batch has cut off, or whose name git has quoted, is asked for alone. */
async function patchesOf(mirror: Mirror, base: string, head: string, paths: string[]): Promise<Map<string, string>> {
  const patches = new Map<string, string>();
  for (let first = 0; first < paths.length; first += PATHS_AT_ONCE) {
    const batch = paths.slice(first, first + PATHS_AT_ONCE);
    const { text, whole } = await mirror.diff(base, head, LIMITS.patch, batch);
    const sections = whole ? `\n${text}`.split('\ndiff --git ') : [];
    for (const path of batch) {
      const header = `a/${path} b/${path}\n`;
      const own = sections.filter((section) => section.startsWith(header)).join('\n');
      patches.set(path, own || (await mirror.diff(base, head, LIMITS.patch, [path])).text);
    }
  }
  return patches;
}

/** Why the commits from `start` to `head` must not leave this host, or null. `files` is the card's whole change. */
export async function hazardIn(
  context: StepContext,
  base: string,
  start: string,
  head: string,
  files: FileChange[],
): Promise<string | null> {
  const { mirror, guards } = context.project;
  const hazards: string[] = [];
  const named = (status: FileChange['status']): string[] =>
    files.flatMap((file) => (file.status === status ? posix.basename(file.path) : []));
  // A file whose name turns up in another folder was moved.
  const added = new Set(named('added'));
  const deleted = named('deleted').filter((name) => !added.has(name)).length;
  if (deleted >= SMALLEST_WIPE) {
    const total = (await mirror.listFiles(base)).length;
    if (deleted > total / 2) hazards.push(`It deletes ${deleted} of the repository's ${total} files.`);
  }
  const mayHoldSecrets = covering(guards.secretsAllowedIn);
  const blobs = await mirror.newBlobs(start, head);
  const isLarge = ({ size }: Blob): boolean => size > guards.fileMb * MB;
  for (const { path, size } of blobs.filter(isLarge))
    hazards.push(`${code(path)} is ${(size / MB).toFixed(1)} MB, and \`guards.fileMb\` is ${guards.fileMb}.`);
  const scanned = blobs.filter((blob) => !isLarge(blob) && !mayHoldSecrets(blob.path));
  hazards.push(...(await addedSecrets(context, start, scanned)));
  if (hazards.length === 0) return null;
  return `The turn's work was not kept, and nothing was pushed.\n\n${bullets(hazards.slice(0, 20))}`;
}

async function addedSecrets({ host, project }: StepContext, start: string, blobs: Blob[]): Promise<string[]> {
  const { mirror } = project;
  let found: (FoundSecret & { path: string })[] = [];
  let scans = 0;
  for await (const { blob, text, linesBefore } of mirror.readTexts(blobs)) {
    for (const secret of await host.scanner.scan(blob.path, text))
      found.push({ ...secret, path: blob.path, line: secret.line + linesBefore });
    // The host's heartbeats must not wait for thousands of files.
    if (++scans % 50 === 0) await pause();
  }
  if (found.length === 0) return [];
  const suspects = new Set(pathsOf(found));
  const earlier = (await mirror.listFiles(start)).filter(({ path, size }) => suspects.has(path) && size > 0);
  for await (const part of mirror.readTexts(earlier))
    found = found.filter(({ path, text }) => path !== part.blob.path || !part.text.includes(text));
  const said = found.map(
    ({ path, kind, line }) => `${code(`${path}:${line}`)} adds what looks like a secret (${kind}).`,
  );
  return [...new Set(said)];
}

// Whether a change alters what checks it.

export async function treeAt(mirror: Mirror, commit: string): Promise<Tree> {
  return {
    paths: pathsOf(await mirror.listFiles(commit)),
    read: async (path) => (await mirror.readFile(commit, path)) ?? '',
  };
}

async function changesTo(
  mirror: Mirror,
  commands: string[],
  imports: Parameters<typeof definitionOf>[2],
  { base, from, to }: { base: string; from: string; to: string },
): Promise<Redefinition[]> {
  if (from === to || commands.length === 0) return [];
  const [definition, before, after, changes] = await Promise.all([
    treeAt(mirror, base).then((tree) => definitionOf(commands, tree, imports)),
    treeAt(mirror, from),
    treeAt(mirror, to),
    mirror.changes(from, to),
  ]);
  return redefinitions(definition, pathsOf(changes), before, after);
}

/** What `head` changes of all that the base's charter runs. */
export async function checkChanges(project: HostProject, base: string, head: string): Promise<Redefinition[]> {
  const charter = await charterAt(project, base);
  const { setup, gate, teardown, release, health, rollback, preCommit, commitCheck } = charter;
  const hooks = [...preCommit, ...commitCheck, ...charter.stopHooks.map(({ command }) => command)];
  const commands = [setup, gate, teardown, release, health, rollback, hooks, commandsOf(charter.services)].flat();
  const range = { base, from: base, to: head };
  const checks = await changesTo(project.mirror, commands, 'not the product', range);
  const withSecrets = project.setupEnv.length > 0 ? await changesTo(project.mirror, setup, 'all', range) : [];
  return [...checks, ...withSecrets.filter(({ path }) => !checks.some((other) => other.path === path))];
}

/** Whether set-up would run something of the card's that is not as it was in `approved`, a commit that a person saw. */
export async function hasUnseenSetUp(
  { mirror }: HostProject,
  { setup }: Charter,
  { base, commit, approved }: { base: string; commit: string; approved?: string },
): Promise<boolean> {
  const changed = await changesTo(mirror, setup, 'all', { base, from: base, to: commit });
  if (changed.length === 0) return false;
  if (!approved || !(await mirror.commitNamed(approved))) return true;
  // The approved scripts may call files that the base's did not.
  return (await changesTo(mirror, setup, 'all', { base: approved, from: approved, to: commit })).length > 0;
}
