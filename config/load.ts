import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { dirname, extname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse as parseDotenv } from 'dotenv';
import type * as z from 'zod';
import { messageOf, UsageError } from '../domain/faults.ts';
import type { Surroundings } from '../domain/ports/adapter.ts';
import { schemaProblems } from '../domain/schemas/problems.ts';
import { ConfigOptions } from './schema.ts';
import { defaultStateDir } from './state-folder.ts';

// With `import`, Node would first scan its 200 KB for exports, at every start of a command.
const { createJiti }: typeof import('jiti') = createRequire(import.meta.url)('jiti');

export const CONFIG_FILE = 'temporal.config.ts';

/** A configuration that has been checked, with its defaults and whole paths. `text` is its file's. */
export type LoadedConfig = Omit<z.output<typeof ConfigOptions>, 'stateDir'> &
  Surroundings & { stateDir: string; text?: string };

/** Reads the `.env` beside a configuration into `env`. What is set already wins. */
export async function loadSecrets(file: string, env: Surroundings['env'] = process.env): Promise<Surroundings['env']> {
  const dotenv = join(dirname(file), '.env');
  if (existsSync(dotenv)) {
    for (const [name, value] of Object.entries(parseDotenv(await readTextFile(dotenv)))) env[name] ??= value;
  }
  return env;
}

/** Reads the file, with its secrets. */
export async function loadConfig(path = CONFIG_FILE, env: Surroundings['env'] = process.env): Promise<LoadedConfig> {
  const file = resolve(path);
  if (!existsSync(file)) throw new UsageError(`There is no ${file}. ${adviceAbove(dirname(file))}`);
  const [text] = await Promise.all([readTextFile(file), loadSecrets(file, env)]);
  return configFrom(text, file, env);
}

export async function configFrom(text: string, file: string, env: Surroundings['env']): Promise<LoadedConfig> {
  // The alias lets a configuration import `defineConfig` where Jidoka is installed globally.
  const jidoka = fileURLToPath(new URL(`../index${extname(import.meta.url)}`, import.meta.url));
  const jiti = createJiti(import.meta.url, { alias: { jidoka }, moduleCache: false, nativeModules: ['jidoka'] });
  const evaluate = async (): Promise<unknown> => {
    if (extname(file) === '.json') return JSON.parse(text);
    const module = await jiti.evalModule(text, { filename: file, async: true, forceTranspile: true });
    return Object(module).default ?? module;
  };
  const written = await evaluate().catch((error: unknown) => {
    throw new UsageError(`${file} cannot be loaded: ${messageOf(error)}`);
  });
  return { ...checkConfig(written, file, env), text };
}

/** In a subfolder, `jidoka init` would make a second factory for the same repository. */
function adviceAbove(dir: string): string {
  if (existsSync(join(dir, CONFIG_FILE)))
    return `There is a ${CONFIG_FILE} in ${dir}. Run this there, or name it with --config.`;
  return dir === dirname(dir) ? 'Run `jidoka init`, or name one with --config.' : adviceAbove(dirname(dir));
}

export function checkConfig(written: unknown, file: string, env: Surroundings['env']): LoadedConfig {
  // Compiling the schema would take longer than this one use of it.
  const parsed = ConfigOptions.safeParse(written, { jitless: true });
  if (!parsed.success) throw new UsageError([`${file} is wrong:`, ...schemaProblems(parsed.error)].join('\n  '));
  const dir = dirname(file);
  const absolute = (path: string): string => resolve(dir, path.replace(/^~(?=\/|$)/, homedir()));
  const { stateDir, projects } = parsed.data;
  for (const project of Object.values(projects)) if (!isAddress(project.repo)) project.repo = absolute(project.repo);
  return { ...parsed.data, dir, env, stateDir: stateDir ? absolute(stateDir) : defaultStateDir(dir) };
}

/** As git tells them apart: a colon before the first slash makes an address. */
const isAddress = (repo: string): boolean => /^[^/]+:/.test(repo);

/** A file that a person wrote, with `\n` line ends. */
export async function readTextFile(file: string): Promise<string> {
  const bytes = await readFile(file).catch((error: NodeJS.ErrnoException) => {
    throw new UsageError(
      error.code === 'ENOENT' ? `There is no file ${file}.` : `Could not read ${file}: ${messageOf(error)}`,
    );
  });
  if (!isUtf8(bytes)) throw new UsageError(`${file} is not UTF-8. Save it as UTF-8.`);
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, '\n');
}
