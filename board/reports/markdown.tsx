import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { Fragment, memo, type ReactNode } from 'react';
import { revealed } from '../../domain/text/markdown.ts';
import { Linked } from '../parts/prose.tsx';

const all = (tokens: Token[] = []): ReactNode =>
  tokens.map((token, nth) => <Fragment key={String(nth)}>{one(token as MarkedToken)}</Fragment>);

/** Whatever is not named here is shown as it was written: HTML, images, and the stars in `qty*unit*rate`. */
function one(token: MarkedToken): ReactNode {
  switch (token.type) {
    case 'space':
      return null;
    case 'hr':
      return <hr />;
    case 'heading':
      return token.depth < 3 ? <h2>{all(token.tokens)}</h2> : <h3>{all(token.tokens)}</h3>;
    case 'paragraph':
      return <p>{all(token.tokens)}</p>;
    case 'blockquote':
      return <blockquote className="said">{all(token.tokens)}</blockquote>;
    case 'code':
      return <pre>{token.text}</pre>;
    case 'codespan':
      return <code>{token.text}</code>;
    case 'strong':
      return token.raw.startsWith('**') ? <strong>{all(token.tokens)}</strong> : token.raw;
    case 'list':
      return <List list={token} />;
    case 'table':
      return <Table table={token} />;
    case 'text':
      return token.tokens ? all(token.tokens) : <Linked text={token.raw} />;
    default:
      return <Linked text={token.raw} />;
  }
}

function List({ list: { ordered, start, items } }: { list: Tokens.List }) {
  const rows = items.map(({ tokens, task, checked }, nth) => (
    <li key={String(nth)}>
      {task && (checked ? '[x] ' : '[ ] ')}
      {all(tokens)}
    </li>
  ));
  return ordered ? <ol start={Number(start)}>{rows}</ol> : <ul>{rows}</ul>;
}

function Table({ table: { header, rows } }: { table: Tokens.Table }) {
  const cells = (row: Tokens.TableCell[], Cell: 'th' | 'td'): ReactNode =>
    row.map(({ tokens }, nth) => <Cell key={String(nth)}>{all(tokens)}</Cell>);
  return (
    <table>
      <thead>
        <tr>{cells(header, 'th')}</tr>
      </thead>
      <tbody>
        {rows.map((row, nth) => (
          <tr key={String(nth)}>{cells(row, 'td')}</tr>
        ))}
      </tbody>
    </table>
  );
}

/** An agent's Markdown. It loads nothing, and a link reads as where it leads. */
export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return <div className="prose markdown">{all(Lexer.lex(revealed(text)))}</div>;
});
