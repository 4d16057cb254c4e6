// Whether a change alters what checks it.

import { pathsOf, type Redefinition } from '../../domain/card/work.ts';
import type { Charter } from '../../domain/gate/charter.ts';
import { definitionOf, redefinitions } from '../../domain/gate/definition.ts';
import { commandsOf } from '../../domain/gate/services.ts';
import type { Tree } from '../../domain/gate/tree.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import { charterAt, type HostProject } from '../workspace/context.ts';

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
