import { rmSync, writeFileSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { weakenedTestsIn } from '../../activities/gate/inspect.ts';
import { diffAlone } from '../../activities/turn/review-prompt.ts';
import { writeFiles } from '../support/repository.ts';
import { checkedOut } from './checked-out.ts';

it('texts that are read together stay apart, whatever bytes they end in', async () => {
  const { mirror, checkout, tip, commit, at } = await checkedOut();
  writeFiles(checkout.dir, { a: '\uFEFFgrün 日本語', b: '', d: 'last\n\n' });
  writeFileSync(at('c'), Buffer.from([0, 0xff, 0xe6]));
  const blobs = await mirror.newBlobs(tip, await commit());
  const read = async (wanted: typeof blobs) => {
    const texts: Record<string, string> = {};
    for await (const { blob, text } of mirror.readTexts(wanted)) texts[blob.path] = text;
    return texts;
  };
  expect(await read(blobs)).toEqual({ a: 'grün 日本語', b: '', c: '\0\uFFFD\uFFFD', d: 'last\n\n' });
  await expect(read([{ path: 'lost', id: '1'.repeat(40), size: 1 }, ...blobs])).rejects.toThrow('Could not read');
});

it('a weakened test is found inside a Rust source file, and other Rust code is left alone', async () => {
  const source = (attribute: string) =>
    `pub fn one() {}\n\n#[cfg(test)]\nmod tests {\n    ${attribute}\n    fn works() {}\n}\n`;
  const tested = source('#[test]');
  const before = { 'src/a.rs': tested, 'src/b.rs': tested, 'src/c.rs': tested, 'src/d.rs': 'pub fn two() {}\n' };
  const { mirror, checkout, tip, commit, at } = await checkedOut(before);
  writeFiles(checkout.dir, {
    'src/a.rs': source('#[test]\n    #[ignore]'),
    'src/b.rs': tested.replace('one', 'other'),
  });
  for (const path of ['src/c.rs', 'src/d.rs']) rmSync(at(path));
  const head = await commit();
  expect(await weakenedTestsIn(mirror, tip, head, await mirror.changes(tip, head))).toEqual({
    weakenedTests: ['`src/a.rs` skips tests in 1 new place.', '`src/c.rs` has 1 test fewer.'],
    weakensOldTests: true,
  });
});

it('a weakened test is found among hundreds, under any name, with a few calls to git', async () => {
  const odd = ['test/with space.js', 'test/"quoted".js', 'test/9'];
  const each = (paths: string[], text: string) => Object.fromEntries(paths.map((path) => [path, text]));
  const all = [...Array.from({ length: 300 }, (_, n) => `test/${n}.js`), ...odd];
  const { mirror, checkout, tip, commit } = await checkedOut(each(all, "it('works');\n"));
  writeFiles(checkout.dir, { ...each(all, "it('works');\n// More.\n"), ...each(odd, 'diff --git a/x b/x\n') });
  const head = await commit();
  const diff = vi.spyOn(mirror, 'diff');
  const { weakenedTests: found } = await weakenedTestsIn(mirror, tip, head, await mirror.changes(tip, head));
  expect([found, diff.mock.calls.length]).toEqual([odd.toSorted().map((path) => `\`${path}\` has 1 test fewer.`), 3]);
});

it('a diff that is too long for the reviewer loses its lock file and its largest file, and keeps the source', async () => {
  const { mirror, checkout, tip, commit } = await checkedOut({ 'README.md': 'A shop.\n' });
  writeFiles(checkout.dir, {
    'api/schema.json': '"generated"\n'.repeat(30_000),
    'package-lock.json': '"locked"\n'.repeat(100),
    'src/tax.js': `${'// Tax.\n'.repeat(1000)}export const tax = 5;\n`,
  });
  const { diff, cutFiles } = await diffAlone(mirror, { base: tip, head: await commit() });
  expect(diff).toMatch(/export const tax = 5;\ndiff --git a\/api\/schema.json/);
  expect(diff).not.toContain('locked');
  expect(diff.length).toBeLessThan(210_000);
  expect(cutFiles).toContain('package-lock.json');
});
