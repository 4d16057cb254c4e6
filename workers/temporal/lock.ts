import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { identify, isRunning } from '../../adapters/local/shell/process-table.ts';
import { PermanentError } from '../../domain/faults.ts';

/**
 * Holds `dir` until the returned function is called or this process dies. `what` names the holder, such as "jidoka up".
 *
 * The lock is a folder with one file, named after its holder. A rename replaces only an empty folder, and a dead
 * holder's file is removed by its own name, so of several that take over at once exactly one wins.
 */
export function lockFolder(dir: string, what: string): () => void {
  const lock = join(dir, '.lock');
  mkdirSync(lock, { recursive: true });
  const claim = mkdtempSync(`${lock}-`);
  const holder = `${process.pid}_${identify(process.pid)?.start}_${basename(claim)}`;
  try {
    writeFileSync(join(claim, holder), '');
    while (!replaceIfEmpty(lock, claim)) {
      for (const name of readdirSync(lock)) {
        const [pid, start = ''] = name.split('_');
        if (/^\d+_/.test(name) && isRunning({ pid: Number(pid), start })) {
          throw new PermanentError(`${what} is already running on ${dir}, as process ${pid}. Stop it first.`);
        }
        rmSync(join(lock, name), { recursive: true, force: true });
      }
    }
  } finally {
    rmSync(claim, { recursive: true, force: true });
  }
  return () => rmSync(join(lock, holder), { force: true });
}

function replaceIfEmpty(lock: string, claim: string): boolean {
  try {
    renameSync(claim, lock);
    return true;
  } catch (error) {
    if (['ENOTEMPTY', 'EEXIST'].includes((error as NodeJS.ErrnoException).code ?? '')) return false;
    throw error;
  }
}
