// The default state folder. It is named after the configuration's folder, and stays with that when it is moved or renamed.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import envPaths from 'env-paths';
import writeFileAtomic from 'write-file-atomic';
import { attempt } from '../adapters/attempts.ts';
import { hashOf } from '../domain/hash.ts';

export const dataDir = (): string => envPaths('jidoka', { suffix: '' }).data;

/** The configuration's folder that a state folder was last run from. */
interface Owner {
  dir: string;
  identity: string;
}

const ownerFile = (stateDir: string): string => join(stateDir, 'owner.json');
const ownerOf = (stateDir: string): Owner | undefined =>
  attempt(() => JSON.parse(readFileSync(ownerFile(stateDir), 'utf8')));

/** A move within one file system keeps it, and a copy does not. An inode alone is soon given to another folder. */
function identityOf(dir: string): string | undefined {
  const stats = attempt(() => statSync(dir, { bigint: true }));
  return stats?.birthtimeNs ? `${stats.ino}-${stats.birthtimeNs}` : undefined;
}

export function defaultStateDir(dir: string, data = dataDir()): string {
  const usual = join(data, `${basename(dir)}-${hashOf(dir, 8)}`);
  const [identity, owner] = [identityOf(dir), ownerOf(usual)];
  // 0.1.0 noted no owner.
  if (!identity || (existsSync(usual) && (!owner || owner.identity === identity))) return usual;
  const all = (attempt(() => readdirSync(data)) ?? []).map((name) => join(data, name));
  // A fresh clone in the same place inherits the state.
  const own =
    all.find((stateDir) => ownerOf(stateDir)?.identity === identity) ??
    all.find((stateDir) => ownerOf(stateDir)?.dir === dir);
  if (own) return own;
  // The name may be that of a folder which has moved away from this path.
  const taken = owner && identityOf(owner.dir) === owner.identity;
  return taken ? `${usual}-${hashOf(identity, 4)}` : usual;
}

/** Only a default state folder is ever looked for. */
export function noteOwner({ dir, stateDir }: { dir: string; stateDir: string }, data = dataDir()): void {
  const identity = identityOf(dir);
  if (!identity || dirname(stateDir) !== data) return;
  mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(ownerFile(stateDir), JSON.stringify({ dir, identity } satisfies Owner));
}
