import * as z from 'zod';
import type { Finding } from '../../../domain/schemas/outputs.ts';
import { unless } from '../../http/answer.ts';
import { withMark } from '../../trackers/marks.ts';
import { Text } from '../forge/forge.ts';
import { findingAtLine, findingsSummary, MOST_LINE_COMMENTS } from '../forge/reviews.ts';
import { type Gitlab, parsed, WHOLE_PAGES } from './api.ts';
import { postNote, readDiscussions, shows } from './discussions.ts';
import { readPull } from './merge-request.ts';
import { markdownFor } from './text.ts';

const Diffs = z.array(z.object({ old_path: z.string(), new_path: z.string(), diff: Text }));

/** GitLab names an unchanged line by both of its numbers. Null when the patch does not show the line. */
function linesAt(patch: string, line: number): { newLine: string; oldLine?: string } | null {
  let [before, after] = [0, 0];
  for (const text of patch.split('\n')) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (hunk) [before, after] = [Number(hunk[1]) - 1, Number(hunk[2]) - 1];
    if (/^[ -]/.test(text)) before++;
    if (/^[ +]/.test(text) && ++after === line) {
      return { newLine: String(after), ...(text.startsWith(' ') && { oldLine: String(before) }) };
    }
  }
  return null;
}

/** Each finding at a line is a thread of its own. The summary goes last, and so marks the review as shown. */
export async function ensureFindings(
  gitlab: Gitlab,
  number: number,
  { id, head, findings }: { id: string; head: string; findings: Finding[] },
): Promise<void> {
  if (findings.length === 0) return;
  const { api, project } = gitlab;
  const summary = { kind: 'findings', id };
  const discussions = await readDiscussions(gitlab, number);
  if (shows(discussions, summary)) return;
  const refs = (await readPull(gitlab, number))?.diffRefs;
  const diffs =
    refs?.head_sha === head ? await parsed(api.MergeRequests.allDiffs(project, number, WHOLE_PAGES), Diffs) : [];

  async function ensureAtLine(finding: Finding, place: number): Promise<boolean> {
    const mark = { kind: 'finding', id: `${id}.${place}` };
    if (shows(discussions, mark)) return true;
    const file = diffs.find(({ new_path }) => new_path === finding.file);
    const lines = file && finding.line && linesAt(file.diff, finding.line);
    if (!refs || !lines) return false;
    const position = {
      positionType: 'text',
      baseSha: refs.base_sha,
      startSha: refs.start_sha,
      headSha: head,
      oldPath: file.old_path,
      newPath: file.new_path,
      ...lines,
    } as const;
    const text = withMark(mark, markdownFor(findingAtLine(finding)));
    return (await unless([400], api.MergeRequestDiscussions.create(project, number, text, { position }))) !== null;
  }

  const others: Finding[] = [];
  for (const [place, finding] of findings.entries()) {
    if (place - others.length >= MOST_LINE_COMMENTS || !(await ensureAtLine(finding, place))) others.push(finding);
  }
  await postNote(gitlab, number, summary, findingsSummary(findings.length, others));
}
