import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const SDK = '@anthropic-ai/claude-agent-sdk';
const sdkFile = createRequire(import.meta.url).resolve(SDK);

/** The version of the program that the SDK ships. */
export function programVersion(): string {
  return JSON.parse(readFileSync(join(dirname(sdkFile), 'package.json'), 'utf8')).claudeCodeVersion;
}

/** The packages that may hold the program. The SDK picks one of them. */
export function programFolders(): string[] {
  const name = `${SDK}-${process.platform}-${process.arch}`;
  const roots = createRequire(sdkFile).resolve.paths(name) ?? [];
  return roots.flatMap((root) => [join(root, name), join(root, `${name}-musl`)]).filter(existsSync);
}
