import { posix } from 'node:path';
import type { Contract } from '../../domain/card/contract.ts';
import type { FileChange, Overview, Work } from '../../domain/card/work.ts';
import { isTest, weakenedTests } from '../../domain/gate/weakened-tests.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Blob, Mirror } from '../../domain/ports/git.ts';
import type { FoundSecret } from '../../domain/ports/secrets.ts';
import { bullets, code } from '../../domain/text/markdown.ts';
import { breachOf, covering } from '../../domain/turn/scope.ts';
import { diffRef } from '../../domain/work-item/names.ts';
import { charterAt } from '../workspace/checkouts.ts';
import type { StepContext } from '../workspace/context.ts';
import type { HostProject } from '../workspace/host.ts';
import { checkChanges } from './definition.ts';

const FILES_SHOWN = 50;
const SMALLEST_WIPE = 20;
const MB = 1024 * 1024;

export const pathsOf = (files: { path: string }[]): string[] => files.map(({ path }) => path);

export async function scopeBreach(
  project: HostProject,
  contract: Contract,
  base: string,
  files: FileChange[],
): Promise<string | null> {
  return breachOf(pathsOf(files), contract, (await charterAt(project, base)).protected);
}

/** Stores the patch, and sums it up. */
export async function overviewOf(
  { host, project, step }: StepContext,
  { base, head }: Work,
  files: FileChange[],
): Promise<Overview> {
  const diff = diffRef(step, step.runId, head);
  const { text, whole } = await project.mirror.diff(base, head, LIMITS.patch);
  await host.artifacts.put(
    diff,
    host.mask(whole ? text : `${text}\nThe rest is cut off. See git diff ${base} ${head}\n`),
  );
  const weakened = await weakenedTestsIn(project.mirror, base, head, files);
  const redefined = (await checkChanges(project, base, head)).slice(0, FILES_SHOWN);
  return { files: files.slice(0, FILES_SHOWN), fileCount: files.length, weakenedTests: weakened, redefined, diff };
}

export async function weakenedTestsIn(
  mirror: Mirror,
  base: string,
  head: string,
  files: FileChange[],
): Promise<string[]> {
  const tests = files.filter(({ path }) => isTest(path));
  const patches = new Map<string, string>();
  for (const { path, status } of tests) {
    if (status !== 'deleted') patches.set(path, (await mirror.diff(base, head, LIMITS.patch, [path])).text);
  }
  const lines = weakenedTests(tests, patches);
  return lines.length > FILES_SHOWN
    ? [...lines.slice(0, FILES_SHOWN), `And ${lines.length - FILES_SHOWN} more such.`]
    : lines;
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
  for (const blob of await mirror.newBlobs(start, head)) {
    if (blob.size > guards.fileMb * MB) {
      hazards.push(
        `${code(blob.path)} is ${(blob.size / MB).toFixed(1)} MB, and \`guards.fileMb\` is ${guards.fileMb}.`,
      );
    } else if (!mayHoldSecrets(blob.path)) hazards.push(...(await addedSecrets(context, start, blob)));
  }
  if (hazards.length === 0) return null;
  return `The turn's work was not kept, and nothing was pushed.\n\n${bullets(hazards.slice(0, 20))}`;
}

async function addedSecrets({ host, project }: StepContext, start: string, blob: Blob): Promise<string[]> {
  const { mirror } = project;
  let found: FoundSecret[] = [];
  for await (const { text, linesBefore } of mirror.readText(blob)) {
    for (const secret of await host.scanner.scan(blob.path, text))
      found.push({ ...secret, line: secret.line + linesBefore });
  }
  if (found.length === 0) return [];
  const earlier = (await mirror.listFiles(start)).find(({ path, size }) => path === blob.path && size > 0);
  for await (const part of earlier ? mirror.readText(earlier) : [])
    found = found.filter(({ text }) => !part.text.includes(text));
  const said = found.map(
    ({ kind, line }) => `${code(`${blob.path}:${line}`)} adds what looks like a secret (${kind}).`,
  );
  return [...new Set(said)];
}
