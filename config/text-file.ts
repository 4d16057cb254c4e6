import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { messageOf, UsageError } from '../domain/faults.ts';

/** A file that a person wrote, with `\n` line ends. */
export async function readTextFile(file: string): Promise<string> {
  const bytes = await readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw new UsageError(
      error.code === 'ENOENT' ? `There is no file ${file}.` : `Could not read ${file}: ${messageOf(error)}`,
    );
  });
  if (!isUtf8(bytes)) throw new UsageError(`${file} is not UTF-8. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}
