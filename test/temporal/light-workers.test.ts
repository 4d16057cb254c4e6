import { createRequire } from 'node:module';
import { expect, it } from 'vitest';

const ADVICE =
  'test/support/light-workers.ts patches internals of the SDK. Check each patch against the new version, and time ' +
  'the stories with and without it. Check `switchOffRandomStorage` in workflows/resumable.ts too, ' +
  'and whether test/stories/queries.test.ts still needs workflows/unstarted-task.ts. ' +
  'Then name the new version here.';

it("Temporal's SDK is the version that our patches were written for", () => {
  expect(createRequire(import.meta.url)('@temporalio/worker/package.json').version, ADVICE).toBe('1.28.0');
});
