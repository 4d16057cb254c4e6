import { clip } from '../../../domain/limits.ts';
import { inertText } from '../../../domain/text/inert.ts';
import { oneLine } from '../../../domain/text/markdown.ts';
import { fitMarkdown } from '../../trackers/marks.ts';
import { TITLE_LIMIT } from '../forge/forge.ts';

/** GitLab takes a million characters. This keeps a page readable, and is under that whatever is added below. */
const TEXT_LIMIT = 262_144;

/** A title that starts with "Draft:" would hold the merge request back. */
export function titleFor(title: string): string {
  return clip(inertText(oneLine(title)).replace(/^([[(]?[dw])(?=(raft|ip)\b)/i, '$1\u200b'), TITLE_LIMIT);
}

/** Inert Markdown. GitLab also runs a line such as `/merge` in a description or a comment, as a quick action. */
export function markdownFor(text: string): string {
  return fitMarkdown(text.replace(/\r\n?/g, '\n'), TEXT_LIMIT, null)
    .trim()
    .replace(/^([ \t]*)\/(?=\w)/gm, '$1\u200b/');
}
