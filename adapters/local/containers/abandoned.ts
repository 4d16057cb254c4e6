// The containers that a kill has left, or that nothing needs any more. No engine is asked unless there are some.
import { existsSync } from 'node:fs';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { isRunning } from '../shell/process-table.ts';
import { removeContainers, stopContainers } from './ending.ts';
import { findEngine } from './engine.ts';
import { type ContainerNote, notedContainers } from './notes.ts';

interface Factory {
  stateDir: string;
  env: Surroundings['env'];
}

/** How long a service has to put its data in order. */
export const GRACE_SECONDS = 10;

const isUnwanted = ({ owner, service }: ContainerNote): boolean =>
  service ? !existsSync(service.mark) : !isRunning(owner);

/** Those of dead processes, those of services whose checkout has gone, and those of all but these projects. */
export const unwantedContainers = (stateDir: string, projects: string[]): ContainerNote[] =>
  notedContainers(stateDir).filter(
    (note) => isUnwanted(note) || (note.service && !projects.includes(note.service.project)),
  );

/** Looks again once it has the engine, since a step may have taken one up meanwhile. */
export async function removeUnwanted({ stateDir, env }: Factory, projects: string[], only?: string): Promise<void> {
  const names = (): string[] =>
    namesOf(unwantedContainers(stateDir, projects)).filter((name) => name === (only ?? name));
  if (names().length > 0) await removeContainers(await findEngine(stateDir, env), names());
}

/** For a process that has not yet started a container. A service is only stopped, since it may hold a card's data. */
export async function endAbandoned({ stateDir, env }: Factory): Promise<void> {
  const notes = notedContainers(stateDir).filter(({ owner }) => !isRunning(owner));
  if (notes.length === 0) return;
  const engine = await findEngine(stateDir, env);
  await removeContainers(engine, namesOf(notes.filter(isUnwanted)));
  await stopContainers(engine, namesOf(notes.filter((note) => !isUnwanted(note))), GRACE_SECONDS);
}

const namesOf = (notes: ContainerNote[]): string[] => notes.map(({ name }) => name);
