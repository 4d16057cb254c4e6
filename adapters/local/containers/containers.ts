// A project's containers: the image that its base names, and a sandbox that runs a program in it.
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import PQueue from 'p-queue';
import { messageOf } from '../../../domain/faults.ts';
import type { ImageSource } from '../../../domain/gate/image.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Mirror } from '../../../domain/ports/git.ts';
import type { ImageOrder, ImageResult, Images } from '../../../domain/ports/host.ts';
import type { Image, Sandbox } from '../../../domain/ports/sandbox.ts';
import type { Limits } from '../../../domain/ports/shell.ts';
import { code } from '../../../domain/text/markdown.ts';
import { once } from '../../attempts.ts';
import type { OpenSandbox } from '../sandbox/sandbox.ts';
import { planBuild } from './build.ts';
import { encloseInContainer, type Means, walledRun } from './cell.ts';
import { findEngine, runOnce } from './engine.ts';
import { ensureImage, type Inspected, pullImage } from './images.ts';
import { mountOption } from './mounts.ts';
import { gatherTools, tool } from './tools.ts';

export interface ContainersOptions {
  /** None where the project has turned it off. */
  sandbox: OpenSandbox | undefined;
  mirror: Mirror;
  stateDir: string;
  limits: Limits;
  surroundings: Surroundings;
}

/** How long an engine that did not answer counts as missing. */
const MISSING_FOR = 30_000;

/** Its `sandbox` is the one given, but for a program that asks for a container. No engine is looked for before that. */
export function createContainers(options: ContainersOptions): { images: Images; sandbox?: Sandbox } {
  const { sandbox, mirror, stateDir, limits, surroundings } = options;
  let missing: { error: unknown; until: number } | undefined;
  const find = once(async (): Promise<Omit<Means, 'tools'>> => {
    if (!sandbox) throw new Error("The project has `sandbox: 'off'`, and a container needs the sandbox's proxy.");
    if (process.platform !== 'linux') throw new Error('Containers need a Linux host.');
    if (missing && Date.now() < missing.until) throw missing.error;
    const engine = await findEngine(stateDir, surroundings.env).catch((error) => {
      missing = { error, until: Date.now() + MISSING_FOR };
      throw error;
    });
    return { engine, sandbox, limits, surroundings };
  });
  const means = once(async (): Promise<Means> => {
    const found = await find();
    return { ...found, tools: await gatherTools(join(stateDir, 'host', 'container-tools'), surroundings.env.PATH) };
  });
  // Cards that start together wait for one build.
  const making = new PQueue({ concurrency: 1 });
  const tried = new LRUCache<string, Pick<Image, 'asRoot' | 'loadsHostPrograms'>>({ max: 100 });

  async function obtain(source: Extract<ImageSource, { env: object }>, call: ImageOrder): Promise<Image> {
    const { engine } = await means();
    const { commit: base = '' } = source;
    const plan = source.kind === 'built' && (await planBuild({ engine, mirror, limits, base, build: source.build }));
    const name = source.kind === 'named' ? source.name : source.build.dockerfile;
    const found = await making.add(
      () => (plan ? ensureImage(engine, plan.name, () => plan.make(call)) : pullImage(engine, name, call)),
      { signal: call.signal },
    );
    const facts = tried.get(found.Id) ?? (await tryOut(await means(), found));
    tried.set(found.Id, facts);
    const own = (found.Config?.Env ?? []).map((line) => /^([A-Za-z_]\w*)=(.*)$/s.exec(line)?.slice(1) ?? []);
    const env = { ...Object.fromEntries(own.filter(({ length }) => length > 0)), ...source.env };
    return { name, digest: found.Id, env, ...facts };
  }

  async function prepare(source: ImageSource, order: ImageOrder): Promise<ImageResult> {
    const { namedIn } = source;
    const aside = (why: string): ImageResult => ({ kind: 'leftAside', text: `${namedIn} is left aside. ${why}` });
    if (source.kind === 'unsupported')
      return aside(`Jidoka cannot use it, since ${source.why}. To run in a container, set \`image\` in the charter.`);
    const absence = await find().then(() => null, messageOf);
    // A devcontainer.json is written for editors, and does not ask that every machine have an engine.
    if (absence && namedIn) return aside(`There is no container engine for it. ${absence}`);
    const instead = namedIn
      ? `It is named in ${namedIn}. To run in the sandbox instead, set \`image: false\` in the charter or the project's configuration.`
      : 'It is named by `image` in the charter.';
    const failed = (text: string): ImageResult => ({ kind: 'failed', text: `${text}\n${instead}` });
    if (absence) return failed(`There is no container engine for the image. ${absence}`);
    if (source.kind === 'unreadable') return failed(`The image cannot be read: ${source.why}.`);
    try {
      return { kind: 'ready', image: await obtain(source, order) };
    } catch (error) {
      order.signal.throwIfAborted();
      const what = source.kind === 'named' ? code(source.name) : `of ${source.build.dockerfile}`;
      return failed(`The image ${what} could not be made ready.\n${messageOf(error)}`);
    }
  }

  return {
    images: { prepare },
    sandbox: sandbox && {
      async enclose(confinement) {
        const { container } = confinement;
        return container ? encloseInContainer(await means(), confinement, container) : sandbox.enclose(confinement);
      },
    },
  };
}

const NEEDED = ['mkdir', 'ln', 'rm', 'cat', 'sleep'];

/** Starts it once, so that an image that cannot work fails before any command is blamed. */
async function tryOut(
  { engine, tools }: Means,
  found: Inspected,
): Promise<Pick<Image, 'asRoot' | 'loadsHostPrograms'>> {
  const asRoot = /^((root|0)(:.*)?)?$/.test(found.Config?.User ?? '');
  const script = `for name in ${NEEDED.join(' ')}; do type -P $name >/dev/null || { echo "It has no $name." >&2; exit 1; }; done; [[ -e $1 ]] && echo loads; :`;
  const trial = (name: string): string[] => [
    ...walledRun(engine, { asRoot }, name),
    ...tools.mounts.map((mount) => mountOption(engine, mount)),
    ...['--entrypoint=/bin/sh', found.Id, tool('bash'), '--norc', '-p', '-c', script, 'trial', tools.loader ?? '/'],
  ];
  const said = await runOnce(engine, trial, { timeout: 600_000 }).catch((error) => {
    throw new Error(`It did not start. An image needs /bin/sh and ${NEEDED.join(', ')}.\n${messageOf(error)}`);
  });
  return { asRoot, loadsHostPrograms: said.includes('loads') };
}
