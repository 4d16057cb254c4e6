import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createFolderArtifacts } from '../../adapters/storage/folder.ts';
import { artifactsContract } from '../../testing/artifacts.ts';

artifactsContract('a folder', async () => {
  const root = await mkdtemp(join(tmpdir(), 'jidoka-artifacts-'));
  onTestFinished(() => rm(root, { recursive: true }));
  return () => createFolderArtifacts(join(root, 'artifacts'));
});
