import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Codex } from '@openai/codex-sdk';

export const INSTALL = 'Install it with `npm install @openai/codex-sdk@0.169`, then run `jidoka doctor --probe`.';

export interface CodexPackage {
  version: string;
  /** The program, with the helpers that it starts. */
  folder: string;
  load(): Promise<{ Codex: typeof Codex }>;
}

/** The SDK is an optional peer. It may lie beside the configuration or beside Jidoka. */
export function findCodex(dir: string): CodexPackage | null {
  const sdk =
    packageIn(join(dir, 'config'), '@openai/codex-sdk') ??
    packageIn(fileURLToPath(import.meta.url), '@openai/codex-sdk');
  const cli = sdk && packageIn(join(sdk, 'package.json'), '@openai/codex');
  const native = cli && packageIn(join(cli, 'package.json'), `@openai/codex-${process.platform}-${process.arch}`);
  const target = native && readdirSync(join(native, 'vendor'))[0];
  if (!sdk || !cli || !native || !target) return null;
  const manifest = (folder: string) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return {
    version: manifest(cli).version,
    folder: join(native, 'vendor', target),
    load: () => import(pathToFileURL(join(sdk, manifest(sdk).exports['.'].import)).href),
  };
}

/** These packages export nothing that `require.resolve` would find. */
function packageIn(importer: string, name: string): string | undefined {
  const found = createRequire(importer)
    .resolve.paths(name)
    ?.find((root) => existsSync(join(root, name, 'package.json')));
  return found && realpathSync(join(found, name));
}
