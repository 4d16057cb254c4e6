import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ProcessFactory } from './process-factory.ts';
import type { Story } from './story.ts';

/** Starts a story with its control worker in a process that can be killed. Its host and its agent stay in this one. */
export async function withControlProcess(s: Story) {
  s.options.config = { artifacts: { kind: 'folder', dir: join(s.dir, 'artifacts') }, ...s.options.config };
  const parts = new ProcessFactory(s.dir, s.config(), s.options.env);
  onTestFinished(() => parts.close());
  await Promise.all([parts.start('control'), s.up(['host'])]);
  return {
    /** SIGKILL. It starts again after `meanwhile`, with the story's options as they are then. */
    async killed(meanwhile?: () => unknown) {
      await parts.kill('control');
      await meanwhile?.();
      Object.assign(parts.config, s.config());
      await parts.start('control');
    },
  };
}
