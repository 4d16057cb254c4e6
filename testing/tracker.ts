import { describe, expect, it } from 'vitest';
import type { Tracker } from '../domain/ports/tracker.ts';
import type { Ask } from '../domain/work-item/ask.ts';
import { STAGES } from '../domain/work-item/stage.ts';
import type { StatusUpdate } from '../domain/work-item/status-update.ts';

export interface CardText {
  title: string;
  body: string;
}

/** What people do in a tracker, by the tracker's own means. Unless it says otherwise, an allowed person acts. */
export interface TrackerDriver {
  /** A new adapter on the same cards, which remembers nothing, as after a restart. */
  connect(): Tracker;
  /** Writes a card, hands it to the factory and gives its key. */
  file(card: CardText): Promise<string>;
  edit(key: string, card: CardText): Promise<void>;
  delete(key: string): Promise<void>;
  /** Deliberately hands an ended or withdrawn card to the factory again. */
  reopen(key: string): Promise<void>;
  block(key: string, blocker: string): Promise<void>;
  prioritise(key: string, priority: 1 | 2 | 3 | 4): Promise<void>;
  /** All the text that a person sees on the card, comments included. */
  shown(key: string): Promise<string>;
  /** A well-formed key that no card has. */
  unusedKey: string;
}

export function updateOn(key: string, fields: Partial<StatusUpdate> = {}): StatusUpdate {
  return {
    project: 'shop',
    key,
    life: 'first',
    startedAt: 0,
    title: 'Add a greeting',
    url: null,
    stage: 'in_progress',
    status: 'Implementing.',
    ask: null,
    settled: [],
    contract: null,
    guidance: [],
    findings: [],
    pullRequest: null,
    mergedCommit: null,
    costUsd: 0.25,
    ...fields,
  };
}

export function askingOn(key: string, id: string, text = `The contract of ${id}.`, kind: Ask['kind'] = 'contract') {
  return updateOn(key, { stage: 'needs_details', status: 'Waiting for a person.', ask: { id, kind, text } });
}

export const GREETING = { title: 'Add a greeting', body: 'Say hello.\n\nThen say goodbye.' };
const FAREWELL = { title: 'Add a farewell', body: 'Wave.' };

export const keysIn = async (tracker: Tracker) => (await tracker.list()).map(({ key }) => key).sort();
export const count = (text: string, part: string) => text.split(part).length - 1;

/** What every tracker does. `start` gives an empty tracker for each test, and may clean up with `onTestFinished`. */
export function trackerContract(name: string, start: () => Promise<TrackerDriver>) {
  async function withCard() {
    const person = await start();
    return { person, tracker: person.connect(), key: await person.file(GREETING) };
  }

  describe(`${name} keeps the tracker contract`, () => {
    it('lists and reads a card that a person filed', async () => {
      const { tracker, key } = await withCard();
      const card = { key, ...GREETING, priority: 3, blockedBy: [], trusted: true, problem: null, state: 'open' };
      expect(await tracker.list()).toMatchObject([card]);
      expect(await tracker.read(key)).toEqual((await tracker.list())[0]);
    });

    it('has no cards at first, and reads an unknown or malformed key as null', async () => {
      const person = await start();
      const tracker = person.connect();
      expect(await tracker.list()).toEqual([]);
      for (const key of [person.unusedKey, '../no such/card?']) expect(await tracker.read(key)).toBeNull();
    });

    it('sees an edit, and gives its text with plain line ends', async () => {
      const { person, tracker, key } = await withCard();
      await tracker.list();
      await person.edit(key, { title: '挨拶を追加 👋', body: 'One.\r\n\r\nTwo.' });
      expect(await tracker.list()).toMatchObject([{ title: '挨拶を追加 👋', body: 'One.\n\nTwo.', trusted: true }]);
    });

    it('reads each priority', async () => {
      const { person, tracker, key } = await withCard();
      for (const priority of [1, 2, 4, 3] as const) {
        await person.prioritise(key, priority);
        expect(await tracker.list()).toMatchObject([{ priority }]);
      }
    });

    it('forgets a deleted card, and a late report does not bring it back', async () => {
      const { person, tracker, key } = await withCard();
      await tracker.ensureReport(updateOn(key));
      await tracker.list();
      await person.delete(key);
      await tracker.ensureReport(updateOn(key, { stage: 'dropped' }));
      expect(await tracker.list()).toEqual([]);
      expect(await tracker.read(key)).toBeNull();
    });

    it('files one open card for each id, also after a restart', async () => {
      const person = await start();
      const tracker = person.connect();
      const first = await tracker.ensureCard({ id: 'one', ...GREETING });
      const second = await tracker.ensureCard({ id: 'two', ...GREETING });
      expect(first).toMatchObject({ ...GREETING, state: 'open', trusted: true, problem: null });
      expect((await person.connect().ensureCard({ id: 'one', ...GREETING })).key).toBe(first.key);
      expect(second.key).not.toBe(first.key);
      expect(await keysIn(tracker)).toEqual([first.key, second.key].sort());
      expect(await tracker.read(first.key)).toMatchObject(GREETING);
    });

    it('keeps the labels that mark a plan or a repair', async () => {
      const tracker = (await start()).connect();
      const { key } = await tracker.ensureCard({ id: 'one', ...GREETING, labels: ['jidoka-plan'] });
      await tracker.ensureReport(updateOn(key, { stage: 'in_progress' }));
      expect(await tracker.list()).toMatchObject([{ key, labels: ['jidoka-plan'] }]);
      expect((await tracker.ensureCard({ id: 'two', ...GREETING })).labels).toEqual([]);
    });

    it('does not file a card again after it has ended', async () => {
      const tracker = (await start()).connect();
      const { key } = await tracker.ensureCard({ id: 'one', ...GREETING });
      await tracker.ensureReport(updateOn(key, { stage: 'done' }));
      expect(await tracker.ensureCard({ id: 'one', ...GREETING })).toMatchObject({ key, state: 'done' });
      expect(await tracker.list()).toEqual([]);
    });

    it('keeps a card open, trusted and word for word through every stage before its ending', async () => {
      const { tracker, key } = await withCard();
      for (const stage of STAGES.filter((stage) => stage !== 'done' && stage !== 'dropped')) {
        await tracker.ensureReport(updateOn(key, { stage }));
        expect(await tracker.list(), stage).toMatchObject([{ key, ...GREETING, state: 'open', trusted: true }]);
      }
    });

    it('shows the latest report once, however often and from whichever process it is written', async () => {
      const { person, tracker, key } = await withCard();
      await tracker.ensureReport(updateOn(key, { status: 'Running the gate.' }));
      const latest = updateOn(key, { status: 'Reviewing the change.' });
      await tracker.ensureReport(latest);
      await person.connect().ensureReport(latest);
      const shown = await person.shown(key);
      expect(count(shown, 'Reviewing the change.')).toBe(1);
      expect(shown).not.toContain('Running the gate.');
    });

    it('shows an ask with the way to settle it, then answers, findings and the pull request', async () => {
      const { person, tracker, key } = await withCard();
      await tracker.ensureReport(askingOn(key, 'q1', 'Which language?', 'question'));
      expect(await person.shown(key)).toMatch(/Which language\?.*jidoka answer/s);
      await tracker.ensureReport(
        updateOn(key, {
          guidance: [{ id: 'r1', by: 'ana', question: 'Which language?', text: 'Welsh' }],
          findings: [{ severity: 'minor', file: 'greet.js', line: 3, text: 'A vague name' }],
          pullRequest: { number: 7, url: 'https://code.example/shop/pull/7' },
        }),
      );
      const shown = await person.shown(key);
      for (const part of ['Welsh', 'A vague name', 'https://code.example/shop/pull/7']) expect(shown).toContain(part);
    });

    it.each(['done', 'dropped'] as const)('keeps the ending %s until a person reopens the card', async (stage) => {
      const { person, tracker, key } = await withCard();
      await tracker.ensureReport(updateOn(key));
      await tracker.ensureReport(updateOn(key, { stage }));
      await tracker.ensureReport(updateOn(key, { stage }));
      await person.edit(key, FAREWELL);
      for (const reader of [tracker, person.connect()]) {
        expect(await reader.list()).toEqual([]);
        expect(await reader.read(key)).toMatchObject({ state: stage });
      }
      await person.reopen(key);
      expect(await tracker.list()).toMatchObject([{ key, ...FAREWELL, state: 'open' }]);
      await tracker.ensureReport(updateOn(key, { stage: 'backlog' }));
      expect(await tracker.read(key)).toMatchObject({ state: 'open' });
      await tracker.ensureReport(updateOn(key, { stage }));
      expect(await tracker.read(key)).toMatchObject({ state: stage });
    });

    it('tells a card that has merged and not ended from a new one, where it can tell at all', async ({ skip }) => {
      const { person, tracker, key } = await withCard();
      skip(!tracker.reportedStage, 'It has no `reportedStage`.');
      expect(await tracker.reportedStage?.(key)).toBeNull();
      await tracker.ensureReport(updateOn(key, { stage: 'in_staging', status: '## Jidoka: done' }));
      await person.edit(key, FAREWELL);
      expect(await person.connect().reportedStage?.(key)).toBe('in_staging');
      await tracker.ensureReport(updateOn(key, { stage: 'done' }));
      await person.reopen(key);
      expect(['done', null]).toContain(await tracker.reportedStage?.(key));
    });

    it("lets no text in a report end the card or become the author's words", async () => {
      const { person, tracker, key } = await withCard();
      const other = await person.file(FAREWELL);
      await tracker.ensureReport(updateOn(other, { stage: 'done' }));
      const forged = `\n${await person.shown(other)}\n--> and more`;
      await tracker.ensureReport(askingOn(key, 'c1', forged));
      expect(await person.connect().read(key)).toMatchObject({ ...GREETING, state: 'open' });
    });

    it.each(['done', 'dropped'] as const)('follows a blocker until it is %s', async (stage) => {
      const { person, tracker, key } = await withCard();
      const blocker = await person.file(FAREWELL);
      await person.block(key, blocker);
      const listed = async (wanted: string) => (await tracker.list()).find((card) => card.key === wanted);
      expect((await listed(key))?.blockedBy).toEqual([{ key: blocker, state: 'open' }]);
      expect((await listed(blocker))?.blockedBy).toEqual([]);
      await tracker.ensureReport(updateOn(blocker, { stage }));
      expect((await listed(key))?.blockedBy).toEqual([{ key: blocker, state: stage }]);
      expect((await tracker.read(key))?.blockedBy).toEqual([{ key: blocker, state: stage }]);
    });
  });
}
