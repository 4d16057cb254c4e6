// What keeps a turn's work from being pushed.
import { posix } from 'node:path';
import { setImmediate as pause } from 'node:timers/promises';
import { type FileChange, pathsOf } from '../../domain/card/work.ts';
import type { Blob, Mirror } from '../../domain/ports/git.ts';
import type { FoundSecret } from '../../domain/ports/host.ts';
import { bullets, code } from '../../domain/text/markdown.ts';
import { covering } from '../../domain/turn/scope.ts';
import type { StepContext } from '../workspace/context.ts';

const SMALLEST_WIPE = 20;
const MB = 1024 * 1024;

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
  const blobs = await newContents(mirror, start, head);
  const isLarge = ({ size }: Blob): boolean => size > guards.fileMb * MB;
  for (const { path, size } of blobs.filter(isLarge))
    hazards.push(`${code(path)} is ${(size / MB).toFixed(1)} MB, and \`guards.fileMb\` is ${guards.fileMb}.`);
  const scanned = blobs.filter((blob) => !isLarge(blob) && !mayHoldSecrets(blob.path));
  hazards.push(...(await addedSecrets(context, { base, start }, scanned)));
  if (hazards.length === 0) return null;
  return `The turn's work was not kept, and nothing was pushed.\n\n${bullets(hazards.slice(0, 20))}`;
}

/** A file that was only moved or copied brings nothing that the repository lacks. */
async function newContents(mirror: Mirror, start: string, head: string): Promise<Blob[]> {
  const [blobs, before] = await Promise.all([mirror.newBlobs(start, head), mirror.listFiles(start)]);
  const fresh = new Set(blobs.map(({ id }) => id));
  for (const { id } of before) fresh.delete(id);
  return blobs.filter(({ id }) => fresh.has(id));
}

/** One that its file or the base had already is not added, such as a made-up key that a new test takes from another. */
async function addedSecrets(
  { host, project }: StepContext,
  { base, start }: { base: string; start: string },
  blobs: Blob[],
): Promise<string[]> {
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
  const onBase = new Set(await mirror.wordsAt(base, found.flatMap(linesOf)));
  const said = found
    .filter((secret) => !linesOf(secret).every((line) => onBase.has(line)))
    .map(({ path, kind, line }) => `${code(`${path}:${line}`)} adds what looks like a secret (${kind}).`);
  return [...new Set(said)];
}

const linesOf = ({ text }: FoundSecret): string[] => text.split(/[\n\0]/).flatMap((line) => line.trim() || []);
