// Finds what this machine keeps although no open card needs it. All of it can be freed while a host runs.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Owner } from '../activities/workspace/context.ts';
import { attempt } from '../adapters/attempts.ts';
import { removeUnwanted, unwantedContainers } from '../adapters/local/containers/abandoned.ts';
import { listImages, removeImage } from '../adapters/local/containers/images.ts';
import { namesIn, removeLargeFolder } from '../adapters/local/disk/files.ts';
import { folderBytes, freeBytes } from '../adapters/local/disk/usage.ts';
import { ownerFiles } from '../adapters/local/disk/workspaces.ts';
import { mirrorFolder, withSubmodules } from '../adapters/local/git/mirror.ts';
import { idleLfsFiles, looseBytes, prune } from '../adapters/local/git/pruning.ts';
import { gitIn } from '../adapters/local/git/run.ts';
import { messageOf } from '../domain/faults.ts';
import { hashOf } from '../domain/hash.ts';
import type { Image } from '../domain/ports/sandbox.ts';
import { DAY } from '../domain/time.ts';
import { TRIAL_KEPT_FOR } from '../domain/upkeep/inputs.ts';
import { type Leftover, LOG_DAYS, oldAttachments, oldLogs, totalBytes } from '../domain/upkeep/leftovers.ts';
import type { Wiring } from './projects.ts';
import { lockFolder } from './temporal/lock.ts';

/** A mirror keeps this much of the past, also where no card is open. */
const MIRROR_DAYS = 7;
/** A file is stored before the card or the reply that names it. */
const FILING_TIME = 3_600_000;

/** A card that has a workspace here, and since when. */
type OpenCard = Pick<Owner, 'project'> & { since: number; images: (string | undefined)[] };

const noteAt = <T>(file: string): T | undefined => attempt(() => JSON.parse(readFileSync(file, 'utf8')));
const changedAt = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

export async function findLeftovers(wiring: Wiring, logDays = LOG_DAYS): Promise<Leftover[]> {
  const host = join(wiring.config.stateDir, 'host');
  const open = ownerFiles(host).map((file) => ({
    project: noteAt<Owner>(file)?.project ?? '',
    images: ['work', 'gate'].map((purpose) => noteAt<Image>(join(dirname(file), `image-${purpose}.json`))?.digest),
    since: changedAt(file) || Date.now(),
  }));
  const { artifacts: store } = wiring.config;
  // A store outside the state folder may hold the trials of other hosts, which this one knows nothing of.
  const isShared = store.kind !== 'folder' || store.dir !== undefined;
  const trials = {
    before: Date.now() - Math.max(logDays * DAY, isShared ? TRIAL_KEPT_FOR : 0),
    underWay: ownerFiles(host).flatMap((file) => noteAt<Owner>(file)?.trial?.past.runId ?? []),
  };
  const found = await Promise.all([
    formerMirrors(wiring, join(host, 'mirrors'), open),
    looseObjects(wiring, join(host, 'mirrors'), open),
    lfsFiles(wiring, join(host, 'mirrors'), open),
    doctorsMirrors(wiring),
    caches(join(host, 'packages'), open),
    templates(join(host, 'services'), open),
    // An image cannot go before its containers have.
    containers(wiring),
    images(wiring, open),
    oldLogs(wiring.artifacts, Date.now() - logDays * DAY, trials),
    oldAttachments(wiring.artifacts, wiring.projects, Date.now() - Math.max(logDays * DAY, FILING_TIME)),
  ]);
  return found.flat();
}

/** Frees one after another. What cannot be freed keeps nothing else from it. */
export async function freeAll(leftovers: Leftover[]): Promise<(Leftover & { fault: string | null })[]> {
  const results = [];
  for (const leftover of leftovers) {
    try {
      results.push({ ...leftover, bytes: (await leftover.free()) ?? leftover.bytes, fault: null });
    } catch (error) {
      results.push({ ...leftover, bytes: 0, fault: messageOf(error) });
    }
  }
  return results;
}

async function folder(kind: Leftover['kind'], name: string, dir: string): Promise<Leftover> {
  async function free(): Promise<undefined> {
    // It loses its name first, so that neither a kill nor a reader finds half of it.
    const gone = dir.endsWith('.removed') ? dir : `${dir}.removed`;
    if (gone !== dir) await removeLargeFolder(gone).then(() => rename(dir, gone));
    await removeLargeFolder(gone);
  }
  return { kind, name, bytes: await folderBytes(dir), usedAt: changedAt(dir), free };
}

async function formerMirrors({ projects }: Wiring, dir: string, open: OpenCard[]): Promise<Leftover[]> {
  // Its project may come back to the configuration, and its edits need their mirror.
  if (open.some(({ project }) => !projects.some(({ name }) => name === project))) return [];
  const named = projects.flatMap(({ options }) =>
    withSubmodules(mirrorFolder(dir, options.repo)).map((path) => basename(path)),
  );
  const former = namesIn(dir).filter((name) => /\.git(\.removed)?$/.test(name) && !named.includes(name));
  return Promise.all(former.map((name) => folder('mirror', `${name}, which no project uses`, join(dir, name))));
}

/** All that has come into a mirror since then may be an open card's. */
const keptSince = (open: OpenCard[]): number =>
  Math.min(Date.now() - MIRROR_DAYS * DAY, ...open.map(({ since }) => since - DAY));

const mirrorsOf = ({ projects }: Wiring, dir: string): [gitDir: string, project: string][] => [
  ...new Map(projects.map(({ name, options }) => [mirrorFolder(dir, options.repo), name])),
];

async function looseObjects(wiring: Wiring, dir: string, open: OpenCard[]): Promise<Leftover[]> {
  const [git, before] = [gitIn(wiring.config.env), keptSince(open)];
  const found = mirrorsOf(wiring, dir).map(async ([gitDir, name]): Promise<Leftover[]> => {
    const bytes = existsSync(gitDir) ? await looseBytes(git, gitDir).catch(() => null) : null;
    async function free(): Promise<number> {
      const size = await folderBytes(join(gitDir, 'objects'));
      if (Math.min(...freeBytes([gitDir]).values()) < 2 * size) throw new Error('Packing it needs more free space.');
      await prune(git, gitDir, before);
      return Math.max(0, size - (await folderBytes(join(gitDir, 'objects'))));
    }
    return bytes === null ? [] : [{ kind: 'mirror', name: `${name}: loose objects`, bytes, usedAt: before, free }];
  });
  return (await Promise.all(found)).flat();
}

async function lfsFiles(wiring: Wiring, dir: string, open: OpenCard[]): Promise<Leftover[]> {
  const [git, before] = [gitIn(wiring.config.env), keptSince(open)];
  const found = mirrorsOf(wiring, dir).map(async ([gitDir, name]): Promise<Leftover[]> => {
    const files = await idleLfsFiles(git, gitDir, before).catch(() => []);
    async function free(): Promise<undefined> {
      for (const { path } of files) await rm(path, { force: true });
    }
    const bytes = totalBytes(files);
    return files.length === 0 ? [] : [{ kind: 'mirror', name: `${name}: LFS files`, bytes, usedAt: before, free }];
  });
  return (await Promise.all(found)).flat();
}

function doctorsMirrors({ projects, config }: Wiring): Promise<Leftover[]> {
  const root = join(config.stateDir, 'doctor');
  const mirrors = namesIn(root).flatMap((hash) =>
    namesIn(join(root, hash))
      .filter((name) => name.startsWith('mirrors'))
      .map((name) => [hash, name] as const),
  );
  return Promise.all(
    mirrors.map(async ([hash, name]) => {
      const project = projects.find((each) => hashOf(each.name, 8) === hash)?.name ?? hash;
      const found = await folder('mirror', `${project}: doctor's copy`, join(root, hash, name));
      const free = async (): Promise<number | undefined> => {
        const unlock = lockFolder(join(root, hash), '`jidoka doctor`');
        return found.free().finally(unlock);
      };
      return { ...found, free };
    }),
  );
}

function caches(dir: string, open: OpenCard[]): Promise<Leftover[]> {
  const idle = namesIn(dir).filter((name) => !open.some(({ project }) => encodeURIComponent(project) === name));
  return Promise.all(idle.map((name) => folder('cache', `${decodeURIComponent(name)}: packages`, join(dir, name))));
}

/** The empty databases that services are copied from. All projects share them. */
function templates(dir: string, open: OpenCard[]): Promise<Leftover[]> {
  const idle = open.length > 0 ? [] : namesIn(dir);
  return Promise.all(idle.map((name) => folder('cache', `${name}: a service's template`, join(dir, name))));
}

function containers({ config, projects }: Wiring): Leftover[] {
  const names = projects.map(({ name }) => name);
  return unwantedContainers(config.stateDir, names).map(({ name }) => ({
    kind: 'container',
    name,
    bytes: 0,
    usedAt: 0,
    free: () => removeUnwanted(config, names, name).then(() => undefined),
  }));
}

/** An open card needs its checkouts' images, and the newest, which is the base's. A step may have just asked for another. */
async function images({ config: { stateDir, env } }: Wiring, open: OpenCard[]): Promise<Leftover[]> {
  const all = (await listImages(stateDir, env)).sort((a, b) => b.lastUse - a.lastUse);
  const needed = new Set(open.flatMap(({ images }) => images));
  const isRecent = (lastUse: number, nth: number): boolean =>
    open.length > 0 && (nth === 0 || Date.now() - lastUse < 600_000);
  const idle = all.filter(({ digest, lastUse }, nth) => !needed.has(digest) && !isRecent(lastUse, nth));
  return idle.map(({ id, size, lastUse }) => ({
    kind: 'image',
    name: id,
    bytes: size,
    usedAt: lastUse,
    free: () => removeImage(stateDir, env, id).then(() => undefined),
  }));
}
