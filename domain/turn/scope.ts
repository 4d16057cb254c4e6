import picomatch from 'picomatch';
import type { Contract } from '../card/contract.ts';
import { paragraphs, pathList } from '../text/markdown.ts';
import type { Draft } from './roles.ts';

/** What agent programs load by themselves: instructions, skills, subagents, hooks and settings. */
const AGENT_FILES = [
  ...['.claude', '.codex', '.agents', '.gemini', '.opencode', '.mcp.json', 'opencode.json', 'opencode.jsonc'],
  ...['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', 'AGENTS.override.md', 'GEMINI.md'],
];
const AGENT_FILE = new RegExp(`(^|/)(${AGENT_FILES.join('|').replaceAll('.', '\\.')})(/|$)`, 'i');

/** What decides how work is judged or what runs unasked: the charter, CI, hooks and the agents' own settings. */
export const ALWAYS_PROTECTED = [
  'jidoka.yaml',
  '.devcontainer',
  '.devcontainer.json',
  '.gitmodules',
  '.lfsconfig',
  '.github/workflows',
  '.github/actions',
  '.gitea/workflows',
  '.forgejo/workflows',
  '.gitlab-ci.yml',
  '.gitlab/ci',
  '.circleci',
  '.buildkite',
  '.woodpecker',
  '.woodpecker.yml',
  '.drone.yml',
  '.travis.yml',
  '.ci',
  'Jenkinsfile',
  'azure-pipelines.yml',
  'bitbucket-pipelines.yml',
  '.husky',
  '.githooks',
  '**/CODEOWNERS',
  ...AGENT_FILES.map((name) => `**/${name}`),
];

export const tidyPath = (path: string): string => path.replace(/^(\.?\/)+/, '').replace(/\/+$/, '');

/** A pattern covers what it matches and all below that. One that is a path covers it, whatever signs it holds. */
export function covering(patterns: string[], { anyCase = false } = {}): (path: string) => boolean {
  const tidy = patterns.map((pattern) => (/^\.?\/?$/.test(pattern) ? '**' : tidyPath(pattern))).filter(Boolean);
  // `src/*` means the files in src, and not those in its folders.
  const globs = tidy.flatMap((glob) => (glob.endsWith('*') ? [glob] : [glob, `${glob}/**`]));
  const matches = picomatch(globs, { dot: true, nonegate: true, nocase: anyCase, windows: false });
  return (path) => tidy.some((literal) => path === literal || path.startsWith(`${literal}/`)) || matches(path);
}

/** In any letter case, since some file systems ignore it. */
const guarding = (more: string[]): ((path: string) => boolean) =>
  covering([...ALWAYS_PROTECTED, ...more], { anyCase: true });

export const instructsAgents = (path: string): boolean => AGENT_FILE.test(path);

export function grantsOf({ scope }: Draft, protectedPaths: string[]): string[] {
  return scope.in.map(tidyPath).filter((path) => !/[*?{]/.test(path) && guarding(protectedPaths)(path));
}

/** Whether every path that `globs` can match is surely covered by `allowed`. In doubt, it is not. */
export function within(globs: string[], allowed: string[]): boolean {
  const covered = covering(allowed);
  const whole = allowed
    .map((glob) => tidyPath(glob).replace(/(^|\/)\*\*$/, ''))
    .filter((glob) => !/[*?{[(]/.test(glob));
  return globs.map(tidyPath).every((glob) => {
    const { base, isGlob } = picomatch.scan(glob);
    if (allowed.map(tidyPath).includes(glob)) return true;
    if (!isGlob) return glob !== '' && glob !== '.' && covered(glob);
    return whole.some((folder) => folder === '' || base === folder || base.startsWith(`${folder}/`));
  });
}

/**
 * What a request for paths would add to the contract. A text says what is wrong with the request. Null: the contract
 * forbids one of them, which only a new draft may change.
 */
export function wideningFor(
  asked: string[],
  contract: Pick<Contract, 'scope' | 'grants'>,
  protectedPaths: string[],
): { paths: string[]; grants: string[] } | string | null {
  const named = [...new Set(asked.map(tidyPath))];
  const vague = named.filter((path) => /[*?{|\n]|(^|\/)\.{0,2}(\/|$)/.test(path));
  if (vague.length > 0)
    return `Ask for each file by its exact path from the repository root, not as ${pathList(vague)}.`;
  if (named.some(covering(contract.scope.out))) return null;
  const paths = named.filter((path) => breachOf([path], contract, protectedPaths));
  if (paths.length === 0) return `The contract already allows ${pathList(named)}.`;
  return { paths, grants: paths.filter((path) => guarding(protectedPaths)(path)) };
}

/** How a change leaves its contract, or null when it does not. */
export function breachOf(
  paths: string[],
  contract: Pick<Contract, 'scope' | 'grants'>,
  protectedPaths: string[],
): string | null {
  const [allowed, forbidden, guarded] = [
    covering(contract.scope.in),
    covering(contract.scope.out),
    guarding(protectedPaths),
  ];
  const locked = paths.filter((path) => guarded(path) && !contract.grants.includes(path));
  const stray = paths.filter((path) => (!allowed(path) || forbidden(path)) && !locked.includes(path));
  return (
    paragraphs(
      stray.length > 0 && `The change leaves the contract's scope: ${pathList(stray)}.`,
      locked.length > 0 && `The change touches protected paths that the contract does not name: ${pathList(locked)}.`,
    ) || null
  );
}
