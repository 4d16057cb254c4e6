import { onTestFinished } from 'vitest';
import type * as z from 'zod';
import { createGithubCodeHost } from '../../adapters/code-hosts/github/code-host.ts';
import { createGithubTracker } from '../../adapters/code-hosts/github/tracker.ts';
import { GithubCodeHostOptions, GithubTrackerOptions } from '../../adapters/code-hosts/options.ts';
import { FakeGithub } from './fake.ts';

interface Reachable {
  repo: string;
  env: Record<string, string>;
}

export async function startGithub(origin?: string): Promise<FakeGithub> {
  const github = await FakeGithub.start(origin);
  onTestFinished(github.close);
  return github;
}

export function trackerOn({ repo, env }: Reachable, options: Partial<z.input<typeof GithubTrackerOptions>> = {}) {
  return createGithubTracker(GithubTrackerOptions.parse({ kind: 'github', ...options }), { dir: '.', env }, repo);
}

export function codeHostOn({ repo, env }: Reachable, options: Partial<z.input<typeof GithubCodeHostOptions>> = {}) {
  return createGithubCodeHost(GithubCodeHostOptions.parse({ kind: 'github', ...options }), { dir: '.', env }, repo);
}
