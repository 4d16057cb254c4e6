import { requireUtf8 } from '../../domain/gate/charter.ts';
import type { Blob } from '../../domain/ports/git.ts';
import { RULES_FOLDER } from '../../domain/upkeep/lessons.ts';
import type { HostProject } from '../workspace/context.ts';

async function ruleFiles({ mirror }: HostProject, commit: string): Promise<Blob[]> {
  return (await mirror.listFiles(commit)).filter(
    ({ path }) => path.startsWith(`${RULES_FOLDER}/`) && /\.md$/i.test(path),
  );
}

export async function rulesAt(project: HostProject, commit: string): Promise<{ path: string; text: string }[]> {
  const files = await ruleFiles(project, commit);
  return Promise.all(
    files.map(async ({ path, id }) => ({ path, text: requireUtf8(path, await project.mirror.readBlob(id)).trim() })),
  );
}

export async function readRule(project: HostProject, path: string): Promise<string | null> {
  const rules = await rulesAt(project, (await project.mirror.fetchBase()).tip);
  return rules.find((rule) => rule.path === path)?.text ?? null;
}

/** An old commit with today's rules and these changes to them. It exists on this host alone. */
export async function withRules(
  project: HostProject,
  commit: string,
  changes: Record<string, string | null>,
): Promise<string> {
  const { mirror } = project;
  const { tip } = await mirror.fetchBase();
  const blobs: Record<string, string | null> = {};
  for (const { path } of await ruleFiles(project, commit)) blobs[path] = null;
  for (const { path, id } of await ruleFiles(project, tip)) blobs[path] = id;
  for (const [path, text] of Object.entries(changes)) blobs[path] = text && (await mirror.writeBlob(`${text}\n`));
  return mirror.commit(await mirror.overlay(commit, blobs), [commit], 'Set out the rules');
}
