import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import which from 'which';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Camera } from '../../../domain/ports/camera.ts';

const NAMES = ['chromium', 'google-chrome', 'chromium-browser'];
const ON_MAC = '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome';

function findBrowser({ CHROMIUM_PATH, PATH }: Surroundings['env']): string | null {
  const onPath = NAMES.flatMap((name) => which.sync(name, { path: PATH, nothrow: true }) ?? []);
  return [CHROMIUM_PATH ?? '', ...onPath, ON_MAC].find(existsSync) ?? null;
}

/** Null where the host has no browser. */
export function findCamera(env: Surroundings['env']): Camera | null {
  const browser = findBrowser(env);
  if (!browser) return null;
  const { resolve } = createRequire(import.meta.url);
  const [manifest, driver] = [resolve('jidoka/package.json'), dirname(resolve('playwright-core/package.json'))];
  const own = [manifest, join(dirname(manifest), 'dist'), driver];
  const read = [...own, process.execPath, browser, dirname(realpathSync(browser))];
  return { words: [process.execPath, resolve('#camera'), browser, join(driver, 'index.js')], read };
}
