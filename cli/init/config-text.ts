import { UsageError } from '../../domain/faults.ts';
import { CHARTER_FILE } from '../../domain/gate/charter.ts';
import type { Clone } from './clone.ts';
import type { Found, Tried } from './find-commands.ts';

const quoted = JSON.stringify;
const list = (items: string[]): string => `[${items.map((item) => quoted(item)).join(', ')}]`;
const COMMANDS = /^ {6}setup: \[.*\],\n {6}(\/\/ )?gate: \[.*\],(\n {6}\/\/ Left out.*)?$/m;

function commandLines(commands: Tried | null): string {
  return [
    `setup: ${list(commands?.setup ?? [])},`,
    commands ? `gate: ${list(commands.gate)},` : '// gate: ["make test"],',
    ...(commands?.leftOut.length ? [`// Left out, since they fail on the base: ${list(commands.leftOut)}`] : []),
  ]
    .map((line) => `      ${line}`)
    .join('\n');
}

/** The file with these commands. Null where a person has rewritten that part. */
export const withNewCommands = (config: string, commands: Tried): string | null =>
  COMMANDS.test(config) ? config.replace(COMMANDS, () => commandLines(commands)) : null;

export function configText({ name, repo, base }: Clone, vendors: Vendors, { commands, chartered }: Found): string {
  const choice = (keys: object): string =>
    `{ ${Object.entries(keys)
      .map(([key, value]) => `${key}: ${quoted(value)}`)
      .join(', ')} }`;
  const charter = chartered
    ? `// The set-up and the gate come from ${CHARTER_FILE} on the base branch.`
    : `// Every change has to pass the gate in a fresh clone. A ${CHARTER_FILE} on the base branch overrides these.
${commandLines(commands)}`;
  return `// Jidoka's configuration. Secrets go in the environment, or in .env beside this file.
export default {
  projects: {
    ${quoted(name)}: {
      repo: ${quoted(repo)},
      base: ${quoted(base)},
      ${Object.entries(vendors)
        .map(([key, keys]) => `${key}: ${choice(keys)},`)
        .join('\n      ')}
      // It uses ANTHROPIC_API_KEY, or else your Claude Code login.
      agent: { kind: "claude-code" },
      ${charter}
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
}

const CODE_HOSTS = ['git', 'github', 'gitea', 'gitlab'];
const SECRETS: Record<string, string[]> = {
  github: ['GITHUB_TOKEN'],
  gitea: ['GITEA_TOKEN'],
  gitlab: ['GITLAB_TOKEN'],
  linear: ['LINEAR_API_KEY'],
  jira: ['JIRA_EMAIL', 'JIRA_API_TOKEN'],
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

function trackerFor(named: string): Choice {
  const [, word = '', detail = ''] = /^([^:]*):?(.*)$/s.exec(named) ?? [];
  const kind = word.toLowerCase();
  if (kind === 'files') return { kind, dir: detail || './cards' };
  if ((kind === 'github' || kind === 'gitea') && !detail) return { kind };
  if (kind === 'linear' && detail) return { kind, team: detail };
  const [, url, project] = /^(https?:\/\/[^/]+)\/(?:.*\/)?(?:projects|browse)\/([A-Za-z]\w*)/.exec(detail) ?? [];
  if (kind === 'jira' && project) return { kind, url, project };
  throw new UsageError(
    '--tracker is one of files, github, gitea, linear:ENG or jira:https://acme.atlassian.net/browse/SHOP.',
  );
}

export const secretsOf = (vendors: Vendors): string[] => [
  ...new Set(Object.values(vendors).flatMap(({ kind }) => SECRETS[kind] ?? [])),
];
