// A report in words: what Jidoka adds to it, and how it reads where only our own Markdown is shown.
import { short } from '../card/work.ts';
import type { Citation, Written } from '../report/report.ts';
import { partsOf } from './code-blocks.ts';
import { bullets, code, fenced, paragraphs, plural } from './markdown.ts';

export function citationsLine({ cited, confirmed }: Pick<Written, 'cited' | 'confirmed'>): string {
  if (cited === 0) return 'It cites nothing that can be checked.';
  return `${confirmed} of ${plural(cited, 'citation')} confirmed.`;
}

export const doubtsText = (citations: Citation[]): string =>
  bullets(citations.map(({ text, problem }) => `${code(text)}: ${problem}`));

/** It goes above the report, so that no cut and no hurried reader loses it. */
export function checkedText(report: Written): string {
  if (report.backtest) return 'Jidoka measured this itself.';
  const doubts = report.citations.filter(({ verdict }) => verdict !== 'confirmed');
  const revision = report.revision > 1 ? `Revision ${report.revision}, written` : 'Written';
  return paragraphs(
    `${revision} at commit ${short(report.commit)}. ${citationsLine(report)}`,
    doubts.length > 0 && `Not confirmed:\n${doubtsText(doubts)}`,
  );
}

const TABLE = /^((?:\|[^\n]*(?:\n(?=\|)|$)){2,})/m;

function ownWords(markdown: string): string {
  return markdown
    .replace(/^#{1,6} +/gm, '#### ')
    .replace(/^( *)[*+] /gm, '$1- ')
    .replace(/(`+)[^\n]*?\1|(?<![\w*/])\*\*(?=[^\s*/])([^\n]*?[^\s*/])\*\*(?![\w*])/g, (all, _, bold) => bold ?? all);
}

/** For the tracker and the chat, which are given only code, bullets and headings. A table keeps its columns as a block. */
export function postedReport(report: Written): string {
  const prose = (text: string): string[] =>
    text.split(TABLE).map((piece, at) => (at % 2 ? fenced(piece) : ownWords(piece)));
  const parts = partsOf(report.report.replace(/\r\n?/g, '\n'));
  return paragraphs(
    checkedText(report),
    parts.flatMap(({ text, block }) => (block ? fenced(block.content) : prose(text))).join(''),
  );
}
