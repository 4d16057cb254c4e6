import { tmpdir } from 'node:os';
import { failure, ok, warning } from '../../adapters/diagnosis.ts';
import { diagnoseDisks, fullDisk } from '../../adapters/local/disk/space.ts';
import { hasBranches } from '../../adapters/local/git/remote.ts';
import { gitIn, withoutPassword } from '../../adapters/local/git/run.ts';
import type { LoadedConfig } from '../../config/load.ts';
import { patternedBranch } from '../../domain/card/branch.ts';
import { messageOf, UsageError } from '../../domain/faults.ts';
import { CHARTER_FILE } from '../../domain/gate/charter.ts';
import { diagnoseArtifacts } from '../../domain/overview/damaged.ts';
import type { Diagnosable, Diagnosis } from '../../domain/ports/adapter.ts';
import { code, plural } from '../../domain/text/markdown.ts';
import { type AgentRegistry, agentRegistryFor, probe, unprobed } from '../../workers/agent-registry.ts';
import { containmentFor } from '../../workers/host-project.ts';
import { logger } from '../../workers/logger.ts';
import type { Project, Wiring } from '../../workers/projects.ts';
import { connectTo } from '../../workers/temporal/connection.ts';
import { locateTemporal } from '../../workers/temporal/location.ts';
import { findNetworkLauncher } from '../../workers/temporal/private-network.ts';
import { findTemporalProgram } from '../../workers/temporal/program.ts';
import { ensureSearchAttributes } from '../../workers/temporal/search-attributes.ts';
import { complain, type GlobalOptions, lineOf, show } from '../output.ts';
import { wiringFor } from '../session.ts';
import { diagnoseGate } from './gate-check.ts';
import { withLocalContext } from './local-context.ts';
import { lookAtRepository } from './repository-check.ts';

/** The first with `merge-tree --write-tree`. */
const OLDEST_GIT = '2.38';

/** A check that throws is an error, whose message names the fix. */
async function check(subject: string, job: () => Promise<Diagnosis[]>): Promise<Diagnosis[]> {
  return job().catch((error) => [failure(subject, messageOf(error))]);
}

export interface DiagnosisOptions {
  project?: string;
  /** Also run the agents' programs. */
  probe?: boolean;
  /** Do not run set-up and the gate. */
  quick?: boolean;
  progress(line: string): void;
}

/** Checks every connection and tool, and spends nothing. */
export async function diagnose(wiring: Wiring, options: DiagnosisOptions): Promise<Diagnosis[]> {
  const { config, projects, artifacts, mask } = wiring;
  const only = options.project;
  const chosen = projects.filter(({ name }) => !only || name === only);
  if (chosen.length === 0) throw new UsageError(`There is no project ${only}.`);
  // Every other check would fail for this one cause, and slowly.
  if (fullDisk(config)) return diagnoseDisks(config);
  const found = await Promise.all([
    diagnoseDisks(config),
    check('git', () => diagnoseGit(config)),
    check('Temporal', () => diagnoseTemporal(config)),
    check('Temporal', () => diagnosePrivacy(config)),
    check('artifacts', async () => {
      const lines = (await artifacts.diagnose?.()) ?? [];
      // A bucket takes a request for each.
      const slow = options.quick && config.artifacts.kind !== 'folder';
      if (slow || lines.some(({ level }) => level === 'error')) return lines;
      return [...lines, ...(await diagnoseArtifacts(artifacts))];
    }),
    check('sign-in', async () => {
      const { oidc } = config.api;
      return oidc ? (await import('../../api/access/oidc.ts')).createProvider(oidc, config).diagnose() : [];
    }),
    ...chosen.map(async (project) => {
      const lines = await diagnoseProject(wiring, project, options);
      return lines.map((line) => ({ ...line, subject: `${project.name}, ${line.subject}` }));
    }),
  ]);
  return found.flat().map((line) => ({ ...line, text: mask(line.text) }));
}

async function diagnoseGit({ env }: LoadedConfig): Promise<Diagnosis[]> {
  const version = /\d+\.\d+(\.\d+)?/.exec((await gitIn(env)(['--version'], { cwd: tmpdir() })).stdout)?.[0] ?? '0';
  if (version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) >= 0) return [ok('git', `Version ${version}.`)];
  return [failure('git', `Version ${version} is too old.`, `Install ${OLDEST_GIT} or later.`)];
}

async function diagnoseTemporal(config: LoadedConfig): Promise<Diagnosis[]> {
  const subject = 'Temporal';
  const { embedded, address, namespace } = await locateTemporal(config);
  if (embedded && !address) {
    const program = await findTemporalProgram({ env: config.env, progress: (line) => logger.info(line) });
    return [ok(subject, `\`jidoka up\` will run ${program}, with its data in ${config.stateDir}.`)];
  }
  const { gateway, close } = await connectTo(config);
  const missing = await ensureSearchAttributes(gateway.client).finally(close);
  if (!missing) return [ok(subject, `Reached ${address}, namespace ${namespace}.`)];
  return [failure(subject, 'Jidoka lacks the permission to register its search attributes.', missing.command)];
}

async function diagnosePrivacy(config: LoadedConfig): Promise<Diagnosis[]> {
  if (!(await locateTemporal(config)).embedded || (await findNetworkLauncher(config))) return [];
  const text =
    'The embedded server cannot have a network of its own here. Other users of this machine can disrupt it, but not read cards or reply.';
  return [
    warning(
      'Temporal',
      text,
      process.platform === 'linux'
        ? 'Install bubblewrap, and allow user namespaces.'
        : 'If you share the machine, use a Temporal server that checks credentials.',
    ),
  ];
}

async function diagnoseProject(wiring: Wiring, project: Project, options: DiagnosisOptions): Promise<Diagnosis[]> {
  const { config } = wiring;
  const of = async (port: Promise<Diagnosable | null>): Promise<Diagnosis[]> =>
    (await (await port)?.diagnose?.()) ?? [];
  const registry = agentRegistryFor(config, project.options);
  const found = await Promise.all([
    check('repository', () => diagnoseRepository(config, project)),
    check('tracker', () => of(project.tracker())),
    check('code host', () => of(project.codeHost())),
    check('chat', () => of(project.chat())),
    check('agent', async () => {
      const { agents } = await registry;
      return (await Promise.all(agents.map((agent) => agent.diagnose?.() ?? []))).flat();
    }),
    check('sandbox', async () => diagnoseContainment(config, project, await registry, options.probe ?? false)),
  ]);
  const lines = found.flat();
  const runnable = lines.some(({ subject, level }) => subject === 'gate' && level !== 'error');
  const hindered = lines.some(({ subject, level }) => subject === 'sandbox' && level === 'error');
  if (options.quick || !runnable || hindered) return lines;
  if (!(await hasBranches(gitIn(config.env), await (await project.codeHost()).remote()))) return lines;
  return [...lines, ...(await check('base', () => withLocalContext(wiring, project, options.progress, diagnoseGate)))];
}

/** Programs are probed in the project's own sandbox, as its turns will run them. */
async function diagnoseContainment(
  config: LoadedConfig,
  { options }: Project,
  { programs }: AgentRegistry,
  probing: boolean,
): Promise<Diagnosis[]> {
  const { sandbox, status } = await containmentFor(config, options);
  try {
    if (!probing) return [status, ...unprobed(config.stateDir, programs)];
    if (programs.length === 0) return [status, ok('probe', 'None of its agents has a program that Jidoka can probe.')];
    const found = [status];
    for (const program of programs) found.push(...(await probe(config.stateDir, program, sandbox)));
    return found;
  } finally {
    await sandbox?.close();
  }
}

async function diagnoseRepository(config: LoadedConfig, project: Project): Promise<Diagnosis[]> {
  const { branch, hasCharter, charter } = await lookAtRepository(project, config);
  const gate = await check('gate', async () => {
    const commands = charter().gate;
    const note = hasCharter ? '' : ` The base has no ${CHARTER_FILE}, so the gate is the one in the configuration.`;
    if (commands.length > 0) return [ok('gate', `Runs ${commands.map(code).join(', ')}.${note}`)];
    return [warning('gate', 'The gate has no commands, so nothing tests a change.', 'Give `gate` a command.')];
  });
  const repo = withoutPassword(project.options.repo);
  if (!branch) return [ok('repository', `${repo} is empty. \`jidoka plan\` can set it up.`), ...gate];
  const sample = { project: project.name, key: '1', source: { title: 'A card' }, settings: { policy: project.policy } };
  const cards = {
    branch: patternedBranch(sample, '') ?? 'jidoka/a-card',
    signed: Boolean(project.options.identity.signingKey),
  };
  const protection = (await (await project.codeHost()).pullRequests?.diagnoseBranch?.(branch, cards)) ?? [];
  return [ok('repository', `${repo}, with the base ${branch}.`), ...gate, ...protection];
}

type DoctorOptions = GlobalOptions & { probe?: boolean; quick?: boolean; live?: boolean; yes?: boolean };

export async function doctor(options: DoctorOptions): Promise<void> {
  if (options.live) return (await import('./live/command.ts')).live(options);
  if (options.yes) throw new UsageError('--yes goes with --live. Without that, `doctor` creates nothing.');
  const found = await diagnose(await wiringFor(options), { ...options, progress: complain });
  const errors = found.filter(({ level }) => level === 'error').length;
  if (errors > 0) process.exitCode = 1;
  const verdict = errors > 0 ? `${plural(errors, 'error')} to fix.` : 'Ready. Start it with `jidoka up`.';
  show(options, found, () => [...found.map(lineOf), '', verdict].join('\n'));
}
