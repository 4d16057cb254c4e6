import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import type { Blocker, Report, Tracker, TrackerCard } from 'jidoka';

export interface Row {
  title: string;
  body: string;
  priority?: number;
  blockedBy?: string[];
  labels?: string[];
  /** The factory writes these two. Remove `ending` to hand the card over again. */
  ending?: 'done' | 'dropped';
  report?: string;
}

function textOf({ key, status, ask, guidance, findings, report, pullRequest }: Report): string {
  const reply =
    ask &&
    `${ask.text}\njidoka ${ask.kind === 'question' ? 'answer' : ask.kind === 'park' ? 'retry' : 'approve'} ${key}`;
  return [status, reply, ...[...guidance, ...findings].map(({ text }) => text), report, pullRequest?.url]
    .filter(Boolean)
    .join('\n');
}

/** Cards in one JSON object, by key. */
export function jsonTracker(file: string): Tracker {
  const load = (): Map<string, Row> => new Map(Object.entries(JSON.parse(readFileSync(file, 'utf8'))));

  /** By a rename, so that a kill halfway loses no card. */
  function save(rows: Map<string, Row>): void {
    const draft = `${file}.${process.pid}`;
    writeFileSync(draft, JSON.stringify(Object.fromEntries(rows), null, 2));
    renameSync(draft, file);
  }

  function cardOf(key: string, row: Row, rows: Map<string, Row>): TrackerCard {
    const { title, body, priority = 3, blockedBy = [], labels = [], ending = 'open' } = row;
    const blockers = blockedBy.map(
      (other): Blocker => ({ key: other, state: rows.has(other) ? (rows.get(other)?.ending ?? 'open') : 'unknown' }),
    );
    const text = { title, body: body.replaceAll('\r\n', '\n') };
    return {
      key,
      ...text,
      url: null,
      priority,
      blockedBy: blockers,
      labels,
      trusted: true,
      problem: null,
      state: ending,
    };
  }

  return {
    async list() {
      const rows = load();
      return [...rows].filter(([, row]) => !row.ending).map(([key, row]) => cardOf(key, row, rows));
    },
    async read(key) {
      const rows = load();
      const row = rows.get(key);
      return row ? cardOf(key, row, rows) : null;
    },
    async ensureCard({ id, ...card }) {
      const rows = load();
      const row = rows.get(id) ?? card;
      save(rows.set(id, row));
      return cardOf(id, row, rows);
    },
    async ensureReport(report) {
      const { key, stage } = report;
      const rows = load();
      const row = rows.get(key);
      const ending = stage === 'done' || stage === 'dropped' ? stage : row?.ending;
      if (row) save(rows.set(key, { ...row, ending, report: textOf(report) }));
    },
  };
}
