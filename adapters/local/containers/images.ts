// The images that a factory has pulled or built. It keeps a note of each, and removes no other.
import { mkdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { hashOf } from '../../../domain/hash.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { attempt } from '../../attempts.ts';
import { namesIn } from '../disk/files.ts';
import type { EngineCall } from './client.ts';
import { type Engine, findEngine } from './engine.ts';

const Words = z.array(z.string()).nullish();
const Inspected = z.object({
  Id: z.string().transform((id) => id.replace(/^(sha256:)?/, 'sha256:')),
  Size: z.number(),
  Config: z
    .object({
      Env: Words,
      User: z.string().nullish(),
      ExposedPorts: z.record(z.string(), z.unknown()).nullish(),
      Entrypoint: Words,
      Cmd: Words,
    })
    .nullish(),
});
export type Inspected = z.infer<typeof Inspected>;

const notesIn = (stateDir: string): string => join(stateDir, 'host', 'images');
const noteOf = (stateDir: string, name: string): string => join(notesIn(stateDir), hashOf(name, 16));

/** Null where the engine does not have it. */
async function inspectImage(engine: Engine, name: string): Promise<Inspected | null> {
  const json = await engine.call(['image', 'inspect', name]).catch((error) => {
    if (/no such image|image not known|failed to find image/i.test(error.message)) return null;
    throw error;
  });
  return json === null ? null : Inspected.parse(JSON.parse(json)[0]);
}

/** Gives the image, after `make` has made it if the engine lacked it. */
export async function ensureImage(engine: Engine, name: string, make: () => Promise<unknown>): Promise<Inspected> {
  const { stateDir } = engine;
  const note = noteOf(stateDir, name);
  const known = await inspectImage(engine, name);
  if (known) {
    attempt(() => utimesSync(note, new Date(), new Date()));
    return known;
  }
  // First, so that a kill leaves no image without a note.
  mkdirSync(notesIn(stateDir), { recursive: true });
  writeFileSync(note, name);
  await make().catch((error) => {
    rmSync(note, { force: true });
    throw error;
  });
  const made = await inspectImage(engine, name);
  if (!made) throw new Error(`${engine.kind} does not have ${name}, although it reported no fault.`);
  return made;
}

/** A name with no registry means Docker Hub, as it does to Docker. Podman would ask a person. */
function wholeName(name: string): string {
  if (/^([^/]*[.:][^/]*|localhost)\//.test(name)) return name;
  return `docker.io/${name.includes('/') ? '' : 'library/'}${name}`;
}

export function pullImage(engine: Engine, name: string, call: EngineCall): Promise<Inspected> {
  return ensureImage(engine, name, () => engine.call(['pull', wholeName(name)], call));
}

export interface KeptImage {
  /** Its name in the engine. */
  id: string;
  digest: string;
  /** In bytes. Images may share layers. */
  size: number;
  /** In milliseconds since 1970. */
  lastUse: number;
}

export async function listImages(stateDir: string, env: Surroundings['env']): Promise<KeptImage[]> {
  const notes = namesIn(notesIn(stateDir)).map((name) => join(notesIn(stateDir), name));
  const engine = notes.length > 0 ? await findEngine(stateDir, env).catch(() => null) : null;
  if (!engine) return [];
  const kept: KeptImage[] = [];
  for (const note of notes) {
    const noted = attempt(() => ({ id: readFileSync(note, 'utf8'), lastUse: statSync(note).mtimeMs }));
    const found = noted?.id ? await inspectImage(engine, noted.id) : null;
    if (noted && found) kept.push({ ...noted, digest: found.Id, size: found.Size });
  }
  return kept;
}

/** Rejects while a container uses it. A step that needs it later pulls or builds it again. */
export async function removeImage(stateDir: string, env: Surroundings['env'], id: string): Promise<void> {
  const note = noteOf(stateDir, id);
  if (!statSync(note, { throwIfNoEntry: false })) throw new Error(`This factory has not pulled or built ${id}.`);
  const engine = await findEngine(stateDir, env);
  if (await inspectImage(engine, id)) await engine.call(['rmi', id]);
  rmSync(note, { force: true });
}
