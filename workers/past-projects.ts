// A project as a trial has it: with its own mirror, package cache and sandbox, and no way to what came later.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { treeAt } from '../activities/gate/check-changes.ts';
import { withRules } from '../activities/upkeep/rules.ts';
import { type HostProject, withTodaysCharter } from '../activities/workspace/context.ts';
import { pastMirror } from '../adapters/local/git/past.ts';
import { real } from '../adapters/local/sandbox/paths.ts';
import type { LoadedConfig } from '../config/load.ts';
import type { ProjectOptions } from '../config/project.ts';
import { type OwnPackage, ownPackages } from '../domain/backtest/own-packages.ts';
import { PermanentError } from '../domain/faults.ts';
import { pathsLoadedBy } from '../domain/gate/scripts.ts';
import type { Remote } from '../domain/ports/code-host.ts';
import type { PastBase } from '../domain/steps.ts';

/** What differs between a project and its pasts. */
export interface Parts extends Pick<HostProject, 'mirror' | 'codeHost' | 'tracker'> {
  options: ProjectOptions;
  cacheDir: string;
  withheld?: OwnPackage[];
  /** What an agent's program gets of the paths that it asks to read. */
  readable?(asked: string[]): string[];
}

const refuse = (): Promise<never> => Promise.reject(new PermanentError('A trial reaches nothing outside its host.'));

export const NO_PASTS: HostProject['pasts'] = { open: refuse, close: async () => {} };

/** `closeAll` closes the present project too. */
export function pastProjects(
  config: LoadedConfig,
  options: ProjectOptions,
  present: HostProject,
  build: (parts: Parts) => Promise<HostProject>,
): HostProject['pasts'] & { closeAll(): Promise<void> } {
  const opened = new Map<string, { dir: string; project: Promise<HostProject>; ready: boolean }>();
  const closePresent = present.close;

  async function create({ commit, rules }: PastBase, dir: string): Promise<HostProject> {
    const remote = (): Promise<Remote> => present.codeHost.remote();
    const { url } = await remote();
    const own = optionsInPast(options, url);
    const start = async (): Promise<string> => (rules ? withRules(present, commit, rules) : commit);
    const mirror = await pastMirror(
      { dir: join(dir, 'mirrors'), present: present.mirror, start },
      { name: options.repo, remote, identity: own.identity },
      config.env,
    );
    const { tip } = await present.mirror.fetchBase();
    const { download } = present.tracker;
    return build({
      options: { ...own, ...(await withTodaysCharter(present)).charter },
      mirror,
      codeHost: { remote, merge: refuse },
      // A card's text may show pictures.
      tracker: {
        list: refuse,
        read: refuse,
        ensureCard: refuse,
        ensureReport: refuse,
        download: download?.bind(present.tracker),
      },
      cacheDir: join(dir, 'packages'),
      withheld: await ownPackages(await treeAt(mirror, commit), await treeAt(present.mirror, tip), url),
      readable: (asked) => [config.dir, options.repo].reduce(withoutClone, asked),
    });
  }

  async function close(runId: string): Promise<void> {
    const { project } = opened.get(runId) ?? {};
    opened.delete(runId);
    await project?.then(
      (past) => past.close(),
      () => {},
    );
  }

  return {
    open(past, dir) {
      // A sweep has removed their workspaces.
      for (const [runId, other] of opened) if (other.ready && !existsSync(other.dir)) void close(runId).catch(() => {});
      const known = opened.get(past.runId);
      if (known) return known.project;
      const entry = { dir, project: create(past, dir), ready: false };
      opened.set(past.runId, entry);
      entry.project.then(
        () => Object.assign(entry, { ready: true }),
        () => opened.delete(past.runId),
      );
      return entry.project;
    },
    close: ({ runId }) => close(runId),
    async closeAll() {
      await Promise.all([closePresent(), ...[...opened.keys()].map(close)]);
    },
  };
}

/** Without what leads to the repository as it is today. Packages still come from its server, as downloads. */
function optionsInPast(options: ProjectOptions, url: string): ProjectOptions {
  const { allow, identity, mcpServers } = options;
  const server = /^(?:\w+:\/\/)?(?:[^/@]+@)?([^/:]+)/.exec(url)?.[1];
  const inSandbox = Object.entries(mcpServers).filter(([, given]) => given !== true && 'command' in given);
  return {
    ...options,
    allow: { ...allow, hosts: allow.hosts.filter((host) => host.replace(/:\d+$/, '') !== server) },
    // A code host signs only what has been pushed to it.
    identity: { name: identity.name, email: identity.email },
    mcpServers: Object.fromEntries(inSandbox),
  };
}

/** A script at the top of a person's clone would get all of that, as it is today. It gets only what it imports. */
function withoutClone(asked: string[], folder: string): string[] {
  const [clone] = existsSync(join(folder, '.git')) ? real([folder]) : [];
  if (!clone) return asked;
  const isFile = (path: string): boolean => existsSync(path) && statSync(path).isFile();
  const scripts = new Set(real(asked).filter((path) => dirname(path) === clone && isFile(path)));
  for (const script of scripts) {
    const loaded = pathsLoadedBy(relative(clone, script), readFileSync(script, 'utf8'));
    // A shell script is listed wherever it is only mentioned.
    const imported = loaded.flatMap((name) => (name.endsWith('.sh') ? [] : join(clone, name)));
    for (const path of imported.filter(isFile)) scripts.add(path);
  }
  return [...asked.filter((path) => real([path])[0] !== clone), ...scripts];
}
