import { fork } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import { appendFile, chmod, lstat, readdir, readFile, rename, stat, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { keysFor } from '../../adapters/trackers/files/card-text.ts';
import { rewrite } from '../../adapters/trackers/files/shared-file.ts';
import { askingOn, updateOn } from '../../testing/tracker.ts';
import { cardFiles } from './card-files.ts';

vi.mock('node:fs', { spy: true });

describe('a report', () => {
  it("keeps the author's bytes, line ends and mode, and the text below the block", async () => {
    const { save, path, text, tracker } = await cardFiles();
    const authored = '\ufeff# Café\r\n\r\nAbove  ';
    await save('a', authored);
    await chmod(path('a'), 0o664);
    await tracker.ensureReport(updateOn('a'));
    await appendFile(path('a'), 'Below\r\n');
    const before = await tracker.read('a');
    await tracker.ensureReport(askingOn('a', 'c1', 'Coûte $& et $1'));
    expect(await tracker.read('a')).toEqual(before);
    expect(before?.body).toMatch(/^Above\s+Below$/);
    expect((await text('a')).slice(0, authored.length)).toBe(authored);
    expect(await text('a')).toMatch(/Coûte \$& et \$1.*jidoka approve a --ask c1.*Below\r\n$/s);
    expect(await text('a')).not.toMatch(/[^\r]\n/);
    expect((await stat(path('a'))).mode & 0o777).toBe(0o664);
  });

  it('leaves the file alone when it has nothing new', async () => {
    const { save, path, tracker } = await cardFiles();
    await save('a', 'Text');
    await tracker.ensureReport(updateOn('a'));
    const { ctimeMs } = await stat(path('a'));
    await tracker.ensureReport(updateOn('a'));
    expect((await stat(path('a'))).ctimeMs).toBe(ctimeMs);
  });

  it('does not undo an ending', async () => {
    const { save, tracker } = await cardFiles();
    await save('a', '# A');
    await tracker.ensureReport(updateOn('a', { stage: 'dropped' }));
    await tracker.ensureReport(askingOn('a', 'c1'));
    expect(await tracker.read('a')).toMatchObject({ state: 'dropped' });
  });

  it('goes through a symbolic link', async () => {
    const { dir, save, path, tracker } = await cardFiles();
    await save('a', 'Text');
    await rename(path('a'), join(dir, 'real.txt'));
    await symlink('real.txt', path('a'));
    await tracker.ensureReport(updateOn('a'));
    expect((await lstat(path('a'))).isSymbolicLink()).toBe(true);
    expect(await readFile(join(dir, 'real.txt'), 'utf8')).toContain('Implementing.');
  });

  it.each([
    ['latin1', 'Café\n'],
    ['utf16le', '\ufeffCafé\n'],
  ] as const)('can end a card saved as %s, without harming it', async (encoding, words) => {
    const { save, path, tracker } = await cardFiles();
    await save('a', Buffer.from(words, encoding));
    await tracker.ensureReport(updateOn('a', { stage: 'dropped' }));
    expect(await readFile(path('a'), encoding)).toContain(`${words}\n<!-- jidoka:begin dropped`);
    expect(await tracker.list()).toEqual([]);
  });
});

describe('an edit made while the factory writes', () => {
  const sign = (bytes: Buffer) => Buffer.concat([bytes, Buffer.from(' signed')]);

  it('is kept when it comes before the swap', async () => {
    const { dir, save, path, text } = await cardFiles();
    await save('a', 'old');
    const change = vi.fn(sign).mockImplementationOnce((bytes) => {
      writeFileSync(path('a'), 'newer');
      return sign(bytes);
    });
    await rewrite(path('a'), change);
    expect(await text('a')).toBe('newer signed');
    expect(await readdir(dir)).toEqual(['a.md']);
  });

  it('is kept when it comes between the last look and the swap', async () => {
    const { save, path, text } = await cardFiles();
    await save('a', 'old');
    vi.mocked(renameSync).mockImplementationOnce((from, to) => {
      appendFileSync(to, ' and new');
      renameSync(from, to);
    });
    await rewrite(path('a'), sign);
    expect(await text('a')).toBe('old and new signed');
  });
});

describe('a filed card', () => {
  it.each([
    ['Add a greeting', 'add-a-greeting'],
    ["Don't crash on Crème brûlée orders of any size", 'dont-crash-on-creme'],
    ['挨拶を追加する', 'card'],
    ['🎉🎉', 'card'],
    ['`rm -rf ..` #1: "$(x)"', 'rm-rf-1-x'],
    ['../..', 'card'],
    ['x'.repeat(300), 'x'.repeat(24)],
  ])('titled %j keeps its words under a plain key', async (title, slug) => {
    const { tracker } = await cardFiles();
    const body = '---\npriority: 1\n---\n# A heading';
    const card = await tracker.ensureCard({ id: 'one', title, body });
    expect(card).toMatchObject({ title, body, priority: 3, problem: null });
    expect(card.key).toMatch(new RegExp(`^${slug}-[0-9a-f]{4}$`));
  });

  it("takes a longer key rather than a person's file, and is found again under a new title", async () => {
    const { save, text, tracker } = await cardFiles();
    const card = { id: 'one', title: 'Same', body: '' };
    const [taken = '', next] = keysFor(card);
    await save(taken, 'Mine');
    expect((await tracker.ensureCard(card)).key).toBe(next);
    expect((await tracker.ensureCard({ ...card, title: 'Other' })).key).toBe(next);
    expect(await text(taken)).toBe('Mine');
  });

  it('is not ended by a block quoted in its text', async () => {
    const { tracker } = await cardFiles();
    const body = '<!-- jidoka:begin done -->\nQuoted\n<!-- jidoka:end -->';
    const card = await tracker.ensureCard({ id: 'one', title: 'Quote', body });
    expect(card).toMatchObject({ state: 'open', problem: null, body: expect.stringContaining('Quoted') });
  });

  it('is refused over the limit', async () => {
    const { dir, tracker } = await cardFiles();
    await expect(tracker.ensureCard({ id: 'one', title: 'Big', body: 'x'.repeat(300_000) })).rejects.toThrow('256 KB');
    expect(await readdir(dir)).toEqual([]);
  });

  it('is filed once when 15 processes file at the same moment', async () => {
    const { dir, tracker } = await cardFiles();
    // One bundle starts far sooner than 15 TypeScript loaders.
    const outfile = join(dir, '../file-cards.cjs');
    await build({ entryPoints: [join(import.meta.dirname, 'file-cards.ts')], outfile, bundle: true, platform: 'node' });
    const children = Array.from({ length: 15 }, (_, id) => fork(outfile, [dir, `id-${id}`], { execArgv: [] }));
    onTestFinished(() => children.forEach((child) => void child.kill()));
    await Promise.all(children.map((child) => once(child, 'message')));
    for (const child of children) child.send('go');
    const messages = await Promise.all(children.map((child) => once(child, 'message')));
    expect(new Set(messages.flatMap(([keys]) => keys)).size).toBe(16);
    expect(new Set((await tracker.list()).map(({ body }) => body)).size).toBe(16);
    expect(await readdir(dir)).toHaveLength(16);
  });
});
