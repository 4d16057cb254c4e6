// The reports that cards have ended in. Each revision is an artifact of its own, which never changes.
import { clip } from '../limits.ts';
import { readAll } from '../overview/records.ts';
import { type Artifacts, readJson } from '../ports/artifacts.ts';
import type { ListedReport } from '../schemas/report.ts';
import { oneLine } from '../text/markdown.ts';
import type { Report } from './report.ts';

const EXCERPT = 200;

export const storeReport = (artifacts: Artifacts, report: Report): Promise<void> =>
  artifacts.put(`reports/${report.id}.json`, JSON.stringify(report));

/** Every revision in every project, the newest first. */
export async function readLibrary(artifacts: Artifacts): Promise<Report[]> {
  const reports = await readAll(artifacts, await artifacts.list('reports/'), readJson<Report>, () => true);
  return reports.sort((a, b) => b.at - a.at);
}

/** What has become of a report: its newest revision, or itself. */
export function latestOf(library: Report[], id: string): Report | undefined {
  const line = new Set([id]);
  for (const report of library.toSorted((a, b) => a.revision - b.revision)) {
    if (report.revises && line.has(report.revises)) line.add(report.id);
  }
  return library.find((report) => line.has(report.id));
}

const folded = (text: string): string => text.normalize('NFKC').toLowerCase();

/** The reports that no other revises, and that have every word of the search. Those with more of them in the title go first. */
export function searchLibrary(library: Report[], search = ''): ListedReport[] {
  const words = folded(search).split(/\s+/).filter(Boolean);
  const found = (...texts: string[]): number => {
    const text = words.length > 0 ? folded(texts.join('\n')) : '';
    return words.filter((word) => text.includes(word)).length;
  };
  const revised = new Set(library.map(({ revises }) => revises));
  return library
    .filter(({ id }) => !revised.has(id))
    .filter(({ key, title, question, report }) => found(key, title, question, report) === words.length)
    .sort((a, b) => found(b.title) - found(a.title))
    .map(({ question: _, citations: __, report, backtest, ...listed }) => ({
      ...listed,
      ...(backtest && { isBacktest: true as const }),
      excerpt: excerptOf(report, words),
    }));
}

function excerptOf(markdown: string, words: string[]): string {
  const prose = markdown.replace(/^\s*#+ .*\n/, '').trim() || markdown;
  const text = oneLine(prose.replace(/^ *(?:#+ |`{3,}.*)|\*\*|`/gm, '')).normalize('NFKC');
  const hit = words.map((word) => folded(text).indexOf(word)).find((at) => at >= 0) ?? 0;
  const from = hit < EXCERPT / 4 ? 0 : text.lastIndexOf(' ', hit - EXCERPT / 8) + 1;
  return clip((from > 0 ? '…' : '') + text.slice(from), EXCERPT);
}
