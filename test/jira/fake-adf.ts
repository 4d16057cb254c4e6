import type { AdfNode } from '../../adapters/trackers/jira/adf.ts';

const INLINE = ['text', 'hardBreak'];
const NESTED = ['paragraph', 'codeBlock', 'bulletList', 'orderedList'];

/** What each node that the factory may write holds, after Atlassian's JSON Schema. A mention or an image is a mistake. */
const HOLDS: Record<string, string[]> = {
  doc: [...NESTED, 'heading', 'blockquote', 'rule', 'table', 'taskList', 'panel'],
  paragraph: INLINE,
  heading: INLINE,
  taskItem: INLINE,
  codeBlock: ['text'],
  bulletList: ['listItem'],
  orderedList: ['listItem'],
  taskList: ['taskItem'],
  listItem: NESTED,
  blockquote: NESTED,
  panel: ['paragraph'],
  table: ['tableRow'],
  tableRow: ['tableCell', 'tableHeader'],
  tableCell: ['paragraph'],
  tableHeader: ['paragraph'],
  text: [],
  hardBreak: [],
  rule: [],
};
const MAY_BE_EMPTY = ['doc', 'paragraph', 'heading', 'taskItem', 'codeBlock', 'hardBreak', 'rule'];

/** Throws where Jira would answer INVALID_INPUT. */
export function checkAdf({ type, text, marks = [], content = [] }: AdfNode): void {
  if (type === 'text' ? !text : content.length === 0 && !MAY_BE_EMPTY.includes(type))
    throw new Error(`An empty ${type}`);
  const kinds = marks.map((mark) => mark.type);
  if (kinds.includes('code') && kinds.some((kind) => kind !== 'code' && kind !== 'link'))
    throw new Error('Styled code');
  for (const child of content) {
    if (!HOLDS[type].includes(child.type)) throw new Error(`A ${child.type} in a ${type}`);
    checkAdf(child);
  }
}

export const doc = (...content: AdfNode[]) => ({ type: 'doc', version: 1, content });
export const node = (type: string, ...content: (AdfNode | string)[]): AdfNode => ({
  type,
  content: content.map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part)),
});

/** A document as a person would type it: plain paragraphs and line breaks. */
export function typed(text: string) {
  const lines = (paragraph: string) => paragraph.split(/\r?\n/).flatMap((line) => [{ type: 'hardBreak' }, line]);
  const paragraphs = text.split(/(?:\r?\n){2,}/).filter(Boolean);
  return doc(...paragraphs.map((paragraph) => node('paragraph', ...lines(paragraph).slice(1).filter(Boolean))));
}

/** What a reader sees of a document. */
export function shown({ type, text, content = [] }: AdfNode): string {
  if (type === 'hardBreak') return '\n';
  return text ?? content.map(shown).join(content.some((child) => child.text) ? '' : '\n\n');
}
