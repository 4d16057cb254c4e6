// What the reviewer is shown of a change.

import { pathsOf } from '../../domain/card/work.ts';
import { isLockFile } from '../../domain/evidence/dependencies.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import { redefinedText } from '../../domain/text/change.ts';
import { bullets, commandText, fenced, paragraphs, pathList } from '../../domain/text/markdown.ts';
import { filePatches } from '../../domain/text/patch.ts';
import { gapLines } from '../../domain/text/probe.ts';
import { findingText } from '../../domain/text/status-update.ts';
import { instructsAgents } from '../../domain/turn/scope.ts';
import type { EarlierReview, Resolution, TurnStep } from '../../domain/turn/step.ts';
import { checkChanges } from '../gate/check-changes.ts';
import { weakenedTestsIn } from '../gate/inspect.ts';
import type { HostProject } from '../workspace/context.ts';
import type { Start } from './agent.ts';

/** Git lists files by path, so a lock file or a generated one could push all the source out. They go last. */
async function diffWithin(mirror: Mirror, from: string, to: string, bytes: number): ReturnType<Mirror['diff']> {
  const diff = await mirror.diff(from, to, LIMITS.patch);
  if (Buffer.byteLength(diff.text) <= bytes) return diff;
  const files = filePatches(`${diff.text.trimEnd()}\n`).sort((a, b) => a.length - b.length);
  const isLock = (file: string): boolean => isLockFile(file.split('\n', 1)[0] ?? '');
  const ordered = [...files.filter((file) => !isLock(file)), ...files.filter(isLock)].join('');
  return { text: Buffer.from(ordered).toString('utf8', 0, bytes), whole: false };
}

export async function diffAlone(mirror: Mirror, { base, head }: Start): Promise<Record<string, unknown>> {
  const { text, whole } = await diffWithin(mirror, base, head, LIMITS.diff);
  return { diff: fenced(text), cutFiles: !whole && pathList(pathsOf(await mirror.changes(base, head)), 500) };
}

export async function changeUnderReview(
  project: HostProject,
  { checked, earlierReview, gaps, explanation, secondLook, resolutions = [] }: TurnStep,
  start: Start,
): Promise<Record<string, unknown>> {
  const { mirror } = project;
  const { base, head } = start;
  const [files, diff] = await Promise.all([mirror.changes(base, head), diffAlone(mirror, start)]);
  const { weakenedTests } = await weakenedTestsIn(mirror, base, head, files);
  const redefined = await checkChanges(project, base, head);
  const commands = (list: string[] = []): string | false => list.length > 0 && fenced(bullets(list.map(commandText)));
  return {
    head,
    checked: commands(checked?.commands),
    passOnBase: commands(checked?.passOnBase),
    redefined: redefined.length > 0 && redefinedText(redefined),
    ...diff,
    gaps: gaps && fenced(bullets(gapLines(gaps))),
    secondLook,
    explanation: explanation && fenced(explanation),
    agentFiles: pathList(pathsOf(files).filter(instructsAgents), 50),
    weakenedTests: weakenedTests.length > 0 && bullets(weakenedTests),
    resolutions: paragraphs(...(await Promise.all(resolutions.map((each) => resolutionText(mirror, each))))),
    earlier: earlierReview && (await sinceReview(mirror, earlierReview, start)),
  };
}

/** Empty when nothing differs. */
async function patch(mirror: Mirror, from: string, to: string): Promise<string> {
  const { text, whole } = await diffWithin(mirror, from, to, LIMITS.diff / 4);
  return text && paragraphs(fenced(text), !whole && 'That is cut short.');
}

/** After a force-push, a host that is new to the card lacks its earlier commits. */
const areHere = async (mirror: Mirror, ...commits: string[]): Promise<boolean> =>
  (await Promise.all(commits.map((commit) => mirror.commitNamed(commit)))).every(Boolean);

async function resolutionText(mirror: Mirror, { from, to }: Resolution): Promise<string | false> {
  if (!(await areHere(mirror, from, to))) return false;
  return (
    (await patch(mirror, from, to)) || `The conflict in commit ${from} was settled by leaving the files as they were.`
  );
}

async function sinceReview(mirror: Mirror, earlier: EarlierReview, { base, head }: Start): Promise<object> {
  const findings = earlier.findings.map((finding, index) => `${index + 1}. ${findingText(finding)}`);
  const comparable =
    (await areHere(mirror, earlier.base, earlier.head)) && (await mirror.isAncestor(earlier.base, base));
  // What the base has gained since is no part of the change.
  const reviewed = comparable && (earlier.base === base ? earlier.head : (await mirror.merge(earlier.head, base)).tree);
  const since = reviewed && (await patch(mirror, reviewed, head));
  return {
    commit: earlier.head,
    found: findings.length > 0 && fenced(findings.join('\n')),
    since,
    unchanged: since === '',
  };
}
