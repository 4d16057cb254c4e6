import { cloneUrl } from '../../adapters/code-hosts/repository-name.ts';
import { UsageError } from '../../domain/faults.ts';
import type { Converted } from './symphony/convert.ts';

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

export function convertedVendors(
  { tracker: { flag, options }, agent }: Converted,
  flags: VendorFlags,
  repo: string,
): Vendors {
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
