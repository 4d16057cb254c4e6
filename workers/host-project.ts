import { statSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import type { HostProject } from '../activities/workspace/context.ts';
import { once } from '../adapters/attempts.ts';
import { findCamera } from '../adapters/local/browser/camera.ts';
import { createContainers } from '../adapters/local/containers/containers.ts';
import { findEngine } from '../adapters/local/containers/engine.ts';
import type { MirrorOptions, Signing } from '../adapters/local/git/mirror.ts';
import { machineSettings, packageVariables } from '../adapters/local/packages/machine.ts';
import { createPackages } from '../adapters/local/packages/packages.ts';
import { isWithin, real } from '../adapters/local/sandbox/paths.ts';
import { type OpenSandbox, openSandbox } from '../adapters/local/sandbox/sandbox.ts';
import { homeOf } from '../adapters/local/sandbox/view.ts';
import { createServiceRunner } from '../adapters/local/services/runner.ts';
import { createShell } from '../adapters/local/shell/shell.ts';
import type { LoadedConfig } from '../config/load.ts';
import type { ProjectOptions } from '../config/project.ts';
import { messageOf, PermanentError, UsageError } from '../domain/faults.ts';
import { CharterKeys } from '../domain/gate/charter-keys.ts';
import { SIGNED_BY_APP } from '../domain/policy.ts';
import type { Diagnosis } from '../domain/ports/adapter.ts';
import type { Mirror } from '../domain/ports/git.ts';
import type { Container, Sandbox } from '../domain/ports/sandbox.ts';
import type { Reach } from '../domain/ports/services.ts';
import { type AgentRegistry, agentRegistryFor, unprobed } from './agent-registry.ts';
import { runWithMcpServers } from './mcp-servers.ts';
import { NO_PASTS, type Parts, pastProjects } from './past-projects.ts';
import type { Project } from './projects.ts';
import { within } from './timeouts.ts';

/** All that agents and a repository's commands get of the factory's environment. None of it is a credential. */
const PASSED_ON =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TZ|LANG|LC_\w+|XDG_CACHE_HOME|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(HTTPS?|NO)_PROXY|(https?|no)_proxy|(JAVA|CARGO|RUSTUP|PNPM|VOLTA)_HOME|GO(PATH|ROOT)|(NVM|SDKMAN)_DIR|PYENV_ROOT)$/;

function childEnv(config: LoadedConfig, options: ProjectOptions): Record<string, string> {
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

/** Null where the code host signs, or nobody does. */
export function signingOf(config: LoadedConfig, { identity: { signingKey: key } }: ProjectOptions): Signing | null {
  if (!key || key === SIGNED_BY_APP) return null;
  return /^(0x)?[\da-f]{8,64}!?$/i.test(key)
    ? { format: 'openpgp', key }
    : { format: 'ssh', key: absoluteIn(config, key) };
}

const absoluteIn = (config: LoadedConfig, path: string): string =>
  resolve(config.dir, path.replace(/^~(?=\/|$)/, homeOf(config)));

export async function hostProject(
  config: LoadedConfig,
  project: Project,
  openMirror: (options: MirrorOptions) => Mirror,
): Promise<HostProject> {
  const { options } = project;
  const { repo, base, identity } = options;
  const [codeHost, tracker, registry] = await Promise.all([
    project.codeHost(),
    project.tracker(),
    agentRegistryFor(config, options),
  ]);
  const mirror = openMirror({
    name: repo,
    remote: () => codeHost.remote(),
    base,
    identity,
    signing: signingOf(config, options),
  });
  const cacheDir = join(config.stateDir, 'host', 'packages', encodeURIComponent(project.name));
  const build = (parts: Parts): Promise<HostProject> => assemble(config, project, registry, parts);
  const present = await build({ options, mirror, codeHost, tracker, cacheDir });
  const { closeAll, ...pasts } = pastProjects(config, options, present, build);
  return Object.assign(present, { pasts, close: closeAll });
}

async function assemble(
  config: LoadedConfig,
  project: Project,
  registry: AgentRegistry,
  { options, mirror, codeHost, tracker, cacheDir, withheld, readable = (asked) => asked }: Parts,
): Promise<HostProject> {
  const { policy } = project;
  const { identity, guards } = options;
  const { sandbox, status } = await containmentFor(config, options, () => mirror.borrowed(), withheld);
  const sentence = ({ text, fix }: Diagnosis): string => `${project.name}: ${text} ${fix ?? ''}`.trim();
  if (status.level === 'error') throw new UsageError(sentence(status));
  const packages = createPackages({
    mirror,
    sandbox,
    cacheDir,
    settings: () => machineSettings({ ...config.env, ...options.env }, homeOf(config)),
    secrets: () => options.setupEnv.flatMap((name) => config.env[name] ?? []),
  });
  const containers = createContainers({
    sandbox,
    mirror,
    stateDir: config.stateDir,
    limits: options.limits,
    surroundings: config,
  });
  const mcp = {
    listed: options.mcpServers,
    declared: async () => mirror.readFile((await mirror.fetchBase()).tip, '.mcp.json'),
    surroundings: config,
  };

  return {
    policy,
    charter: Object.fromEntries(Object.entries(options).filter(([key]) => key in CharterKeys.shape)),
    guards,
    identity,
    limits: options.limits,
    env: childEnv(config, options),
    mirror,
    codeHost,
    tracker,
    shell: createShell(containers.sandbox),
    images: containers.images,
    services: createServiceRunner({
      privatePorts: sandbox !== undefined && process.platform === 'linux',
      path: config.env.PATH,
      cacheDir: join(config.stateDir, 'host', 'services'),
      project: project.name,
      engine: once(() => findEngine(config.stateDir, config.env)),
    }),
    packages,
    camera: () => findCamera(config.env),
    frozenTests: options.frozenTests ?? null,
    setupEnv: options.setupEnv,
    releasing: { shell: createShell(sandbox?.forReleases), env: options.releaseEnv },
    secrets: (names) => secretsIn(config, names),
    pasts: NO_PASTS,
    close: async () => sandbox?.close(),
    agentFor(role, name, container) {
      const { agent, ...names } = registry.agentFor(role, name);
      // The turn's signal stops an agent sooner. This is for one that ignores it.
      const limit = options.timeouts.turn + options.timeouts.call;
      const run: typeof agent.run = (request) => {
        const files = request.attachments.map(({ path }) => dirname(path));
        const turn = {
          ...request,
          sandbox:
            containers.sandbox &&
            forTurn(containers.sandbox, (asked) => [...readable(asked), ...files], container, request.reach),
          commandTimeout: options.timeouts.gate,
        };
        return within(limit, 'The agent', runWithMcpServers(agent, turn, mcp));
      };
      return { ...names, agent: { run, steers: agent.steers, resumes: agent.resumes } };
    },
    // A probe clears its warning while the host runs.
    get warnings() {
      return unprobed(config.stateDir, registry.programs).map(sentence);
    },
  };
}

const forTurn = (
  sandbox: Sandbox,
  reads: (asked: string[]) => string[],
  container?: Container,
  reach?: Reach,
): Sandbox => ({
  enclose: ({ read = [], ports = [], ...rest }) =>
    sandbox.enclose({
      ...rest,
      read: reads(read),
      ports: [...ports, ...(reach?.ports ?? [])],
      services: reach?.services,
      container,
    }),
});

export interface Containment {
  sandbox?: OpenSandbox;
  /** `ok` when there is a sandbox, `warning` when it is off, and `error` when the project cannot run here. */
  status: Diagnosis;
}

const subject = 'sandbox';
const UNCONFINED = "Agents and the repository's commands can do anything that this user can.";
const NO_SOCKETS =
  'Tools cannot make Unix sockets in it, since this machine allows neither Landlock for sockets nor overlay mounts.';

/** `mirrors` gives the git folders that the project's checkouts borrow their objects from. */
export async function containmentFor(
  config: LoadedConfig,
  options: ProjectOptions,
  mirrors: () => string[] = () => [],
  withheld?: Parts['withheld'],
): Promise<Containment> {
  const { allow, releaseAllow } = options;
  if (options.sandbox === 'off')
    return { status: { level: 'warning', subject, text: `The sandbox is off. ${UNCONFINED}` } };

  const absolute = (path: string): string => absoluteIn(config, path);
  const signing = signingOf(config, options);
  const key = signing?.format === 'ssh' ? [signing.key] : [];
  const artifacts = config.artifacts.kind === 'folder' && config.artifacts.dir ? [config.artifacts.dir] : [];
  // A person's own checkout has files that are not in git.
  const local = isAbsolute(options.repo) && options.repo !== config.dir ? [options.repo] : [];
  const rules = {
    ...allow,
    hide: [config.stateDir, ...artifacts, ...local, ...key, ...options.hide].map(absolute),
    env: options.env,
    withheld,
    borrowed: () => mirrors().map((gitDir) => join(gitDir, 'objects')),
    read: allow.read.map(absolute),
    write: allow.write.map(absolute),
    release: {
      ...releaseAllow,
      read: [...releaseAllow.read.map(absolute), ...releaseFiles(config, options)],
      write: releaseAllow.write.map(absolute),
    },
  };
  try {
    const sandbox = await openSandbox(rules, config);
    const reach = [...allow.hosts, ...allow.ports.map((port) => `port ${port}`)].join(', ');
    const text = [
      "Agents and the repository's commands run in a sandbox, which can download from the project's registries",
      reach ? ` and reaches ${reach}.` : ' and reaches nothing else.',
      sandbox.ownSockets ? '' : ` ${NO_SOCKETS}`,
    ].join('');
    return { sandbox, status: { level: 'ok', subject, text } };
  } catch (error) {
    const fix = `${messageOf(error)} To give agents all your rights instead, set \`sandbox: 'off'\`.`;
    return { status: { level: 'error', subject, text: 'There is no sandbox.', fix } };
  }
}

/** The files that `releaseEnv` points at, as `KUBECONFIG` does. None of the factory's own is among them. */
function releaseFiles({ env, dir, stateDir }: LoadedConfig, { releaseEnv }: ProjectOptions): string[] {
  const own = real([stateDir, join(dir, '.env')]);
  return releaseEnv
    .map((name) => env[name] ?? '')
    .filter((path) => isAbsolute(path) && real([path]).some((to) => !isWithin(to, own) && !statSync(to).isDirectory()));
}

/** Whether a host on this machine runs the project in a sandbox. It does when the level is `ok`. */
export async function sandboxStatus(config: LoadedConfig, options: ProjectOptions): Promise<Diagnosis> {
  const { sandbox, status } = await containmentFor(config, options);
  await sandbox?.close();
  return status;
}
