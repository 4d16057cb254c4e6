// Builds a Dockerfile of the base commit, once for all commits that give it the same files.

import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { copiedBy, type ImageSource, parentsOf } from '../../../domain/gate/image.ts';
import { hashOf } from '../../../domain/hash.ts';
import type { Mirror } from '../../../domain/ports/git.ts';
import type { ImageOrder } from '../../../domain/ports/host.ts';
import type { Limits } from '../../../domain/ports/shell.ts';
import { covering } from '../../../domain/turn/scope.ts';
import { isWithin, real } from '../sandbox/paths.ts';
import { buildWithinLimits } from './build-limits.ts';
import { removeContainers } from './ending.ts';
import type { Engine } from './engine.ts';
import { pullImage } from './images.ts';
import { noteContainer } from './notes.ts';
import { markOption, newBuildName } from './working-containers.ts';

type Build = Extract<ImageSource, { kind: 'built' }>['build'];

export interface BuildOrder {
  engine: Engine;
  mirror: Mirror;
  limits: Limits;
  base: string;
  build: Build;
}

/** The image's name, which changes with all that goes into it, and what builds it. */
export async function planBuild(order: BuildOrder): Promise<{ name: string; make(call: ImageOrder): Promise<void> }> {
  const { engine, mirror, base, build } = order;
  const text = await mirror.readFile(base, build.dockerfile);
  if (text === null) throw new Error(`The base has no ${build.dockerfile}.`);
  const isCopied = covering([...copiedBy(text), '.dockerignore', '.containerignore']);
  const inputs = (await mirror.listFiles(base)).filter(({ path }) => {
    const inContext = relative(build.context, path);
    return path === `${build.dockerfile}.dockerignore` || (!inContext.startsWith('../') && isCopied(inContext));
  });
  const name = `localhost/jidoka-${engine.factory}:${hashOf([build, text, inputs], 16)}`;
  return { name, make: (call) => buildAs(name, order, text, call) };
}

async function buildAs(name: string, order: BuildOrder, text: string, call: ImageOrder): Promise<void> {
  const { engine, mirror, limits, base, build } = order;
  for (const parent of parentsOf(text, build.args)) await pullImage(engine, parent, call);
  // What a kill leaves here is replaced by the next attempt, and goes with the mirror.
  const checkout = mirror.checkout(join(mirror.gitDir, `image-${hashOf(name, 8)}`));
  const working = engine.kind === 'podman' ? [noteContainer(engine.stateDir, newBuildName())] : [];
  try {
    await checkout.remove();
    await checkout.reset(base, base);
    await rm(join(checkout.dir, '.git'), { recursive: true });
    const [file, context] = [build.dockerfile, build.context].map((path) => {
      const at = join(checkout.dir, path);
      if (!existsSync(at) || !real([at]).every((to) => isWithin(to, real([checkout.dir]))))
        throw new Error(`${path} is missing on the base, or is a link out of the repository.`);
      return at;
    });
    const options = [
      ...[`--tag=${name}`, `--file=${file}`, '--force-rm'],
      // Podman would keep an image for each line, which nothing removes.
      ...(engine.kind === 'podman' ? ['--layers=false', '--format=docker'] : []),
      ...working.map(markOption),
      ...(build.target ? [`--target=${build.target}`] : []),
      ...Object.entries(build.args ?? {}).map(([key, value]) => `--build-arg=${key}=${value}`),
    ];
    await buildWithinLimits(engine, [...options, String(context)], limits, call);
  } finally {
    await removeContainers(engine, working).catch(() => {});
    await checkout.remove();
  }
}
