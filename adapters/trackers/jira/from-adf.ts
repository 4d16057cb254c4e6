import type { BlockContent, Heading, List, ListItem, PhrasingContent, TableCell } from 'mdast';
import { gfmToMarkdown } from 'mdast-util-gfm';
import { defaultHandlers, type Options, toMarkdown } from 'mdast-util-to-markdown';
import { type AdfNode, plainText } from './adf.ts';

const WRITING: Options = {
  bullet: '-',
  rule: '-',
  extensions: [gfmToMarkdown({ tablePipeAlign: false })],
  handlers: {
    // Agents read this as the author's words, so `__init__` must not gain backslashes.
    text: ({ value }, _parent, { stack }) =>
      stack.includes('tableCell') ? value.replaceAll('|', '\\|').replaceAll('\n', '<br>') : value,
    link: (...given) => defaultHandlers.link(...given).replaceAll('\\&', '&'),
  },
};

const WRAPPERS = { strong: 'strong', em: 'emphasis', strike: 'delete' } as const;
const LISTS = ['bulletList', 'orderedList', 'taskList', 'decisionList'];

/** A node of a kind that is unknown here keeps its text. */
export function markdownOf({ content = [] }: AdfNode): string {
  return toMarkdown({ type: 'root', children: content.flatMap(blocksOf) }, WRITING)
    .replace(/\r\n?/g, '\n')
    .trimEnd();
}

const words = (value: string): PhrasingContent => ({ type: 'text', value });
const attribute = ({ attrs }: AdfNode, name: string) => String(attrs?.[name] ?? '');

function paragraphOf(nodes: AdfNode[]): BlockContent[] {
  const children = nodes.flatMap(phrasesOf);
  return children.length > 0 ? [{ type: 'paragraph', children }] : [];
}

function blocksOf(node: AdfNode): BlockContent[] {
  const { type, content = [] } = node;
  if (LISTS.includes(type)) return [listOf(node)];
  switch (type) {
    case 'paragraph':
    case 'caption':
      return paragraphOf(content);
    case 'heading': {
      const depth = (Number(node.attrs?.level) || 1) as Heading['depth'];
      return [{ type: 'heading', depth, children: content.flatMap(phrasesOf) }];
    }
    case 'codeBlock':
      return [{ type: 'code', lang: attribute(node, 'language').replace(/^text$/, ''), value: plainText(node) }];
    case 'blockquote':
    case 'panel':
      return [{ type: 'blockquote', children: content.flatMap(blocksOf) }];
    case 'rule':
      return [{ type: 'thematicBreak' }];
    case 'table':
      return [
        {
          type: 'table',
          children: content.map((row) => ({ type: 'tableRow', children: (row.content ?? []).map(cellOf) })),
        },
      ];
    default: {
      if (content.length === 0) return paragraphOf([node]);
      const title = paragraphOf([{ type: 'text', text: attribute(node, 'title') }]);
      return [...title, ...(content.some(({ text }) => text) ? paragraphOf(content) : content.flatMap(blocksOf))];
    }
  }
}

function listOf({ type, attrs, content = [] }: AdfNode): List {
  const children: ListItem[] = [];
  for (const item of content) {
    const previous = children.at(-1);
    // A list of tasks holds its sublist beside the item that it belongs to.
    if (previous && LISTS.includes(item.type)) previous.children.push(listOf(item));
    else {
      const checked = item.type === 'taskItem' ? item.attrs?.state === 'DONE' : null;
      const isInline = item.type === 'taskItem' || item.type === 'decisionItem';
      const blocks = isInline ? paragraphOf(item.content ?? []) : blocksOf(item);
      children.push({ type: 'listItem', spread: false, checked, children: blocks });
    }
  }
  return { type: 'list', ordered: type === 'orderedList', start: Number(attrs?.order ?? 1), spread: false, children };
}

/** A cell in Markdown has one line, so its blocks are joined with line-break tags. */
function cellOf(cell: AdfNode): TableCell {
  return { type: 'tableCell', children: [words(markdownOf(cell).replace(/\n+/g, '\n'))] };
}

function phrasesOf(node: AdfNode): PhrasingContent[] {
  if (node.text !== undefined) return markedText(node, node.text);
  const shown = wordsFor(node);
  return shown ? [words(shown)] : (node.content ?? []).flatMap(phrasesOf);
}

function wordsFor(node: AdfNode): string {
  const [text, alt] = [attribute(node, 'text'), attribute(node, 'alt')];
  switch (node.type) {
    case 'hardBreak':
      return '\n';
    case 'mention':
      return `@${text.replace(/^@/, '') || attribute(node, 'id')}`;
    case 'date':
      return new Date(Number(node.attrs?.timestamp)).toJSON()?.slice(0, 10) ?? '';
    case 'media':
    case 'mediaInline':
      return attribute(node, 'url') || `[attachment${alt && `: ${alt}`}]`;
    default:
      return text || attribute(node, 'url') || attribute(node, 'shortName');
  }
}

function markedText({ marks = [] }: AdfNode, text: string): PhrasingContent[] {
  // Markdown's emphasis cannot start or end with a space.
  const value = marks.length > 0 ? text.trim() : text;
  if (!value) return text ? [words(text)] : [];
  let phrase: PhrasingContent = marks.some(({ type }) => type === 'code')
    ? { type: 'inlineCode', value }
    : words(value);
  for (const { type, attrs } of marks) {
    const url = String(attrs?.href ?? '');
    if (type === 'link' && ![value, `mailto:${value}`].includes(url)) phrase = { type, url, children: [phrase] };
    else if (type === 'strong' || type === 'em' || type === 'strike')
      phrase = { type: WRAPPERS[type], children: [phrase] };
  }
  const start = text.indexOf(value);
  const around = (spaces: string) => (spaces ? [words(spaces)] : []);
  return [...around(text.slice(0, start)), phrase, ...around(text.slice(start + value.length))];
}
