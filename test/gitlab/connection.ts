import { onTestFinished } from 'vitest';
import type * as z from 'zod';
import { createGitlabCodeHost } from '../../adapters/code-hosts/gitlab/code-host.ts';
import { GitlabOptions } from '../../adapters/code-hosts/options.ts';
import { FakeGitlab } from './fake.ts';

export async function startGitlab(origin?: string): Promise<FakeGitlab> {
  const gitlab = await FakeGitlab.start(origin);
  onTestFinished(gitlab.close);
  return gitlab;
}

export function codeHostOn(
  { repo, env }: { repo: string; env: Record<string, string> },
  options: Partial<z.input<typeof GitlabOptions>> = {},
) {
  return createGitlabCodeHost(GitlabOptions.parse({ kind: 'gitlab', ...options }), { dir: '.', env }, repo);
}
