import { defineConfig } from 'vitest/config';

// Files share their process, since loading Temporal's SDK anew for each would take a tenth of the run.
const shared = { testTimeout: 120_000, hookTimeout: 180_000, isolate: false, unstubEnvs: true };
/** These spy on Node's own modules, which works only in a process that has not loaded the adapter before. */
const SPYING = ['test/files/reading.test.ts', 'test/files/writing.test.ts'];
/** These need no server, no build and no other program. */
const RULES = ['test/{rules,overview,simulation}/**/*.test.ts', 'test/queue/{fleet,names,queue}.test.ts'];
const STORIES = ['test/stories/**/*.test.ts'];
const onTemporal = {
  globalSetup: 'test/support/temporal-server.ts',
  setupFiles: 'test/support/story-setup.ts',
  expect: { poll: { timeout: 30_000, interval: 100 } },
};

export default defineConfig({
  test: {
    maxWorkers: 3,
    maxConcurrency: 3,
    projects: [
      { test: { ...shared, name: 'rules', include: RULES } },
      {
        test: { ...shared, name: 'parts', include: ['test/**/*.test.ts'], exclude: [...RULES, ...STORIES, ...SPYING] },
      },
      { test: { ...shared, name: 'spying', include: SPYING, isolate: true } },
      { test: { ...shared, name: 'stories', include: STORIES, ...onTemporal } },
    ],
  },
});
