import { join } from 'node:path';
import type { HostProject, Machine } from '../activities/workspace/context.ts';
import { Slots } from '../activities/workspace/slots.ts';
import { createWorkspaces } from '../adapters/local/disk/workspaces.ts';
import type { MirrorOptions } from '../adapters/local/git/mirror.ts';
import { machineSettings, packageVariables } from '../adapters/local/packages/machine.ts';
import { createPackages } from '../adapters/local/packages/packages.ts';
import { homeOf } from '../adapters/local/sandbox/view.ts';
import { createProcesses } from '../adapters/local/shell/processes.ts';
import { createShell } from '../adapters/local/shell/shell.ts';
import type { LoadedConfig } from '../config/load.ts';
import type { ProjectOptions } from '../config/project.ts';
import { PermanentError, UsageError } from '../domain/faults.ts';
import type { Diagnosis } from '../domain/ports/adapter.ts';
import type { Mirror } from '../domain/ports/git.ts';
import { agentRegistryFor, unprobed } from './agent-registry.ts';
import type { Project, Wiring } from './projects.ts';
import { containmentFor } from './sandbox.ts';
import { within } from './timeouts.ts';

/** All that agents and a repository's commands get of the factory's environment. None of it is a credential. */
const PASSED_ON =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TZ|LANG|LC_\w+|XDG_CACHE_HOME|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(HTTPS?|NO)_PROXY|(https?|no)_proxy|(JAVA|CARGO|RUSTUP|PNPM|VOLTA)_HOME|GO(PATH|ROOT)|(NVM|SDKMAN)_DIR|PYENV_ROOT)$/;

export function childEnv(config: LoadedConfig, options: ProjectOptions): Record<string, string> {
  const passed = Object.entries(config.env).flatMap(([name, value]) =>
    value && PASSED_ON.test(name) ? [[name, value]] : [],
  );
  const secrets = [...options.setupEnv, ...options.releaseEnv];
  const settings = Object.entries(packageVariables(config.env)).filter(([name]) => !secrets.includes(name));
  return { ...Object.fromEntries([...passed, ...settings]), CI: 'true', ...options.env };
}

function secretsIn({ env }: LoadedConfig, names: string[]): Record<string, string> {
  const missing = names.find((name) => !env[name]);
  if (missing)
    throw new PermanentError(`The configuration names the variable ${missing}, which is not set on this host.`);
  return Object.fromEntries(names.map((name) => [name, env[name] ?? '']));
}

export async function hostProject(
  config: LoadedConfig,
  project: Project,
  openMirror: (options: MirrorOptions) => Mirror,
): Promise<HostProject> {
  const { options, policy } = project;
  const { repo, base, identity, setup, gate, teardown, release, health, rollback, guards } = options;
  const [codeHost, tracker, registry] = await Promise.all([
    project.codeHost(),
    project.tracker(),
    agentRegistryFor(config, options),
  ]);
  const mirror = openMirror({ name: repo, remote: () => codeHost.remote(), base, identity });
  const { sandbox, status } = await containmentFor(config, options, () => mirror.borrowed());
  const sentence = ({ text, fix }: Diagnosis): string => `${project.name}: ${text} ${fix ?? ''}`.trim();
  if (status.level === 'error') throw new UsageError(sentence(status));
  const unconfined = sandbox || options.sandbox === 'off' ? [] : [status];
  const packages = createPackages({
    mirror,
    sandbox,
    cacheDir: join(config.stateDir, 'host', 'packages', encodeURIComponent(project.name)),
    settings: () => machineSettings({ ...config.env, ...options.env }, homeOf(config)),
    secrets: () => options.setupEnv.flatMap((name) => config.env[name] ?? []),
  });

  return {
    policy,
    charter: { setup, gate, teardown, release, health, rollback, protected: options.protected },
    guards,
    env: childEnv(config, options),
    mirror,
    codeHost,
    tracker,
    shell: createShell(sandbox),
    packages,
    frozenTests: options.frozenTests ?? null,
    setupEnv: options.setupEnv,
    releasing: { shell: createShell(), env: options.releaseEnv },
    secrets: (names) => secretsIn(config, names),
    close: async () => sandbox?.close(),
    agentFor(role, name) {
      const { agent, ...names } = registry.agentFor(role, name);
      // The turn's signal stops an agent sooner. This is for one that ignores it.
      const limit = options.timeouts.turn + options.timeouts.call;
      return { ...names, agent: { run: (request) => within(limit, 'The agent', agent.run({ ...request, sandbox })) } };
    },
    // A probe clears its warning while the host runs.
    get warnings() {
      return [...unconfined, ...unprobed(config.stateDir, registry.programs)].map(sentence);
    },
  };
}

const GIT_SLOTS = 8;

/** The checkouts, processes and slots that are kept in `dir`. Only one process may use that at a time. */
export function machineIn(dir: string, { config, artifacts, mask }: Wiring, project: Machine['project']): Machine {
  return {
    project,
    workspaces: createWorkspaces(dir),
    processes: createProcesses(join(dir, 'processes')),
    artifacts,
    mask,
    slots: { agent: new Slots(config.host.agents), gate: new Slots(config.host.gates), git: new Slots(GIT_SLOTS) },
    workspaceLocks: new Map(),
    worktrees: config.host.worktrees,
  };
}
