import { join } from 'node:path';
import { maskFor } from '../adapters/local/secrets/mask.ts';
import { accessOf, type People } from '../config/access.ts';
import { ARTIFACT_STORES, build, CHATS, CODE_HOSTS, type Kind, TRACKERS } from '../config/kinds.ts';
import type { LoadedConfig } from '../config/load.ts';
import type { ProjectOptions } from '../config/project.ts';
import { knowsRole, mayReview, seatsOf } from '../config/roles.ts';
import { PermanentError } from '../domain/faults.ts';
import { onDamage } from '../domain/overview/records.ts';
import type { Policy } from '../domain/policy.ts';
import type { Webhook } from '../domain/ports/adapter.ts';
import type { Artifacts } from '../domain/ports/artifacts.ts';
import type { Chat } from '../domain/ports/chat.ts';
import type { CodeHost } from '../domain/ports/code-host.ts';
import type { Mask } from '../domain/ports/host.ts';
import type { Tracker } from '../domain/ports/tracker.ts';
import { routineSource, WATCHDOG } from '../domain/upkeep/inputs.ts';
import { logger } from './logger.ts';
import { maskedCodeHost, maskedTracker } from './masked-ports.ts';
import { queueName } from './merge-queues.ts';
import { withTimeout } from './timeouts.ts';

/** A project's options with its adapters, each built when it is first asked for and then shared. */
export interface Project {
  name: string;
  options: ProjectOptions;
  policy: Policy;
  /** For what people type, where a value that reads like an ordinary word is taken for that word. */
  maskTyped(text: string): string;
  tracker(): Promise<Tracker>;
  codeHost(): Promise<CodeHost>;
  chat(): Promise<Chat | null>;
  /** Whether the base has this commit, and has not reverted it. */
  standsOnBase(commit: string): Promise<boolean>;
  signedFor(routine: string, webhook: Webhook): Promise<boolean>;
}

/** What every part of one process shares. */
export interface Wiring {
  config: LoadedConfig;
  projects: Project[];
  artifacts: Artifacts;
  mask: Mask;
}

export async function wire(config: LoadedConfig): Promise<Wiring> {
  const artifacts = await artifactsFor(config);
  const given = Object.assign({}, ...Object.values(config.projects).map(({ env }) => env));
  const mask = maskFor({ ...config.env, ...given }, variablesNamedIn({ ...config, env: null }));
  const maskTyped = mask.except(mask.words);
  const projects = Object.entries(config.projects).map(([name, options]): Project => {
    const open = async <Port extends object>(owner: string, kinds: Kind<Port>[], chosen: { kind: string }) =>
      withTimeout(await build(kinds, chosen, config, options.repo), options.timeouts.call, owner);
    const codeHost = once(async () =>
      maskedCodeHost(await open<CodeHost>('code host', CODE_HOSTS, options.codeHost), maskTyped),
    );
    return {
      name,
      options,
      policy: policyOf(options, config.people),
      maskTyped,
      tracker: once(async () => maskedTracker(await open<Tracker>('tracker', TRACKERS, options.tracker), maskTyped)),
      codeHost,
      chat: once(async () => (options.chat ? open<Chat>('chat', CHATS, options.chat) : null)),
      standsOnBase: async (commit) =>
        (await import('./base-branch.ts')).standsOnBase(config, { name, options, codeHost, artifacts }, commit),
      async signedFor(routine, { headers, body }) {
        const { isSigned, optionalSecret } = await import('../adapters/http/credential.ts');
        const variable = options.routines[routine]?.on?.secretEnv;
        return isSigned(body, variable ? optionalSecret(config, variable) : null, headers['x-hub-signature-256']);
      },
    };
  });
  return { config, projects, artifacts, mask };
}

export function policyOf(options: ProjectOptions, people: People = {}): Policy {
  const { autonomy, retry, timeouts, budget, labels, window, codeHost, tracker, evidence } = options;
  const pullRequests = 'port' in codeHost ? Boolean(codeHost.port.pullRequests) : codeHost.kind !== 'git';
  return {
    autonomy,
    retry,
    timeouts,
    budget,
    panel: seatsOf(options).map(({ chosen, ...seat }) => ({
      ...seat,
      ...(!mayReview(options, chosen, Boolean(options.frozenTests)) && { barred: true }),
    })),
    frozenTests: Boolean(options.frozenTests),
    ...(options.roles.consult && { consults: true }),
    ...(!options.readiness && { readiness: false }),
    evidence: { ...evidence, explain: evidence.explain ?? (knowsRole(options, 'explain') ? 'plans' : 'never') },
    upkeep: [...(options.watchdog ? [WATCHDOG] : []), ...Object.keys(options.routines).map(routineSource)],
    poll: options.poll ?? (tracker.kind === 'files' && !pullRequests ? 1000 : 30_000),
    checks: options.checks ?? null,
    pullRequests,
    ...(options.pullRequest && { pullRequest: options.pullRequest }),
    chat: options.chat !== undefined,
    labels,
    landing: queueName(options),
    window,
    access: accessOf(options.access, people),
    ...(options.planIn.length > 0 && { planIn: [...new Set(options.planIn)] }),
    ...(options.steward && knowsRole(options, 'steward') && { steward: true as const }),
  };
}

/** Finds a project by name, for a step that a workflow has sent to this worker. */
export function lookUp<T>(projects: Map<string, T>): (name: string) => T {
  return (name) => {
    const project = projects.get(name);
    if (!project) throw new PermanentError(`This worker's configuration has no project ${name}. Add it, then retry.`);
    return project;
  };
}

/** Every option whose key ends in `Env` names a variable that holds a secret. */
function variablesNamedIn(value: unknown): string[] {
  if (!value || typeof value !== 'object' || ('kind' in value && value.kind === 'own')) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    key.endsWith('Env') ? [inner].flat().filter((name) => typeof name === 'string') : variablesNamedIn(inner),
  );
}

function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => (made ??= make());
}

export async function artifactsFor(config: LoadedConfig): Promise<Artifacts> {
  const { artifacts, stateDir } = config;
  const chosen =
    artifacts.kind === 'folder' ? { ...artifacts, dir: artifacts.dir ?? join(stateDir, 'artifacts') } : artifacts;
  const limit = Math.max(...Object.values(config.projects).map(({ timeouts }) => timeouts.call));
  const store = withTimeout(await build<Artifacts>(ARTIFACT_STORES, chosen, config), limit, 'artifact store');
  onDamage(store, (text) => logger.warn(text));
  return store;
}
