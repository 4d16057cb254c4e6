import { statSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, symlink, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { updateOn } from '../../testing/tracker.ts';
import { cardFiles } from './card-files.ts';

vi.mock('node:fs', { spy: true });
vi.mock('node:fs/promises', { spy: true });

const CLEAN = '---\npriority: high\nblockedBy: [007]\n---\n\n# Café hours\n\nOpen at nine.\n\nClose at five.\n';

async function read(content: string | Buffer) {
  const { save, tracker } = await cardFiles();
  await save('hours', content);
  return tracker.read('hours');
}

describe('a card file', () => {
  it.each([
    ['as it is', CLEAN],
    ['with CRLF and a BOM', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
    ['with CR', CLEAN.replaceAll('\n', '\r')],
    ['with stray blank lines and spaces', `\n\n${CLEAN.replaceAll('---\n', '---  \n\n')}\n \n`],
    ['with an underlined heading', CLEAN.replace('# Café hours', 'Café hours\n===')],
    ['with its title in the front matter', CLEAN.replace('---\n\n# Café hours', 'title: Café hours\n---')],
    ['with keys in any spelling', CLEAN.replace('priority', 'Priority').replace('blockedBy', 'Blocked-by')],
    [
      "with other tools' keys",
      CLEAN.replace('priority', 'owners: [@a, @b]\nlabels: null\ntags: a, b\ntime: 9:30\nlinks:\n  - to: x\npriority'),
    ],
    ['with values typed loosely', CLEAN.replace('high', 'High # soon').replace('[007]', '007.md')],
  ])('reads the same %s', async (_, content) => {
    expect(await read(content)).toMatchObject({
      title: 'Café hours',
      body: 'Open at nine.\n\nClose at five.',
      priority: 2,
      blockedBy: [{ key: '007', state: 'unknown' }],
      problem: null,
    });
  });

  it.each([
    ['---\n---\nText', 'hours', 'Text'],
    ['---\ntitle:\npriority:\nblockedBy:\n---\nText', 'hours', 'Text'],
    ['```sh\n# a comment\n```', 'hours', '```sh\n# a comment\n```'],
    ['Intro\n\n## Later ##', 'Later', 'Intro\n\n## Later ##'],
    ['---\ntitle: 2024\n---\n# Kept', '2024', '# Kept'],
    ...['Fix: login', '*bold* move', '[WIP] Go', '"Save" fails', '`a` & b', '! now', '@ana: look', '- one'].map(
      (title) => [`---\ntitle: ${title}\n---\nText`, title, 'Text'],
    ),
    ['# Code\n\n    indented', 'Code', '    indented'],
  ])('takes the title and body of %j', async (content, title, body) => {
    expect(await read(content)).toMatchObject({ title, body, problem: null });
  });

  it.each(['a, b', 'a,b,', 'a; b', 'a、b', '[a, b]', '\n\t- a\n\t- b'])('takes %j as a list', async (list) => {
    const labels = list.replace('a', 'urgent').replace(/\bb/, 'Jidoka-Plan');
    expect(await read(`---\nblockedBy: ${list}\nlabels: ${labels}\n---\n`)).toMatchObject({
      blockedBy: [{ key: 'a' }, { key: 'b' }],
      labels: ['jidoka-plan'],
    });
  });

  it.each([
    ['a misspelt key', '---\nprioirty: 1\n---\n', /prioirty: .*Write `priority`/],
    ['another word for a key', '---\ndepends_on: a\n---\n', /depends_on: .*Write `blockedBy`/],
    ['our label among its tags', '---\ntags: [a, jidoka-plan]\n---\n', /tags: .*Write `labels`/],
    ['a blocker that YAML would cut', '---\nblockedBy: a, #13\n---\n', /blockedBy: .*in quotes/],
    ['a key in two spellings', '---\npriority: 1\nPriority: 4\n---\n', /priority is there twice/],
    ['a bad priority', '---\npriority: constructor\n---\n', /priority: write 1, 2, 3 or 4/],
    ['a bad blocker', '---\nblockedBy: {a: b}\n---\n', /blockedBy: write a key or a list/],
    ['a title with a colon that YAML would cut', '---\ntitle: Fix: #12\n---\n', /title: .*in quotes/],
    ['a title that YAML would cut', '---\ntitle: Finish #12\n---\n', /title: .*in quotes/],
    ['a key twice', '---\ntitle: a\ntitle: b\n---\n', /line 3.*title: b.*each key once/],
    ['an alias', '---\nblockedBy: [*a]\n---\n', /line 2.*quotes/],
    ['prose as front matter', '---\nJust words\n---\n', /`key: value` lines/],
    ['no end to its front matter', '---\ntitle: a\n\nText', /Add a `---` line/],
    ['half a block', 'Text\n\n## Jidoka: todo\n<!-- jidoka:end -->\n', /Delete what is left/],
    ['nothing in it', ' \n', /is empty. Write the card/],
    ['too much text', 'é'.repeat(150_000), /293 KB.*256 KB. Shorten/],
    ['megabytes', 'x'.repeat(5_000_000), /4883 KB.*256 KB. Shorten/],
    ['Latin-1', Buffer.from(CLEAN, 'latin1'), /Save it as UTF-8/],
    ['UTF-16', Buffer.from('Plain', 'utf16le'), /Save it as UTF-8/],
  ])('with %s is listed with its problem, beside the others', async (_, content, problem) => {
    const { save, path, tracker } = await cardFiles();
    await save('bad', content);
    await save('good', CLEAN);
    await tracker.ensureReport(updateOn('bad'));
    const [bad, good] = await tracker.list();
    expect(bad).toMatchObject({ key: 'bad', state: 'open', problem: expect.stringMatching(problem) });
    expect(bad?.problem).toContain(path('bad'));
    expect(good).toMatchObject({ title: 'Café hours', problem: null });
    expect(await tracker.diagnose?.()).toMatchObject([{ level: 'ok' }, { level: 'warning', text: bad?.problem }]);
  });

  it("does not count the factory's block against the limit", async () => {
    const { save, tracker } = await cardFiles();
    await save('full', 'x'.repeat(256 * 1024));
    await tracker.ensureReport(updateOn('full'));
    expect((await tracker.read('full'))?.problem).toBeNull();
  });
});

describe('a folder of cards', () => {
  it('takes any name as a key, and passes over what is no card', async () => {
    const { dir, path, tracker } = await cardFiles();
    for (const name of ['挨拶 `$(x)`.md', 'LOUD.MD', '._LOUD.md', 'notes.txt', 'a.md~']) {
      await writeFile(join(dir, name), 'Text');
    }
    await mkdir(path('folder'));
    await symlink('nowhere', path('dangling'));
    expect((await tracker.list()).map(({ key }) => key)).toEqual(['LOUD', '挨拶 `$(x)`']);
    expect(await tracker.read('LOUD')).toMatchObject({ title: 'LOUD' });
    expect(await tracker.read('../cards/LOUD')).toBeNull();
  });

  it('throws when it is missing, rather than drop every card', async () => {
    const { dir, tracker } = await cardFiles();
    await rm(dir, { recursive: true });
    const file = () => tracker.ensureCard({ id: 'one', title: 'First', body: '' });
    await tracker.ensureCreated?.(async () => true);
    for (const act of [
      () => tracker.list(),
      () => tracker.read('a'),
      () => tracker.ensureReport(updateOn('a')),
      file,
    ]) {
      await expect(act()).rejects.toThrow(`${dir}. Put it back`);
    }
    expect(await tracker.diagnose?.()).toMatchObject([
      { level: 'error', fix: expect.stringContaining(`Copy the card files to ${dir}`) },
    ]);
    await tracker.ensureCreated?.(async () => false);
    await file();
    expect(await tracker.list()).toMatchObject([{ title: 'First' }]);
  });

  it('opens only the file that changed among 2,000, even when its size and time are the same', async () => {
    const { save, path, tracker } = await cardFiles();
    const saveLongAgo = (key: string, text: string) => save(key, text).then(() => utimes(path(key), 1e9, 1e9));
    for (let card = 0; card < 2000; card += 1) await saveLongAgo(`card-${card}`, '# Old');
    await tracker.list();
    await saveLongAgo('card-0', '# New');
    vi.mocked(readFile).mockClear();
    const cards = await tracker.list();
    expect([cards.length, cards[0]?.title]).toEqual([2000, 'New']);
    expect(vi.mocked(readFile).mock.calls).toEqual([[path('card-0')]]);
  });

  it('looks at 1,000 ended cards in a poll, and at all of them in turn', async () => {
    const { save, path, text, tracker } = await cardFiles();
    await save('open', '# Open');
    await save('first', '# Ended');
    await tracker.ensureReport(updateOn('first', { stage: 'done' }));
    const ended = await text('first');
    const keys = ['first', ...Array.from({ length: 2499 }, (_, card) => `card-${card}`)];
    for (const key of keys) await save(key, ended).then(() => utimes(path(key), 1e9, 1e9));
    await tracker.list();

    for (const key of keys) await save(key, '# Again').then(() => utimes(path(key), 1e9, 1e9));
    vi.mocked(statSync).mockClear();
    expect(await tracker.list()).toHaveLength(1001);
    expect(statSync).toHaveBeenCalledTimes(1001);
    expect(await tracker.read('first')).toMatchObject({ state: 'open' });
    expect(await tracker.list()).toHaveLength(2002);
    expect(await tracker.list()).toHaveLength(2501);
  });

  it('is not listed again for each status, unless the file has moved', async () => {
    const { dir, save, path, tracker } = await cardFiles();
    for (const key of ['a', 'b']) await save(key, '# New');
    const cards = await tracker.list();
    vi.mocked(readdir).mockClear();
    for (const { key } of cards) {
      expect(await tracker.reportedStage?.(key)).toBeNull();
      await tracker.ensureReport(updateOn(key));
    }
    expect(readdir).not.toHaveBeenCalled();

    await rename(path('a'), join(dir, 'a.MD'));
    expect(await tracker.reportedStage?.('a')).toBe('in_progress');
  });
});
