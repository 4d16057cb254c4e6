// The files of other projects, for a plan's turns to read. They lie inside the checkout, which every agent can reach.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Work } from '../../domain/card/work.ts';
import { messageOf } from '../../domain/faults.ts';
import { bullets, code, commandText } from '../../domain/text/markdown.ts';
import { ALWAYS_PROTECTED } from '../../domain/turn/scope.ts';
import { checkoutFor } from '../workspace/checkouts.ts';
import { charterAt, type StepContext } from '../workspace/context.ts';

const FOLDER = 'jidoka-projects';

/** `commit` is null where this host could not read the project. */
export interface OtherProject {
  name: string;
  folder: string;
  commit: string | null;
  /** What its charter asks of a card, for the prompt. */
  rules?: string;
}

/** A plan may have no need of a project that is out of reach, so only a commit that was asked for has to be had. */
export async function copyProjects(context: StepContext, wanted: Record<string, Work | null>): Promise<OtherProject[]> {
  const { git } = await checkoutFor(context, 'work');
  await removeCopies(context);
  const copies: OtherProject[] = [];
  for (const [name, work] of Object.entries(wanted)) {
    const folder = `${FOLDER}/${name}`;
    try {
      const project = context.host.project(name);
      if (work) await project.mirror.ensureCommit(work.head, work.ref);
      const commit = work?.head ?? (await project.mirror.fetchBase()).tip;
      const { gate, release, protected: guarded } = await charterAt(project, commit);
      await project.mirror.copy(commit, join(git.dir, folder));
      const rules = bullets([
        `Its gate: ${gate.map(commandText).join(', ')}`,
        `Protected: ${[...ALWAYS_PROTECTED, ...guarded].map(code).join(', ')}`,
        release.length > 0
          ? `Each merge is released with: ${release.map(commandText).join(', ')}`
          : 'A merge releases nothing.',
      ]);
      copies.push({ name, folder, commit, rules });
    } catch (error) {
      if (work) throw error;
      context.log.line(`The project ${name} could not be read: ${messageOf(error)}`);
      copies.push({ name, folder, commit: null });
    }
  }
  return copies;
}

export async function removeCopies(context: StepContext): Promise<void> {
  const { git } = await checkoutFor(context, 'work');
  await rm(join(git.dir, FOLDER), { recursive: true, force: true });
}
