// What one poll asks of each vendor while nothing changes.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkConfig } from '../../config/load.ts';
import type { CodeHost } from '../../domain/ports/code-host.ts';
import type { Tracker } from '../../domain/ports/tracker.ts';
import { Clone } from '../../testing/clone.ts';
import { askingOn } from '../../testing/tracker.ts';
import { wire } from '../../workers/projects.ts';
import { findGitea } from '../gitea/program.ts';
import { GiteaRepository } from '../gitea/repository.ts';
import { GiteaServer } from '../gitea/server.ts';
import { FakeGithub } from '../github/fake.ts';
import { FakeGitlab } from '../gitlab/fake.ts';
import { FakeJira } from '../jira/fake.ts';
import { FakeLinear } from '../linear/fake.ts';
import type { Measure, Row } from './rows.ts';

const [FEW, MANY] = [5, 50];
/** A request of `fetch`, or of `node:http`. */
const CHANNELS = ['undici:request:create', 'http.client.request.start'];

interface Polled {
  /** Adds a card that waits for a person. */
  add(n: number): Promise<void>;
  poll(): Promise<unknown>;
}

function waitingIssues(tracker: Tracker): Polled {
  let cursor: string | null = null;
  return {
    async add(n) {
      const { key } = await tracker.ensureCard({ id: `card-${n}`, title: `Card ${n}`, body: 'Please.' });
      await tracker.ensureReport(askingOn(key, `ask-${n}`));
    },
    async poll() {
      await tracker.list();
      cursor = (await tracker.conversation?.replies(cursor))?.cursor ?? null;
    },
  };
}

function waitingPulls({ remote, pullRequests }: CodeHost): Polled {
  const numbers: number[] = [];
  return {
    async add(n) {
      const clone = await Clone.of(await remote());
      await clone
        .push(`card-${n}`, await clone.fetch('main'), { [`${n}.txt`]: 'text\n' })
        .finally(() => clone.remove());
      const opened = await pullRequests?.ensureOpen({
        branch: `card-${n}`,
        baseBranch: 'main',
        title: `Card ${n}`,
        body: 'Please.',
      });
      numbers.push(opened?.number ?? 0);
    },
    poll: async () => pullRequests?.readAll(numbers),
  };
}

async function rowFor(name: string, { add, poll }: Polled): Promise<Row> {
  async function idleWith(from: number, to: number) {
    for (let n = from; n < to; n++) await add(n);
    // What has just changed is read again for a moment, since vendors give times in whole seconds.
    for (const _ of [1, 2]) await sleep(2000).then(poll);
    let requests = 0;
    const count = () => requests++;
    for (const channel of CHANNELS) subscribe(channel, count);
    await poll();
    for (const channel of CHANNELS) unsubscribe(channel, count);
    return requests;
  }
  const [base, value] = [await idleWith(0, FEW), await idleWith(FEW, MANY)];
  return {
    measure: `An idle poll of ${name}, ${MANY} waiting`,
    value,
    beside: `${FEW} waiting`,
    base,
    unit: 'requests',
  };
}

async function projectOn(shop: object, env: Record<string, string>) {
  const [project] = (await wire(checkConfig({ projects: { shop: { repo: '.', ...shop } } }, 'temporal.config.ts', env)))
    .projects;
  return project;
}

export const polls: Measure = async () => {
  const program = await findGitea();
  if (!program) throw new Error('There is no Gitea.');
  const [linear, jira, github, gitlab, server] = await Promise.all([
    FakeLinear.start(),
    FakeJira.start(),
    FakeGithub.start(),
    FakeGitlab.start(),
    GiteaServer.start(program),
  ]);
  try {
    const rows: Row[] = [];
    for (const [name, tracker, env] of [
      ['Linear', linear.options, linear.env()],
      ['Jira', jira.options, jira.env],
    ] as const) {
      rows.push(await rowFor(name, waitingIssues(await (await projectOn({ tracker }, env)).tracker())));
    }
    for (const [name, { repo, env }] of [
      ['GitHub', github],
      ['Gitea', await GiteaRepository.create(server, true)],
      ['GitLab', gitlab],
    ] as const) {
      const kind = { kind: name.toLowerCase() };
      const project = await projectOn({ repo, codeHost: kind, ...(name !== 'GitLab' && { tracker: kind }) }, env);
      if (name !== 'GitLab') rows.push(await rowFor(`${name}'s issues`, waitingIssues(await project.tracker())));
      rows.push(await rowFor(`${name}'s pull requests`, waitingPulls(await project.codeHost())));
    }
    return { rows, notes: ['A poll may grow by its pages. The Gitea here gives 20 entries a page.'] };
  } finally {
    await Promise.all([linear.stop(), jira.stop(), github.close(), gitlab.close(), server.stop()]);
  }
};
