import { expect, it } from 'vitest';
import { withoutCodeBlocks } from '../../domain/text/markdown.ts';

it.each([
  ['backticks', '```sh\ncode\n```\nafter'],
  ['tildes', '~~~\ncode\n~~~\nafter'],
  ['a shorter fence inside', '````md\n```\ncode\n```\n````\nafter'],
  ['a quote around it', '> ```\n> code\n> ```\nafter'],
  ["a list's marker before it", '1. ```\n   code\n   ```\nafter'],
  ['Windows line ends', '```\r\ncode\r\n```\r\nafter'],
  ['no end', 'after\n```\ncode'],
])('a code block with %s is left out', (_, markdown) => {
  expect(withoutCodeBlocks(markdown).trim()).toBe('after');
});

it('code within a line begins no block', () => {
  expect(withoutCodeBlocks('```code```\nafter')).toBe('```code```\nafter');
});
