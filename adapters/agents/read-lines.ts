import type { Readable } from 'node:stream';
import { clip } from '../../domain/limits.ts';

/**
 * Hands over a stream's lines as they come. A line longer than `longest` comes in pieces, none of them `whole`, so
 * that memory stays bounded. Returns the function that hands over a last line with no line end.
 */
export function readLines(stream: Readable, longest: number, take: (line: string, whole: boolean) => void): () => void {
  let pending = '';
  let whole = true;

  function add(text: string): void {
    pending += text;
    while (pending.length > longest) {
      const piece = clip(pending, longest, '');
      pending = pending.slice(piece.length);
      whole = false;
      take(piece, whole);
    }
  }

  function endLine(): void {
    take(pending.replace(/\r$/, ''), whole);
    pending = '';
    whole = true;
  }

  stream.setEncoding('utf8').on('data', (chunk: string) => {
    for (const [index, text] of chunk.split('\n').entries()) {
      if (index > 0) endLine();
      add(text);
    }
  });
  return endLine;
}
