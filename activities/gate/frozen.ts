// Acceptance tests that one role writes first, and that no other may change.
import { type FileChange, pathsOf } from '../../domain/card/work.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { FrozenFiles } from '../../domain/steps.ts';
import { code, pathList } from '../../domain/text/markdown.ts';
import type { Draft } from '../../domain/turn/roles.ts';
import { covering } from '../../domain/turn/scope.ts';
import type { Objection } from '../../domain/turn/step.ts';
import type { HostProject, StepContext } from '../workspace/context.ts';
import { tryOnBase } from './gate.ts';

export const frozenGlobs = ({ frozenTests }: HostProject): string[] =>
  frozenTests ? [...frozenTests.files, ...frozenTests.config] : [];

export function withFrozenTests({ frozenTests }: HostProject, draft: Draft): Draft {
  if (!frozenTests) return draft;
  const { command, files } = frozenTests;
  const others = draft.acceptance.filter(({ check }) => check !== command);
  return {
    ...draft,
    acceptance: [...others, { text: 'The frozen acceptance tests pass.', check: command }],
    scope: { ...draft.scope, in: [...new Set([...draft.scope.in, ...files])] },
  };
}

/** Each path's blob in the commit, or null where it has none. */
export async function blobsAt(mirror: Mirror, commit: string, paths: string[]): Promise<FrozenFiles> {
  const files = await mirror.filesByPath(commit);
  return Object.fromEntries(paths.map((path) => [path, files.get(path)?.id ?? null]));
}

/** Takes what the test role wrote between `from` and `head`, if that is only tests and they fail on the base. */
export async function freeze(
  context: StepContext,
  base: string,
  from: string,
  head: string,
): Promise<{ objection: Objection } | { frozen: FrozenFiles }> {
  const { project } = context;
  const { mirror, frozenTests } = project;
  if (!frozenTests) return { frozen: {} };
  const isFrozen = covering(frozenGlobs(project));
  const stray = pathsOf(await mirror.changes(from, head)).filter((path) => !isFrozen(path));
  if (stray.length > 0) {
    return {
      objection: { kind: 'scope', text: `The test role writes only tests, and it changed ${pathList(stray)}.` },
    };
  }

  const frozen = await blobsAt(mirror, head, pathsOf(await mirror.changes(base, head)).filter(isFrozen));
  const testsAlone = await mirror.commit(await mirror.overlay(base, frozen), [base], 'The tests alone');
  const onBase = { commit: testsAlone, base, checks: [frozenTests.command] };
  if (Object.keys(frozen).length > 0 && (await tryOnBase(context, onBase)).passing.length === 0) return { frozen };
  const text = `${code(frozenTests.command)} has no new test that fails without the change, so it would prove nothing.`;
  return { objection: { kind: 'claim', text } };
}

/** The tests and runner's files that are not as the test role left them. `files` is the card's whole change. */
export async function thawedPaths(
  project: HostProject,
  frozen: FrozenFiles | null,
  head: string,
  files: FileChange[],
): Promise<string[]> {
  if (!frozen || !project.frozenTests) return [];
  const paths = [...new Set([...Object.keys(frozen), ...pathsOf(files).filter(covering(frozenGlobs(project)))])];
  const now = await blobsAt(project.mirror, head, paths);
  return paths.filter((path) => now[path] !== frozen[path]);
}
