import { ReceiptOptions } from '../adapters/local/receipts/options.ts';
import { FolderOptions } from '../adapters/storage/folder/options.ts';
import { S3Options } from '../adapters/storage/s3/options.ts';
import type { Artifacts } from '../domain/ports/artifacts.ts';
import { choiceOf, type Kind } from './kinds.ts';

export const ARTIFACT_STORES = [
  {
    options: FolderOptions,
    load: async () => (await import('../adapters/storage/folder/artifacts.ts')).folderArtifactsIn,
  },
  { options: S3Options, load: async () => (await import('../adapters/storage/s3/artifacts.ts')).createS3Artifacts },
] satisfies Kind<Artifacts>[];

export const storageKeys = {
  artifacts: choiceOf<Artifacts>()(ARTIFACT_STORES, 'append')
    .prefault({ kind: 'folder' })
    .describe('Where logs, records and receipts are kept. Parts on several machines need a store that they share.'),
  receipts: ReceiptOptions.prefault({}).describe('How landed commits are signed for.'),
};
