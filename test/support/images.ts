// Tests cannot count on a registry, so their images are made of this machine's own programs.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { TestContext } from 'vitest';
import which from 'which';
import { once } from '../../adapters/attempts.ts';
import { type Engine, factoryOf, findEngine } from '../../adapters/local/containers/engine.ts';
import { messageOf } from '../../domain/faults.ts';
import { hashOf } from '../../domain/hash.ts';
import { lacks } from './programs.ts';

/** Without root, Podman keeps its images below the home. With these, a factory that has another home finds them. */
export const ENGINE_ENV: Record<string, string> = {
  XDG_DATA_HOME: join(homedir(), '.local/share'),
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) =>
      /^(XDG_(DATA_HOME|RUNTIME_DIR)|DBUS_SESSION_BUS_ADDRESS|DOCKER_HOST|CONTAINERS_\w+|JIDOKA_CONTAINER_ENGINE)$/.test(
        name,
      ),
    ),
  ),
};

export const testEngine = once(() => findEngine(join(tmpdir(), 'jidoka-test-engine'), process.env));

/** Skips the test where there is no engine, except in CI. */
export function needEngine({ skip, task }: TestContext): Promise<Engine> {
  return testEngine().catch((error) => {
    const why = `There is no container engine. ${messageOf(error)}`;
    if (process.env.CI === 'true') throw new Error(why);
    console.warn(`Leaving out "${task.name}". ${why}`);
    return skip(why);
  });
}

export interface ImageContents {
  /** Beside a shell and the usual small tools. Each is a name on the PATH, which goes to /bin, or a whole path. */
  programs?: string[];
  /** Files and folders of this machine, at the same paths. */
  paths?: string[];
  /** Dockerfile instructions, such as `ENV A=b` or `CMD ["redis-server"]`. */
  changes?: string[];
  /** Its shell and tools are a static BusyBox, so that it has no C library at all. */
  busybox?: boolean;
}

/** Every real image with glibc has these parts of it. */
const GLIBC = ['libm.so.6', 'libdl.so.2', 'libpthread.so.0', 'librt.so.1', 'libutil.so.1'];
const TOOLS = 'sh env cat ls mkdir ln cp mv rm sleep grep head touch id true uname dirname seq sync'.split(' ');

/** Gives the name of such an image. It stays in the engine for the next run. */
export async function importImage(engine: Engine, contents: ImageContents = {}): Promise<string> {
  const { programs = [], paths = [], changes = [] } = contents;
  const name = `localhost/jidoka-test:${hashOf([TOOLS, GLIBC, contents], 12)}`;
  if (await engine.call(['image', 'inspect', name]).catch(() => null)) return name;

  const dir = mkdtempSync(join(tmpdir(), 'jidoka-image-'));
  const root = join(dir, 'root');
  const copy = (from: string, to = from): void => {
    mkdirSync(dirname(join(root, to)), { recursive: true });
    cpSync(realpathSync(from), join(root, to), { recursive: true, dereference: true });
  };
  try {
    if (contents.busybox) copy(which.sync('busybox'), '/bin/busybox');
    for (const name of contents.busybox ? TOOLS : []) symlinkSync('busybox', join(root, 'bin', name));
    for (const program of [...(contents.busybox ? [] : TOOLS), ...programs]) {
      const path = which.sync(program);
      copy(path, program.startsWith('/') ? program : `/bin/${program}`);
      const libraries = spawnSync('ldd', [path], { encoding: 'utf8' }).stdout.match(/\/\S+(?= \()/g) ?? [];
      const libc = libraries.find((library) => library.endsWith('/libc.so.6'));
      const parts = libc && program === 'sh' ? GLIBC.map((name) => join(dirname(libc), name)) : [];
      for (const library of [...libraries, ...parts]) copy(library);
    }
    mkdirSync(join(root, 'usr/bin'), { recursive: true });
    symlinkSync('/bin/env', join(root, 'usr/bin/env'));
    for (const path of paths) copy(path);
    mkdirSync(join(root, 'tmp'), { recursive: true });
    spawnSync('chmod', ['1777', join(root, 'tmp')]);
    spawnSync('tar', ['-C', root, '-cf', join(dir, 'root.tar'), '.']);
    await engine.call(['import', ...changes.map((change) => `--change=${change}`), join(dir, 'root.tar'), name]);
    return name;
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

/** Debian's plain `busybox` needs the C library. */
export const lacksStaticBusybox = (): boolean =>
  process.env.CI !== 'true' && (lacks('busybox') || spawnSync('ldd', [which.sync('busybox')]).status === 0);

/** The ids of all containers of the factory with this state folder. */
export async function containersOf(stateDir: string): Promise<string[]> {
  const filter = `--filter=label=jidoka.factory=${factoryOf(stateDir)}`;
  return (await (await testEngine()).call(['ps', '-aq', filter])).split('\n').filter(Boolean);
}
