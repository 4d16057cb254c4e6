// What the gate's step finds out for the evidence from git alone.
import type { FileChange, Overview, Work } from '../../domain/card/work.ts';
import { addedDependencies, isManifest } from '../../domain/evidence/dependencies.ts';
import { changedCode, changedTests, isSource, isTestCode } from '../../domain/evidence/files.ts';
import { INLINE_TESTS, mayHoldTests } from '../../domain/gate/test-files.ts';
import { clip } from '../../domain/limits.ts';
import type { Mirror } from '../../domain/ports/git.ts';

const MOST = { manifests: 20, names: 50, sources: 20 };

export async function summaryOf(
  mirror: Mirror,
  work: Work,
  files: FileChange[],
): Promise<Pick<Overview, 'lines' | 'dependencies' | 'testable'>> {
  const sum = (side: 'added' | 'removed'): number =>
    files.reduce((total, { lines }) => total + (lines?.[side] ?? 0), 0);
  return {
    lines: { added: sum('added'), removed: sum('removed') },
    dependencies: await dependenciesIn(mirror, work, files),
    testable: await isTestable(mirror, work, files),
  };
}

async function dependenciesIn(
  mirror: Mirror,
  { base, head }: Work,
  files: FileChange[],
): Promise<Overview['dependencies']> {
  const found = [];
  for (const { path } of files.filter((file) => file.status !== 'deleted' && isManifest(file.path))) {
    const [before, after] = await Promise.all([mirror.readFile(base, path), mirror.readFile(head, path)]);
    const names = addedDependencies(path, before ?? '', after ?? '').slice(0, MOST.names);
    if (names.length > 0) found.push({ path, names: names.map((name) => clip(name, 100)) });
    if (found.length === MOST.manifests) break;
  }
  return found;
}

async function isTestable(mirror: Mirror, { head }: Work, files: FileChange[]): Promise<boolean> {
  if (changedTests(files).length > 0) return files.some(({ path }) => isSource(path));
  const code = changedCode(files);
  if (code.length === 0) return false;
  const paths = (await mirror.listFiles(head)).map(({ path }) => path);
  if (paths.some(isTestCode)) return true;
  for (const path of [...new Set([...code, ...paths])].filter(mayHoldTests).slice(0, MOST.sources))
    if (INLINE_TESTS.test((await mirror.readFile(head, path)) ?? '')) return true;
  return false;
}
