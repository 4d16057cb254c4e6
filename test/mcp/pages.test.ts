import { expect, it } from 'vitest';
import { createFolderArtifacts } from '../../adapters/storage/folder.ts';
import { PAGE_BYTES, pageOfArtifact, pageOfList, pageOfText } from '../../api/mcp/pages.ts';
import { scratch } from '../support/repository.ts';

it.each(['', 'a'.repeat(PAGE_BYTES), `a${'👋挨'.repeat(20_000)}`, 'a line é\n'.repeat(9000)])(
  'pages that are bounded join up to the whole text (%#)',
  (whole) => {
    const texts: string[] = [];
    for (let offset: number | null = 0; offset !== null; ) {
      const page = pageOfText(whole, offset);
      expect(Buffer.byteLength(page.text)).toBeLessThanOrEqual(PAGE_BYTES);
      texts.push(page.text);
      offset = page.nextOffset;
    }
    expect(texts.join('')).toBe(whole);
  },
);

it.each([0, 1, PAGE_BYTES / 4, PAGE_BYTES, 777_777])('finds the end of a log of %i letters', async (length) => {
  const artifacts = createFolderArtifacts(scratch());
  await artifacts.put('a.log', `${'👋'.repeat(length)}END`);
  expect(await pageOfArtifact(artifacts, 'a.log', 'end')).toMatchObject({
    nextOffset: null,
    text: expect.stringMatching(/^👋*END$/u),
  });
});

it('pages a list, and gives nothing past its end', () => {
  const all = [...Array(30).keys()];
  expect(pageOfList(all, 0)).toMatchObject({ total: 30, nextOffset: 25 });
  expect(pageOfList(all, 25)).toMatchObject({ items: [25, 26, 27, 28, 29], nextOffset: null });
  expect(pageOfList(all, 99).items).toEqual([]);
});
