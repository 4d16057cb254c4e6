import { randomUUID } from 'node:crypto';
import PQueue from 'p-queue';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { PART } from '../../adapters/storage/s3/artifacts.ts';
import { checkConfig } from '../../config/load.ts';
import { PermanentError } from '../../domain/faults.ts';
import { artifactsContract } from '../../testing/artifacts.ts';
import { artifactsFor } from '../../workers/projects.ts';
import { storeAt, textOf } from './connection.ts';
import { BUCKET, findSeaweed, S3_ENV, startSeaweed } from './seaweed.ts';

const program = await findSeaweed();

describe.runIf(program)('on SeaweedFS', () => {
  let server: Awaited<ReturnType<typeof startSeaweed>>;
  beforeAll(async () => {
    server = await startSeaweed(program as string);
  });
  afterAll(() => server?.stop());

  artifactsContract('a bucket', async () => {
    const prefix = `factory/${randomUUID()}`;
    return () => storeAt(server.endpoint, { prefix });
  });

  it('reads a long log at any offset, and carries it on from the very end of a part', async () => {
    const store = storeAt(server.endpoint, { prefix: randomUUID() });
    const text = Array.from({ length: (2.5 * PART) / 8 }, (_, n) => `${String(n).padStart(7)}\n`).join('');
    for (const [from, to] of [[0, PART], [PART, 2 * PART + 5], [2 * PART + 5]]) {
      const log = await store.append('cards/long.log');
      log.write(text.slice(from, to));
      await log.close();
      expect(await textOf(store, 'cards/long.log', { offset: to ?? text.length, length: 10 })).toBe('');
    }
    await store.put('cards/long.diff', text);
    for (const ref of ['cards/long.log', 'cards/long.diff']) {
      for (const offset of [0, PART - 3, PART, 2 * PART - 1, text.length - 4, 9 * PART])
        expect(await textOf(store, ref, { offset, length: 20 })).toBe(text.slice(offset, offset + 20));
      expect((await textOf(store, ref)) === text).toBe(true);
    }
    expect(await store.list('cards/')).toEqual(['cards/long.diff', 'cards/long.log']);
  });

  it('lists past the first page', async () => {
    const store = storeAt(server.endpoint, { prefix: randomUUID() });
    const refs = Array.from({ length: 1005 }, (_, n) => `cards/${1000 + n}`);
    await new PQueue({ concurrency: 16 }).addAll(refs.map((ref) => () => store.put(ref, '')));
    expect(await store.list('cards/')).toEqual(refs);
  });

  it('is what the configuration names, and passes the doctor', async () => {
    const artifacts = { kind: 's3', bucket: BUCKET, endpoint: `${server.endpoint}/`, prefix: 'configured/' };
    const store = await artifactsFor(
      checkConfig({ artifacts, projects: { shop: { repo: '.' } } }, 'config.ts', S3_ENV),
    );
    expect(await store.diagnose?.()).toMatchObject([{ level: 'ok' }]);
    expect(await storeAt(server.endpoint).list('configured/')).toEqual(['configured/doctor/probe.txt']);
  });

  it('never takes a wrong key or bucket for a missing artifact', async () => {
    const wrongKey = storeAt(server.endpoint, {}, { ...S3_ENV, AWS_SECRET_ACCESS_KEY: 'another-secret' });
    await expect(wrongKey.read('a')).rejects.toThrow(PermanentError);
    await expect(wrongKey.put('a', 'text')).rejects.toThrow(/403.*AWS_SECRET_ACCESS_KEY/s);
    const wrongBucket = storeAt(server.endpoint, { bucket: 'misspelt' });
    await expect(wrongBucket.read('a')).rejects.toThrow('Create the bucket');
    expect(await wrongBucket.diagnose?.()).toMatchObject([{ level: 'error' }]);
    await expect(storeAt(server.endpoint, {}, {}).list('a/')).rejects.toThrow('AWS_ACCESS_KEY_ID is not set');
  });
});
