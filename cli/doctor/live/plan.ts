// What a live check will make, and the factory that makes it. Of the project it takes only what is named here.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { publicAddress } from '../../../adapters/local/git/run.ts';
import { CONFIG_FILE, checkConfig, type LoadedConfig } from '../../../config/load.ts';
import type { ProjectOptions } from '../../../config/project.ts';
import type { Config } from '../../../config/schema.ts';
import { patternedBranch } from '../../../domain/card/branch.ts';
import type { Charter } from '../../../domain/gate/charter.ts';
import { liveCheckTitle } from '../../../domain/work-item/names.ts';
import type { Project } from '../../../workers/projects.ts';
import { GATE, scriptedAgent } from './script.ts';

const LABEL = 'jidoka-doctor';
/** These can delete a label, so each check has its own. */
const FORGES = ['github', 'gitea'];

export interface Plan {
  /** No running factory has a project of this name, so a click on one of the check's buttons does nothing there. */
  name: string;
  title: string;
  /** The scratch branch. The name of the card's branch starts with it. */
  branch: string;
  /** Null where the card is a file in a temporary folder. */
  label: string | null;
  /** Further labels, which keep the card out of the team's queries. */
  extraLabels: string[];
  project: Project;
}

export function planFor({ projects }: LoadedConfig, project: Project): Plan {
  const id = randomBytes(4).toString('hex');
  const name = `doctor-${id}`;
  const { tracker } = project.options;
  const trackers = Object.values(projects).map((each) => each.tracker);
  const isTaken = trackers.some((each) => 'label' in each && each.label.toLowerCase() === LABEL);
  // A rule that lets cards' branches be pushed lets this one too.
  const named = { project: name, key: 'doctor', source: { title: id }, settings: { policy: project.policy } };
  return {
    name,
    title: liveCheckTitle(id),
    branch: patternedBranch(named, id) ?? `jidoka/${name}`,
    label: 'label' in tracker ? (isTaken || FORGES.includes(tracker.kind) ? `${LABEL}-${id}` : LABEL) : null,
    // A `jql` query never takes an issue that is labelled as dropped.
    extraLabels: [
      ...new Set(trackers.flatMap((each) => (tracker.kind === 'jira' && 'jql' in each ? `${each.label}-dropped` : []))),
    ],
    project,
  };
}

/** What the person agrees to. */
export function announcement({ title, branch, label, extraLabels, project }: Plan): string {
  const { repo, chat, tracker } = project.options;
  const labels = [label, ...extraLabels].join(', ');
  const stages = 'stages' in tracker ? ', and a label for each of its stages' : '';
  const made = [
    `The branch ${branch} in ${publicAddress(repo)}. It holds none of your code, CI or release commands.`,
    label
      ? `The issue "${title}" in your ${tracker.kind} tracker, with comments, labelled ${labels}${stages}.`
      : `The card "${title}" in a temporary folder, not in your tracker.`,
    project.policy.pullRequests
      ? 'A second branch, and a pull request that merges it into the first. No reviewer is asked.'
      : 'A commit on that branch, and a ref for the work.',
    ...(chat
      ? [`A thread in ${'channel' in chat ? `the Slack channel ${chat.channel}` : 'your chat'}, which mentions nobody.`]
      : []),
  ];
  return [
    `A live check of ${project.name} will create:`,
    ...made.map((line) => `  - ${line}`),
    'A script plays the agent, so nothing is charged. Your base and your cards are left alone.',
    'Afterwards it closes or deletes all of that, and names what remains.',
  ].join('\n');
}

/** The project's tracker, set to take only issues that have the check's own label. */
function trackerFor({ label, project: { options } }: Plan, dir: string): ProjectOptions['tracker'] {
  if (!label) return { kind: 'files', dir: join(dir, 'cards') };
  const shut = { label, stages: {}, jql: undefined, delegation: false };
  return { ...options.tracker, ...Object.fromEntries(Object.entries(shut).filter(([key]) => key in options.tracker)) };
}

/** A factory in `dir` with a Temporal server of its own. It has no routines, no release and no receipts to push. */
export function configFor(plan: Plan, real: LoadedConfig, { commit, signOff }: Charter, dir: string): LoadedConfig {
  const { repo, sandbox, codeHost, chat, identity, pullRequest } = plan.project.options;
  const written: Config = {
    stateDir: join(dir, 'state'),
    api: { port: 0 },
    receipts: { publish: false },
    projects: {
      [plan.name]: {
        ...{ repo, sandbox, commit, signOff },
        base: plan.branch,
        agent: scriptedAgent,
        gate: [GATE],
        autonomy: 'supervised',
        checks: 'none',
        evidence: { tests: 'off', explain: 'never' },
        // Labels and reviewers are left out: they call people, and bots that deploy.
        pullRequest: { branch: `${plan.branch}-{key}`, draft: pullRequest?.draft },
        poll: '3s',
        retry: { attempts: 3, backoff: '1s' },
        timeouts: { call: '1m' },
      },
    },
  };
  const env = Object.entries(real.env).filter(([name]) => !/^TEMPORAL_(?!CLI_PATH$)/.test(name));
  const config = checkConfig(written, join(real.dir, CONFIG_FILE), Object.fromEntries(env));
  const quiet = chat?.kind === 'slack' ? { ...chat, mention: false } : chat;
  for (const options of Object.values(config.projects))
    Object.assign(options, { tracker: trackerFor(plan, dir), codeHost, chat: quiet, identity });
  return config;
}
