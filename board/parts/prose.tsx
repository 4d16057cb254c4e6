import { diffLines, diffWordsWithSpace } from 'diff';
import { createContext, memo, type ReactNode, use, useMemo } from 'react';
import { blocksIn, spansIn } from '../../domain/text/literal.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { withQuery } from '../state/page.ts';
import { Outside } from './small.tsx';

const COMPARE_FOR = 200;
const ADDRESS = /(attachment:[0-9a-f]{32}|https?:\/\/[^\s<>()"]*[\w/])/;

/** The project whose attachments the texts within name. */
export const InProject = createContext<string | undefined>(undefined);

/** Text in which each address and each attachment is a link. A link always reads as where it leads. */
export function Linked({ text }: { text: string }): ReactNode {
  const project = use(InProject);
  return text.split(ADDRESS).map((part, nth) => {
    if (nth % 2 === 0) return part;
    const id = /^attachment:(.*)/.exec(part)?.[1];
    return (
      <Outside key={String(nth)} href={id ? withQuery(`/api/attachments/${id}`, { project }) : part}>
        {part}
      </Outside>
    );
  });
}

const spans = (text: string): ReactNode =>
  spansIn(text).map(({ text: part, isCode }, nth) =>
    isCode ? <code key={String(nth)}>{part}</code> : <Linked key={String(nth)} text={part} />,
  );

/** Lines, then perhaps a list, whose items may go on in lines that are set in. */
function Paragraph({ text }: { text: string }) {
  const [lead = '', ...items] = `\n${text}`.split('\n- ');
  const heading = /^\n#{2,6} (.*)$/.exec(lead)?.[1];
  return (
    <>
      {lead && <p>{heading ? <strong>{spans(heading)}</strong> : spans(lead.slice(1))}</p>}
      {items.length > 0 && (
        <ul>
          {items.map((item, nth) => (
            <li key={String(nth)}>{spans(item.replaceAll('\n  ', '\n'))}</li>
          ))}
        </ul>
      )}
    </>
  );
}

/** The factory's own text, which holds users' and models' words. Only code, bullets and headings are markup. */
export const Prose = memo(function Prose({ text }: { text: string }) {
  return (
    <div className="prose">
      {blocksIn(revealed(text)).map((block, nth) => {
        if (block.isCode) return <pre key={String(nth)}>{block.text}</pre>;
        const parts = block.text.split(/\n{2,}/).map((part) => part.replace(/^\n|\n$/g, ''));
        return parts.map((part, at) => part && <Paragraph key={`${String(nth)} ${String(at)}`} text={part} />);
      })}
    </div>
  );
});

export const Plain = ({ text }: { text: string }) => (
  <div className="verbatim">
    <Linked text={revealed(text)} />
  </div>
);

/** One text with the words that left it and the words that came. */
export function Changed({ before, after }: { before: string; after: string }) {
  const parts = useMemo(
    () => diffWordsWithSpace(before, after, { timeout: COMPARE_FOR }) ?? diffLines(before, after),
    [before, after],
  );
  return (
    <div className="verbatim changed">
      {parts.map(({ value, added, removed }, nth) => {
        const Mark = added ? 'ins' : removed ? 'del' : 'span';
        return <Mark key={String(nth)}>{revealed(value)}</Mark>;
      })}
    </div>
  );
}
