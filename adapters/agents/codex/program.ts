import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Codex, ThreadEvent, ThreadOptions } from '@openai/codex-sdk';
import type { TurnRequest } from '../../../domain/ports/agent.ts';
import { type Cell, cellIn } from '../../../domain/ports/sandbox.ts';
import { explores, writes } from '../../../domain/turn/roles.ts';
import { directToRelay, type Relay } from '../../local/sandbox/relay.ts';
import { quoted } from '../../local/sandbox/variables.ts';
import { endMembers } from '../../local/shell/members.ts';
import type { CodexOptions } from '../options.ts';
import { strictSchema } from '../structured-output.ts';

const PASS = 'JIDOKA_MODEL_PASS';
const MARK = 'JIDOKA_CODEX_TURN';
/** Each of these would call another service, wait for ever, or carry something from one turn to the next. */
const SWITCHED_OFF = [
  ...['plugins', 'apps', 'api_key_model_discovery', 'image_generation', 'browser_use', 'computer_use'],
  ...['unbounded_connection_retries', 'daemon_auto_start', 'memories', 'shell_snapshot'],
];

/** Runs one turn of Codex, in a home of its own. When the events end, so has all that it started. */
export async function* runProgram(
  codex: CodexPackage,
  options: CodexOptions,
  request: TurnRequest,
  relay: Relay,
): AsyncGenerator<ThreadEvent> {
  const { cwd, role, sandbox, signal } = request;
  const mark = randomUUID();
  const end = (): Promise<void> => endMembers([], `${MARK}=${mark}`);
  const stop = (): void => void end().catch(() => {});
  const home = await mkdtemp(join(request.env.TMPDIR ?? tmpdir(), 'jidoka-codex-'));
  // The script here runs outside the sandbox, so it lies where nothing inside can change it.
  const own = await mkdtemp(join(tmpdir(), 'jidoka-codex-'));
  let cell: Cell | undefined;
  signal.addEventListener('abort', stop);
  try {
    const PATH = [join(codex.folder, 'codex-path'), request.env.PATH].filter(Boolean).join(delimiter);
    const env = { ...request.env, PATH, CODEX_HOME: home, [PASS]: relay.pass, [MARK]: mark };
    const needs = { writes: writes(role) || explores(role), read: [codex.folder], ports: [relay.port] };
    cell = await cellIn(sandbox, { cwd, env: { ...env, ...directToRelay(env) }, ...needs });

    const { Codex } = await codex.load();
    const codexPathOverride = await writeScript(codex, request, cell, { home, own });
    const thread = new Codex({ codexPathOverride, env: cell.env, config: settings(options, relay) }).startThread({
      model: options.model,
      modelReasoningEffort: options.effort,
      workingDirectory: cwd,
      skipGitRepoCheck: true,
      approvalPolicy: 'never',
      webSearchMode: 'disabled',
      sandboxMode: ownSandbox(request),
    });
    signal.throwIfAborted();
    for await (const event of (await thread.runStreamed('')).events) {
      signal.throwIfAborted();
      yield event;
    }
  } finally {
    signal.removeEventListener('abort', stop);
    await end();
    for (const refusal of (await cell?.close()) ?? []) request.log(refusal);
    await Promise.all([home, own].map((dir) => rm(dir, { recursive: true, force: true, maxRetries: 3 })));
  }
}

/** Codex's own sandbox cannot start inside ours. Where we have none, it is all that keeps a reader from writing. */
function ownSandbox({ sandbox, role }: TurnRequest): ThreadOptions['sandboxMode'] {
  return sandbox || writes(role) ? 'danger-full-access' : 'read-only';
}

/**
 * The SDK starts a file of our choice and nothing else. It would put the schema in a folder that the sandbox hides,
 * and crash this process on writing a long prompt to a program that has been stopped. So the script hands over both,
 * once the SDK has closed its empty input.
 */
async function writeScript(
  codex: CodexPackage,
  { prompt, schema, cwd }: TurnRequest,
  { launcher }: Cell,
  { home, own }: { home: string; own: string },
): Promise<string> {
  const [script, promptFile, schemaFile] = [join(own, 'codex'), join(own, 'prompt'), join(home, 'schema.json')];
  const program = [...launcher, join(codex.folder, 'bin/codex')].map(quoted).join(' ');
  const line = `cd ${quoted(cwd)} && exec ${program} "$@" --output-schema ${quoted(schemaFile)} < ${quoted(promptFile)}`;
  await writeFile(promptFile, prompt);
  await writeFile(schemaFile, JSON.stringify(strictSchema(schema)));
  await writeFile(script, `#!/bin/sh\nread -r _\n${line}\n`, { mode: 0o700 });
  return script;
}

function settings({ retries }: CodexOptions, { url }: Relay) {
  const provider = { name: 'Jidoka', base_url: url, env_key: PASS, wire_api: 'responses' };
  return {
    model_provider: 'jidoka',
    model_providers: { jidoka: { ...provider, request_max_retries: 0, stream_max_retries: retries } },
    analytics: { enabled: false },
    feedback: { enabled: false },
    check_for_update_on_startup: false,
    features: Object.fromEntries(SWITCHED_OFF.map((feature) => [feature, false])),
    // A login shell would replace the project's PATH, and the usual filter would drop its variables.
    allow_login_shell: false,
    shell_environment_policy: { inherit: 'all', ignore_default_excludes: true, exclude: [PASS] },
    project_doc_fallback_filenames: ['CLAUDE.md'],
  };
}

export const INSTALL = 'Install it with `npm install @openai/codex-sdk@0.169`, then run `jidoka doctor --probe`.';

export interface CodexPackage {
  version: string;
  /** The program, with the helpers that it starts. */
  folder: string;
  load(): Promise<{ Codex: typeof Codex }>;
}

/** The SDK is an optional peer. It may lie beside the configuration or beside Jidoka. */
export function findCodex(dir: string): CodexPackage | null {
  const sdk =
    packageIn(join(dir, 'config'), '@openai/codex-sdk') ??
    packageIn(fileURLToPath(import.meta.url), '@openai/codex-sdk');
  const cli = sdk && packageIn(join(sdk, 'package.json'), '@openai/codex');
  const native = cli && packageIn(join(cli, 'package.json'), `@openai/codex-${process.platform}-${process.arch}`);
  const target = native && readdirSync(join(native, 'vendor'))[0];
  if (!sdk || !cli || !native || !target) return null;
  const manifest = (folder: string) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return {
    version: manifest(cli).version,
    folder: join(native, 'vendor', target),
    load: () => import(pathToFileURL(join(sdk, manifest(sdk).exports['.'].import)).href),
  };
}

/** These packages export nothing that `require.resolve` would find. */
function packageIn(importer: string, name: string): string | undefined {
  const found = createRequire(importer)
    .resolve.paths(name)
    ?.find((root) => existsSync(join(root, name, 'package.json')));
  return found && realpathSync(join(found, name));
}
