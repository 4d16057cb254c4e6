// The small pieces that every view is made of.

import { Children, Component, type ComponentProps, type MouseEvent, type ReactNode, useState } from 'react';
import { messageOf } from '../../domain/faults.ts';
import { spansIn } from '../../domain/text/literal.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { blocks, type Finding } from '../../domain/turn/roles.ts';
import type { Ask } from '../../domain/work-item/ask.ts';
import { go, type Route, withQuery } from '../state/page.ts';
import { clock, type Reading } from '../state/server.ts';
import { onBoard } from './on-board.ts';
import { ASK_TONES, askName, momentText, spanText, type Tone } from './words.ts';

export function Link({ to, ...rest }: { to: Route } & ComponentProps<'a'>) {
  function follow(event: MouseEvent): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  }
  return <a {...rest} href={withQuery('/', to)} onClick={follow} />;
}

/** A tracker gives its own addresses, so any that is not a web page's is left out. */
export function Outside({ href, children }: { href?: string | null; children: ReactNode }) {
  if (!href || !/^(https?:\/\/|\/api\/)/i.test(href)) return null;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** The second half of a double click is ignored, since another ask's button may be under the pointer by then. */
export function Button({ onClick, ...rest }: ComponentProps<'button'>) {
  return <button type="button" {...rest} onClick={(event) => event.detail < 2 && onClick?.(event)} />;
}

export function Badge({ tone = 'plain', children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export const AskBadge = ({ ask }: { ask: Ask }) => <Badge tone={ASK_TONES[ask.kind]}>{askName(ask)}</Badge>;

export function Age({ since }: { since: number }) {
  return (
    <time dateTime={new Date(since).toISOString()} title={momentText(since)}>
      {clock.use((now) => spanText(now - since))}
    </time>
  );
}

/** One of the factory's own lines, in which backticks mark code. With `as`, it fills an element of its own. */
export function Line({ text, as: Tag, className }: { text: string; as?: 'p' | 'span' | 'dd'; className?: string }) {
  const parts = spansIn(revealed(onBoard(text))).map((span, nth) =>
    span.isCode ? <code key={String(nth)}>{span.text}</code> : span.text,
  );
  return Tag ? <Tag className={className}>{parts}</Tag> : parts;
}

export function Alert({ tone = 'red', children }: { tone?: Tone; children: ReactNode }) {
  return (
    <div className={`alert ${tone}`} role={tone === 'red' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

/** A list under a heading. Where it has no rows, `empty` says why. */
export function Rows({ title, empty, children }: { title: string; empty?: string; children: ReactNode }) {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {empty && Children.count(children) === 0 ? (
        <Line as="p" className="panel empty" text={empty} />
      ) : (
        <ul className="panel rows">{children}</ul>
      )}
    </section>
  );
}

export function Pending({ reading: { error } }: { reading: Reading<unknown> }) {
  return <p className="empty">{error ? <Line text={error} /> : 'Loading…'}</p>;
}

export function Meter({ label, value, max }: { label: string; value: number; max: number }) {
  return <progress aria-label={label} value={Math.min(value, max)} max={max || 1} />;
}

/** The first of many items, and a button for the next ones. */
export function usePaged<T>(items: T[], size: number): [T[], ReactNode] {
  const [count, setCount] = useState(size);
  const left = items.length - count;
  const more = left > 0 && (
    <button type="button" className="quiet more" onClick={() => setCount(count + size * 2)}>
      Show more ({left} left)
    </button>
  );
  return [items.slice(0, count), more];
}

export function Severity({ finding }: { finding: Finding }) {
  const tone = blocks(finding) ? 'red' : finding.severity === 'minor' ? 'amber' : 'plain';
  return <Badge tone={tone}>{finding.severity}</Badge>;
}

/** Keeps a fault in one view from blanking the whole board. */
export class Boundary extends Component<{ children: ReactNode }, { error?: string }> {
  override state: { error?: string } = {};

  static getDerivedStateFromError = (error: unknown) => ({ error: messageOf(error) });

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <Alert>This cannot be shown: {error}. Reload the page.</Alert> : this.props.children;
  }
}
