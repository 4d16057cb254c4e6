import { expect, it } from 'vitest';
import { withoutCodeBlocks } from '../../domain/text/code-blocks.ts';

it.each([
  ['backticks', '```sh\ncode\n```\nafter'],
  ['tildes', '~~~\ncode\n~~~\nafter'],
  ['a shorter fence inside', '````md\n```\ncode\n```\n````\nafter'],
  ['a quote around it', '> ```\n> code\n> ```\nafter'],
  ["a list's marker before it", '1. ```\n   code\n   ```\nafter'],
  ['Windows line ends', '```\r\ncode\r\n```\r\nafter'],
  ['no end in its quote', '> ```\n> code\n\nafter'],
  ["a compiler's marks for a fence", '    ~~~~~^^^\n    code\nafter'],
  ['no end', 'after\n```\ncode'],
])('a code block with %s is left out', (_, markdown) => {
  expect(withoutCodeBlocks(markdown).trim()).toBe('after');
});

it('code within a line begins no block', () => {
  expect(withoutCodeBlocks('```code```\nafter')).toBe('```code```\nafter');
});

it.each(['```a\n', '~~~\r', '~~~\u2028'])('a megabyte of %j is one block that is never closed', (unit) => {
  expect(withoutCodeBlocks(`before\n${unit.repeat(250_000)}`)).toBe('before\n');
});
