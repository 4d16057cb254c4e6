// A project's past cards, reports and facts, as something to search.

import MiniSearch from 'minisearch';
import { short } from '../card/work.ts';
import { clip } from '../limits.ts';
import type { CardRecord } from '../overview/record.ts';
import type { Fact } from '../schemas/fact.ts';
import type { Report } from '../schemas/report.ts';
import { oneLine, paragraphs } from '../text/markdown.ts';
import { mergeOf } from '../work-item/state.ts';
import { factLine } from './choice.ts';
import type { Repeat } from './recalled.ts';
import { likeness, wordsIn } from './words.ts';

export interface Entry {
  id: string;
  /** The key of the card that it is, or that it came from. */
  key: string;
  title: string;
  text: string;
  /** What a search shows of it. */
  shown: string;
  card?: { state: 'open' | 'merged' | 'dropped'; body: string };
}

const INDEXED = { card: 1000, report: 20_000, query: 300 };
const SHOWN = { results: 8, card: 1200, report: 3000 };
/** How alike two cards have to be, in their titles or in their whole texts. */
const REPEAT = { title: 0.85, text: 0.75 };

export function cardEntry(card: CardRecord): Entry {
  const { key, source, contract, overview, outcome } = card;
  const merge = mergeOf(card);
  const state = merge ? 'merged' : outcome ? 'dropped' : 'open';
  const body = clip(source.body, INDEXED.card);
  const files = overview?.files
    .slice(0, 10)
    .map(({ path }) => path)
    .join(', ');
  const text = paragraphs(body, contract && clip(contract.outcome, INDEXED.card), files && `Files: ${files}`);
  const ending = merge ? `merged as ${short(merge.commit)}` : outcome ? clip(oneLine(card.status), 200) : 'open';
  const shown = clip(`Card ${key} (${ending}): ${oneLine(source.title)}\n${text}`, SHOWN.card);
  return { id: `card ${key}`, key, title: source.title, text, shown, card: { state, body } };
}

export const reportEntry = ({ key, title, report, commit }: Report): Entry => ({
  ...{ id: `report ${key}`, key, title, text: clip(report, INDEXED.report) },
  shown: clip(`Report ${key} (at ${short(commit)}): ${oneLine(title)}\n${report}`, SHOWN.report),
});

export const factEntry = (fact: Fact): Entry => ({
  ...{
    id: `fact ${fact.id}`,
    key: fact.card?.key ?? '',
    title: fact.question ?? '',
    text: `${fact.text} ${fact.paths.join(' ')}`,
  },
  shown: `Fact ${factLine(fact)}`,
});

export class Past {
  private readonly entries = new Map<string, Entry>();
  private readonly index = new MiniSearch<Entry>({
    fields: ['title', 'text'],
    tokenize: wordsIn,
    processTerm: (word) => word,
  });

  /** Indexes what is new or has changed. It yields after each, so that the caller can let other work in. */
  *become(entries: Entry[]): Generator<void> {
    const latest = new Map(entries.map((entry) => [entry.id, entry]));
    for (const [id, known] of this.entries) {
      if (latest.get(id)?.shown === known.shown) continue;
      this.index.remove(known);
      this.entries.delete(id);
    }
    for (const [id, entry] of latest) {
      if (this.entries.has(id)) continue;
      this.index.add(entry);
      this.entries.set(id, entry);
      yield;
    }
  }

  hasMoreThan(key: string): boolean {
    for (const entry of this.entries.values()) if (entry.key !== key) return true;
    return false;
  }

  /** The best matches as one text, apart from the card that asks. */
  search(query: string, asking: string): string {
    const found = this.find(query, asking).slice(0, SHOWN.results);
    return found.length > 0 ? found.map(({ shown }) => shown).join('\n\n---\n\n') : 'Nothing has any of those words.';
  }

  /** The open and merged cards that say what this one says. */
  repeatsOf({ key, title, body }: { key: string; title: string; body: string }): Repeat[] {
    const text = `${title} ${clip(body, INDEXED.card)}`;
    const candidates = this.find(text, key).slice(0, 50);
    return candidates
      .flatMap(({ card, ...other }) => {
        const repeats =
          card &&
          (likeness(title, other.title) >= REPEAT.title ||
            likeness(text, `${other.title} ${card.body}`) >= REPEAT.text);
        return repeats && card.state !== 'dropped'
          ? { key: other.key, title: clip(oneLine(other.title), 200), state: card.state }
          : [];
      })
      .slice(0, 3);
  }

  private find(query: string, asking: string): Entry[] {
    const words = clip(query, INDEXED.query);
    return this.index
      .search(words, { boost: { title: 3 } })
      .flatMap(({ id }) => this.entries.get(id) ?? [])
      .filter(({ key }) => key !== asking);
  }
}
