import { describe, expect, it } from 'vitest';
import { PermanentError } from '../domain/faults.ts';
import type { Artifacts } from '../domain/ports/artifacts.ts';

const REF = 'shop/add-a-greeting%2E/turn-1.log';

async function textOf(artifacts: Artifacts, ref: string, range?: { offset: number; length: number }) {
  const bytes = await artifacts.read(ref, range);
  return bytes && new TextDecoder().decode(bytes);
}

/** What every store of artifacts does. `start` gives an empty store for each test, as a way to connect to it. */
export function artifactsContract(name: string, start: () => Promise<() => Artifacts>) {
  describe(`${name} keeps the artifacts contract`, () => {
    it('tells a missing artifact from an empty one', async () => {
      const artifacts = (await start())();
      expect(await artifacts.read(REF)).toBeNull();
      await artifacts.put(REF, '');
      expect(await textOf(artifacts, REF)).toBe('');
      for (const ref of ['shop', `${REF}/more`]) expect(await artifacts.read(ref)).toBeNull();
    });

    it('replaces an artifact, for every reader', async () => {
      const connect = await start();
      await connect().put(REF, 'a long first text');
      await connect().put(REF, '挨拶 👋');
      expect(await textOf(connect(), REF)).toBe('挨拶 👋');
    });

    it('never shows half of a replacement', async () => {
      const artifacts = (await start())();
      const texts = ['a', 'b', 'c', 'd'].map((letter) => letter.repeat(600_000));
      await artifacts.put(REF, 'a'.repeat(600_000));
      for (const text of texts) {
        const [, ...seen] = await Promise.all([artifacts.put(REF, text), ...texts.map(() => textOf(artifacts, REF))]);
        expect(seen.every((whole) => whole !== null && texts.includes(whole))).toBe(true);
      }
    });

    it('reads a range of bytes, and stops at the end', async () => {
      const artifacts = (await start())();
      await artifacts.put(REF, 'é0123');
      expect(await textOf(artifacts, REF, { offset: 2, length: 2 })).toBe('01');
      expect(await textOf(artifacts, REF, { offset: 4, length: 2 ** 40 })).toBe('23');
      expect(await textOf(artifacts, REF, { offset: 1, length: 0 })).toBe('');
      expect(await textOf(artifacts, REF, { offset: 99, length: 1 })).toBe('');
    });

    it('lets a reader see an open log grow, and carries it on later', async () => {
      const connect = await start();
      const first = await connect().append(REF);
      first.write('one\n');
      await expect.poll(() => textOf(connect(), REF), { timeout: 30_000 }).toBe('one\n');
      await first.close();
      const second = await connect().append(REF);
      second.write('two\n');
      await second.close();
      expect(await textOf(connect(), REF)).toBe('one\ntwo\n');
    });

    it('has stored megabytes in order when the log closes', async () => {
      const artifacts = (await start())();
      const lines = Array.from({ length: 20_000 }, (_, line) => `${String(line).padEnd(200, '.')}\n`);
      const log = await artifacts.append(REF);
      for (const line of lines) log.write(line);
      await log.close();
      expect((await textOf(artifacts, REF)) === lines.join('')).toBe(true);
    });

    it('measures and removes a long log, where it can remove at all', async ({ skip }) => {
      const artifacts = (await start())();
      if (!artifacts.sizeOf || !artifacts.remove) return skip();
      const log = await artifacts.append(REF);
      log.write('a'.repeat(2_500_000));
      await log.close();
      expect(await artifacts.sizeOf(REF)).toBe(2_500_000);
      for (let times = 0; times < 2; times++) await artifacts.remove(REF);
      expect([await artifacts.sizeOf(REF), await artifacts.read(REF, { offset: 2_400_000, length: 1 })]).toEqual([
        0,
        null,
      ]);
    });

    it('tells when an artifact was written, also an empty one', async ({ skip }) => {
      const artifacts = (await start())();
      if (!artifacts.changedAt) return skip();
      expect(await artifacts.changedAt(REF)).toBeNull();
      for (const text of ['', 'written']) {
        await artifacts.put(REF, text);
        // The store has a clock of its own.
        expect(Math.abs(Date.now() - Number(await artifacts.changedAt(REF)))).toBeLessThan(15 * 60_000);
      }
    });

    it('ignores a write or a close after the close', async () => {
      const artifacts = (await start())();
      const log = await artifacts.append(REF);
      log.write('kept');
      const closing = log.close();
      log.write('late');
      await Promise.all([closing, log.close()]);
      expect(await textOf(artifacts, REF)).toBe('kept');
    });

    it('lists what lies below a prefix, logs too', async () => {
      const connect = await start();
      expect(await connect().list('shop/')).toEqual([]);
      for (const ref of ['shop/b/<&>.json', 'shop/a+1', 'shopping/c']) await connect().put(ref, 'text');
      const log = await connect().append(REF);
      log.write('one');
      await log.close();
      expect(await connect().list('shop/')).toEqual(['shop/a+1', REF, 'shop/b/<&>.json']);
      expect(await connect().list('shop/a+1/')).toEqual([]);
      for (const prefix of ['', 'shop', '../']) await expect(connect().list(prefix)).rejects.toThrow(PermanentError);
    });

    it.each(['', '/a', '../a', 'a/../../b', 'a//b', 'a\\b', '挨拶', 'a\n'])('refuses the ref %j', async (ref) => {
      const artifacts = (await start())();
      await expect(artifacts.put(ref, 'text')).rejects.toThrow(PermanentError);
      await expect(artifacts.append(ref)).rejects.toThrow(PermanentError);
      await expect(artifacts.read(ref)).rejects.toThrow(PermanentError);
    });
  });
}
