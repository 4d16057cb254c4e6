import { diffLines, diffWordsWithSpace } from 'diff';
import { memo, useMemo } from 'react';
import Markdown, { type Components, type Options } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Outside } from './small.tsx';
import { revealed } from './words.ts';

/** Markdown can be written to be slow to parse, so a longer text is shown as it is. */
const LONGEST = 20_000;
const COMPARE_FOR = 200;

/** These can load something, or show less than they hold. Switched off, they stay the characters that were typed. */
const HIDING = ['htmlFlow', 'htmlText', 'definition', 'labelStartImage', 'labelStartLink', 'table'];

const PLUGINS: Options['remarkPlugins'] = [
  remarkGfm,
  function literal(this: { data(): { micromarkExtensions?: unknown[] } }) {
    this.data().micromarkExtensions?.push({ disable: { null: HIDING } });
  },
];

const COMPONENTS: Components = {
  a: ({ href, children }) => (/^https?:/i.test(href ?? '') ? <Outside href={href}>{children}</Outside> : children),
  ...Object.fromEntries(['h1', 'h2', 'h3', 'h4', 'h5', 'h6'].map((heading) => [heading, 'strong'])),
  input: ({ checked }) => (checked ? '[x]' : '[ ]'),
};

/** Markdown that holds users' and models' words. */
export const Prose = memo(function Prose({ text }: { text: string }) {
  if (text.length > LONGEST) return <Plain text={text} />;
  return (
    <div className="prose">
      <Markdown remarkPlugins={PLUGINS} components={COMPONENTS}>
        {revealed(text)}
      </Markdown>
    </div>
  );
});

export const Plain = ({ text }: { text: string }) => <div className="verbatim">{revealed(text)}</div>;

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
