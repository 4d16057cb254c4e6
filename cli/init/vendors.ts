// The vendors that `jidoka init` writes into a configuration.
import { UsageError } from '../../domain/faults.ts';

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
