import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import type { Story } from '../support/story.ts';

const BUILT = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** The built `jidoka` in a story's folder, as the user `ana`. */
export function terminalOf(s: Story, env: Record<string, string> = {}) {
  const config = s.config();
  const shop = { ...config.projects.shop, agent: { kind: 'command', command: ['true'] } };
  writeFileSync(
    join(s.dir, 'temporal.config.ts'),
    `export default ${JSON.stringify({ ...config, projects: { ...config.projects, shop } })};`,
  );
  const place = { cwd: s.dir, env: { PATH: String(process.env.PATH), HOME: s.dir, JIDOKA_USER: 'ana', ...env } };
  return {
    spawning: (...args: string[]) => ({ command: process.execPath, args: [BUILT, ...args], ...place }),
    jidoka: (...args: string[]) =>
      execa(process.execPath, [BUILT, ...args], { ...place, extendEnv: false, reject: false }),
  };
}
