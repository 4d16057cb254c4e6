import type { Stored } from '../domain/attachments/store.ts';
import { hashOf } from '../domain/hash.ts';
import { byteLength, clip } from '../domain/limits.ts';
import type { NewCard, Upload } from '../domain/ports/tracker.ts';
import type { Report } from '../domain/report/report.ts';
import type { CardView } from '../domain/schemas/views.ts';
import { paragraphs } from '../domain/text/markdown.ts';
import { checkedText } from '../domain/text/report.ts';
import { lastLine } from '../domain/work-item/last-line.ts';

/** A longer report is attached, since a tracker and a brief both have a limit. Jira's is the lowest. */
const LONGEST_QUOTE = 12_000;

export interface Act {
  as: 'card' | 'plan';
  title?: string;
  /** What to do about the report. By default, what it recommends. */
  body?: string;
}

interface Filer {
  attach(file: Upload, project: string): Promise<Stored>;
  add(card: NewCard & { project: string }): Promise<CardView>;
  plan(plan: { id: string; title: string; brief: string; project: string }): Promise<CardView>;
}

/** Asking again in the same words gives the same card, unless that was dropped. */
export async function fileFromReport(client: Filer, report: Report, act: Act): Promise<CardView> {
  const { project } = report;
  const title = act.title?.trim() || `Act on: ${clip(report.title, 200)}`;
  const whole = paragraphs(checkedText(report), report.report);
  const quoted = whole.replace(/^/gm, '> ');
  const body = paragraphs(
    act.body?.trim() || 'Do what the report recommends.',
    `This follows the report of ${report.key}, "${report.title}". An agent wrote it, so check what you rely on.`,
    byteLength(quoted) <= LONGEST_QUOTE
      ? quoted
      : (await client.attach({ name: 'report.md', bytes: new TextEncoder().encode(whole) }, project)).line,
    lastLine('Follows', report.id),
  );

  const file = (id: string): Promise<CardView> =>
    act.as === 'plan' ? client.plan({ id, title, brief: body, project }) : client.add({ id, title, body, project });
  const id = `report-${hashOf([act.as, title, body], 24)}`;
  let card = await file(id);
  while (card.stage === 'dropped') card = await file(`${id}-${card.key}`);
  return card;
}
