import { hashOf } from '../../domain/hash.ts';

/** The files of each base. */
export type Bases = Record<string, Record<string, string>>;

export function mirrorOf(bases: Bases) {
  const texts = new Map(
    Object.values(bases).flatMap((files) => Object.values(files).map((text) => [hashOf(text), text])),
  );
  return {
    listFiles: async (base: string) =>
      Object.entries(bases[base]).map(([path, text]) => ({ path, id: hashOf(text), size: text.length })),
    readBlob: async (id: string) => texts.get(id),
  };
}
