import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createFilesTracker } from '../../adapters/trackers/files/tracker.ts';

/** An empty folder of cards that lasts for one test. */
export async function cardFiles() {
  const root = await mkdtemp(join(tmpdir(), 'jidoka-files-'));
  onTestFinished(() => rm(root, { recursive: true }));
  const dir = join(root, 'cards');
  await mkdir(dir);
  const path = (key: string) => join(dir, `${key}.md`);
  const connect = () => createFilesTracker({ kind: 'files', dir: './cards' }, { dir: root, env: {} });
  return {
    dir,
    path,
    connect,
    tracker: connect(),
    save: (key: string, content: string | Buffer) => writeFile(path(key), content),
    text: (key: string) => readFile(path(key), 'utf8'),
  };
}
