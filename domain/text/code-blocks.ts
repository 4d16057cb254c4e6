// Tells Markdown's fenced blocks from its prose, in one pass. A parser takes minutes over some texts.

const FENCE = /^([ \t>]*(?:[-*+] +|\d+[.)] +)?)(`{3,}(?!`)|~{3,}(?!~))([^`]*)$/;

/** A run of prose, or a block with its fences. Together, the parts' texts are the whole. */
export interface Part {
  text: string;
  block?: { language: string; content: string };
}

/** A block that is never closed runs to the end of its list or quote, or else of the text. */
export function partsOf(markdown: string): Part[] {
  let part: Part = { text: '' };
  const parts = [part];
  const begin = (next: Part): Part => {
    parts.push(next);
    return next;
  };
  let opened = { fence: '', nested: false };
  for (const line of markdown.split(/(?<=\n)/)) {
    const [, before = '', fence = '', rest = ''] = FENCE.exec(line) ?? [];
    if (part.block && fence.startsWith(opened.fence) && !rest.trim()) {
      part.text += line.trimEnd();
      part = begin({ text: line.slice(line.trimEnd().length) });
      continue;
    }
    if (part.block && opened.nested && /^[^\s>]/.test(line)) part = begin({ text: '' });
    if (part.block) part.block.content += line;
    else if (fence) {
      part = begin({ text: '', block: { language: rest.trim(), content: '' } });
      opened = { fence, nested: !/^ {0,3}$/.test(before) };
    }
    part.text += line;
  }
  return parts;
}

export const withoutCodeBlocks = (markdown: string): string =>
  partsOf(markdown)
    .map(({ text, block }) => (block ? '' : text))
    .join('');
