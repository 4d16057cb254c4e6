import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { cloneUrl } from '../../adapters/code-hosts/repository-name.ts';
import { CONFIG_FILE, checkConfig, loadConfig, loadSecrets } from '../../config/load.ts';
import { dollars } from '../../domain/budget/usage.ts';
import { PermanentError, UsageError } from '../../domain/faults.ts';
import { CHARTER_FILE } from '../../domain/gate/charter.ts';
import { type Services, sourceOf } from '../../domain/gate/services.ts';
import { breakageLines, registriesText } from '../doctor/gate-check.ts';
import type { Tried } from '../init/choose-gate.ts';
import { type Clone, keepEnvOutOfGit, lookAround } from '../init/clone.ts';
import { AGENT_CAP_USD, type FindFlags, type Found, findCommands } from '../init/find-commands.ts';
import { accountLines, type Converted, convertSymphony } from '../init/symphony/convert.ts';
import { type GlobalOptions, show } from '../output.ts';

const IGNORE_CARDS =
  '# Jidoka drops a card when its file is deleted, so `git stash -u` and `git clean` must skip these files.\n*\n';

type Options = GlobalOptions & VendorFlags & FindFlags & { from?: string };

export async function init(options: Options): Promise<void> {
  const file = resolve(options.config ?? CONFIG_FILE);
  if (existsSync(file) && options.agent && !options.from) return findAgain(file, options);
  if (existsSync(file)) throw new PermanentError(`${file} exists already. Edit it, or delete it and run this again.`);
  const here = await lookAround(dirname(file), options.project);
  const env = await loadSecrets(file);
  const converted = options.from ? await convertSymphony(options.from, here, options.tracker, env) : undefined;
  const clone = { ...here, base: converted?.base ?? here.base };
  const { name, repo, base } = clone;
  const vendors = converted ? convertedVendors(converted, options, repo) : vendorsFor(options, repo);
  const { tracker, codeHost } = vendors;
  const projects = { [name]: { repo, base, ...vendors, ...converted?.project } };
  const config = checkConfig({ ...converted?.top, projects }, file, env);
  const found = await findCommands(config, clone, { ...options, setup: converted?.setup });
  const symphony = converted?.account(found);

  const cards = resolve(dirname(file), String(tracker.dir ?? '.'));
  const made = await mkdir(cards, { recursive: true });
  if (made && tracker.dir) await writeFile(join(cards, '.gitignore'), IGNORE_CARDS);
  await writeFile(file, configText(clone, vendors, found, converted));
  const ignored = await keepEnvOutOfGit(dirname(file));
  const secrets = secretsOf(vendors);

  show(options, { file, name, repo, base, ...found, ...vendors, secrets, symphony }, () =>
    [
      `Wrote ${relative('.', file)}.`,
      `  Repository  ${repo}`,
      `  Base        ${base}`,
      `  Cards       ${tracker.dir ?? tracker.kind}`,
      `  Merges      ${codeHost.kind}`,
      ...commandLines(found, options),
      ...(symphony ? ['', ...accountLines(symphony), '', 'Install @openai/codex-sdk beside Jidoka.'] : []),
      ...(ignored ? [] : ['Git tracks .env, so put no secret in it. `git rm --cached .env` stops tracking it.']),
      ...(secrets.length > 0 ? [`Set ${secrets.join(', ')}, in the environment or in .env.`] : []),
      'Next: `jidoka doctor`, then `jidoka up`, and in another terminal `jidoka add "TITLE"`.',
    ].join('\n'),
  );
}

/** With the agent and the settings of the file that is there. It changes that file's commands and nothing else. */
async function findAgain(file: string, options: Options): Promise<void> {
  const config = await loadConfig(file);
  const [only, ...others] = Object.keys(config.projects);
  const clone = await lookAround(dirname(file), options.project ?? (others.length === 0 ? only : undefined));
  const found = await findCommands(config, clone, { ...options, again: true });
  const proved = found.commands?.problem === null ? found.commands : null;
  const text = proved && others.length === 0 && withNewCommands(await readFile(file, 'utf8'), proved);
  if (text) await writeFile(file, text);
  if (!proved) process.exitCode = 1;
  const ending = text ? `Wrote them to ${relative('.', file)}.` : proved ? 'Put them in the configuration.' : [];
  show(options, { file, written: Boolean(text), ...found }, () =>
    commandLines(found, options).concat(ending).join('\n'),
  );
}

function verdictOf({ commands, chartered, failure }: Found): string {
  if (failure) return `No commands could be tested. ${failure}`;
  if (!commands)
    return chartered
      ? `The commands come from ${CHARTER_FILE}.`
      : 'No gate was found. Add your test command to the gate in the configuration.';
  if (commands.problem) return `These commands are not confirmed to work. ${commands.problem}`;
  return `These commands come from ${commands.source}, and pass on the base.`;
}

function commandLines(found: Found, { agent, quick }: Options): string[] {
  const { commands, chartered, failure, registries, services, serviceNotes, costUsd } = found;
  const { commit, signOff, preCommit = [], commitCheck = [] } = found.conventions.keys;
  const row = (label: string, items: string[]): string[] =>
    items.map((item, index) => `  ${(index === 0 ? label : '').padEnd(12)}${item}`);
  const offer = `To let the agent find the commands, for at most ${dollars(AGENT_CAP_USD)}, run \`jidoka init --agent\`.`;
  return [
    ...row(
      'Services',
      Object.entries(services).map(([name, service]) => `${name} (${sourceOf(service)})`),
    ),
    ...row('Set-up', commands?.setup ?? []),
    ...row('Gate', commands?.gate ?? []),
    ...row('Left out', commands?.leftOut.map((command) => `${command} (it fails on the base)`) ?? []),
    ...row('Commits', [commit ?? [], signOff ? 'signed off' : []].flat()),
    ...row('Hooks', [...preCommit, ...commitCheck]),
    ...row(
      'Left out',
      found.conventions.leftOut.map((command) => `${command} (this hook fails on the base)`),
    ),
    ...row('Registries', registries.length > 0 ? registries.map((registry) => registriesText([registry])) : []),
    '',
    ...serviceNotes,
    verdictOf(found),
    ...breakageLines(commands?.breakages ?? []).map(({ text }) => text),
    ...(costUsd > 0 ? [`The agent spent ${dollars(costUsd)}.`] : []),
    ...(commands?.problem === null || chartered || failure || agent || quick ? [] : [offer]),
  ];
}

const quoted = JSON.stringify;
const list = (items: string[]): string => `[${items.map((item) => quoted(item)).join(', ')}]`;
const COMMANDS = /^ {6}setup: \[.*\],\n {6}(\/\/ )?gate: \[.*\],(\n {6}\/\/ Left out.*)?$/m;

function commandKeys(commands: Tried | null, setup: string[] = []): string {
  return [
    `setup: ${list(commands?.setup ?? setup)},`,
    commands ? `gate: ${list(commands.gate)},` : '// gate: ["make test"],',
    ...(commands?.leftOut.length ? [`// Left out, since they fail on the base: ${list(commands.leftOut)}`] : []),
  ]
    .map((line) => `      ${line}`)
    .join('\n');
}

function servicesKey(services: Services): string {
  const lines = Object.entries(services).map(([name, service]) => `        ${quoted(name)}: ${quoted(service)},\n`);
  if (lines.length === 0) return '';
  return `\n      // Each checkout gets these servers for itself.\n      services: {\n${lines.join('')}      },`;
}

const keyLines = (keys: object = {}, indent = 6): string =>
  Object.entries(keys)
    .map(([key, value]) => (value ? `\n${' '.repeat(indent)}${key}: ${quoted(value)},` : ''))
    .join('');

const CLAUDE_CODE = `
      // It uses ANTHROPIC_API_KEY, or else your Claude Code login.
      agent: { kind: "claude-code" },`;

/** The file with these commands. Null where a person has rewritten that part. */
export const withNewCommands = (config: string, commands: Tried): string | null =>
  COMMANDS.test(config) ? config.replace(COMMANDS, () => commandKeys(commands)) : null;

export function configText({ name, repo, base }: Clone, vendors: Vendors, found: Found, converted?: Converted): string {
  const { commands, chartered, conventions, services = {} } = found;
  const choice = (keys: object): string =>
    `{ ${Object.entries(keys)
      .flatMap(([key, value]) => (value === undefined ? [] : `${key}: ${quoted(value)}`))
      .join(', ')} }`;
  const charter = chartered
    ? `// The set-up and the gate come from ${CHARTER_FILE} on the base branch.`
    : `// Every change has to pass the gate in a fresh clone. A ${CHARTER_FILE} on the base branch overrides these.
${commandKeys(commands, converted?.setup)}${servicesKey(services)}`;
  return `// Jidoka's configuration. Secrets go in the environment, or in .env beside this file.
export default {${keyLines(converted?.top, 2)}
  projects: {
    ${quoted(name)}: {
      repo: ${quoted(repo)},
      base: ${quoted(base)},
      ${Object.entries(vendors)
        .map(([key, keys]) => `${key}: ${choice(keys)},`)
        .join('\n      ')}${vendors.agent ? '' : CLAUDE_CODE}
      ${charter}${keyLines({ ...conventions.keys, ...converted?.project })}
      // You approve each contract and each merge. Also: approve-contract, approve-merge, lights-out.
      autonomy: "supervised",
      budget: { turnUsd: 20, cardUsd: 75, dayUsd: 300 },
    },
  },
};
`;
}

// The vendors that `jidoka init` writes into a configuration.

export interface VendorFlags {
  tracker?: string;
  codeHost?: string;
  slack?: string;
  slackApprover?: string[];
}

type Choice = { kind: string } & Record<string, unknown>;

export interface Vendors {
  tracker: Choice;
  codeHost: Choice;
  chat?: Choice;
  agent?: Choice;
}

const CODE_HOSTS = ['git', 'github', 'gitea', 'gitlab'];
const SECRETS: Record<string, string[]> = {
  github: ['GITHUB_TOKEN'],
  gitea: ['GITEA_TOKEN'],
  gitlab: ['GITLAB_TOKEN'],
  linear: ['LINEAR_API_KEY'],
  jira: ['JIRA_EMAIL', 'JIRA_API_TOKEN'],
  'data-center': ['JIRA_API_TOKEN'],
  codex: ['OPENAI_API_KEY'],
  slack: ['SLACK_BOT_TOKEN', 'SLACK_APP_TOKEN'],
};

export function vendorsFor(
  { tracker: named = 'files', codeHost, slack, slackApprover }: VendorFlags,
  repo: string,
): Vendors {
  const tracker = trackerFor(named);
  const byRemote = /^(?:\w+:\/\/)?(?:[^@/]+@)?(github|gitlab|gitea)\./i.exec(repo)?.[1];
  const kind = (codeHost ?? byRemote ?? CODE_HOSTS.find((known) => known === tracker.kind) ?? 'git').toLowerCase();
  if (!CODE_HOSTS.includes(kind)) throw new UsageError(`--code-host is one of ${CODE_HOSTS.join(', ')}.`);
  if (Boolean(slack) !== Boolean(slackApprover))
    throw new UsageError('Give both --slack and --slack-approver, or neither.');
  return {
    tracker,
    codeHost: { kind },
    ...(slack && { chat: { kind: 'slack', channel: slack, approvers: slackApprover } }),
  };
}

function convertedVendors({ tracker: { flag, options }, agent }: Converted, flags: VendorFlags, repo: string): Vendors {
  const named = vendorsFor({ ...flags, tracker: flag }, repo);
  // A tracker on another server says nothing about the code host, which must not get its token either.
  const isShared = options.url !== undefined && new URL(options.url).hostname === cloneUrl(repo)?.hostname;
  const { codeHost } = isShared ? named : vendorsFor({ ...flags, tracker: 'files' }, repo);
  const access = isShared && codeHost.kind === named.tracker.kind && { url: options.url, tokenEnv: options.tokenEnv };
  return { ...named, tracker: { ...named.tracker, ...options }, codeHost: { ...codeHost, ...access }, agent };
}

function trackerFor(named: string): Choice {
  const [, word = '', detail = ''] = /^([^:]*):?(.*)$/s.exec(named) ?? [];
  const kind = word.toLowerCase();
  if (kind === 'files') return { kind, dir: detail || './cards' };
  if (['github', 'gitea', 'gitlab'].includes(kind) && !detail) return { kind };
  if (kind === 'linear' && detail) return { kind, team: detail };
  const jira = kind === 'jira' && jiraAt(detail);
  if (jira) return jira;
  throw new UsageError(
    '--tracker is one of files, github, gitea, gitlab, linear:ENG or jira:https://acme.atlassian.net/browse/SHOP.',
  );
}

/** Only Cloud has Atlassian's host names, or paths such as /jira/software. Data Center may be served below any path. */
function jiraAt(address: string): Choice | null {
  const [, origin, path = '', project] =
    /^(https?:\/\/[^/]+)(.*?)\/(?:projects|browse)\/([A-Za-z]\w*)/.exec(address) ?? [];
  if (!origin) return null;
  const isCloud = /\.(atlassian\.net|jira\.com)$/i.test(origin) || /^\/jira\/(software|core|servicedesk)\b/.test(path);
  return { kind: 'jira', ...(isCloud ? { url: origin } : { url: origin + path, edition: 'data-center' }), project };
}

function secretsFor({ kind, edition = kind, tokenEnv, emailEnv }: Choice): string[] {
  const usual = SECRETS[String(edition)] ?? [];
  return usual.map((name) => String((name.endsWith('_EMAIL') ? emailEnv : tokenEnv) ?? name));
}

export const secretsOf = (vendors: Vendors): string[] => [...new Set(Object.values(vendors).flatMap(secretsFor))];
