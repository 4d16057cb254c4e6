import { setTimeout as sleep } from 'node:timers/promises';
import { clip } from '../../../domain/limits.ts';
import type { PullRequest, PullRequests } from '../../../domain/ports/code-host.ts';
import { inertText } from '../../../domain/text/inert.ts';
import { oneLine } from '../../../domain/text/markdown.ts';
import { examine } from '../../diagnosis.ts';
import { Details } from './details.ts';
import { type Forge, TITLE_LIMIT } from './forge.ts';
import { PAUSES } from './merging.ts';
import type { People } from './people.ts';
import { checkReaders, listOpenPulls, Pull, type PullDialect, readPull } from './pulls.ts';
import { webUrl } from './repository-name.ts';
import { Reviews } from './reviews.ts';
import { fitted } from './threads.ts';

type Proposal = Parameters<PullRequests['ensureOpen']>[0];

/** A title that starts with "WIP" would make Gitea hold the pull request as a draft. */
function titleFor(title: string): string {
  return clip(inertText(oneLine(title)).replace(/^(\[?w)(?=ip[:\]])/i, '$1\u200b'), TITLE_LIMIT);
}

export function createPullRequests(forge: Forge, dialect: PullDialect, people: People): PullRequests {
  const { rest, path } = forge;
  const reviews = new Reviews(forge, dialect, people);
  const details = new Details<PullRequest>();

  async function withReviews(pull: Pull, mayApprove = people.judge()): Promise<PullRequest> {
    const { number, url, state, head, mergedCommit } = pull;
    return { number, url, state, head, mergedCommit, reviews: await reviews.standing(number, mayApprove) };
  }

  async function read(number: number, mayApprove = people.judge()): Promise<PullRequest> {
    const pull = await readPull(forge, number);
    if (pull) return withReviews(pull, mayApprove);
    return { number, url: `${webUrl(forge.place)}/pulls`, state: 'closed', head: '', mergedCommit: null, reviews: [] };
  }

  async function openOrAdopt({ branch, baseBranch, ...written }: Proposal): Promise<Pull> {
    const text = { title: titleFor(written.title), body: fitted(forge, written.body, null) };
    const find = async () => {
      const pulls = (await listOpenPulls(forge, dialect.fromBranch(branch))).filter((pull) => pull.branch === branch);
      return pulls.find((pull) => pull.baseBranch === baseBranch) ?? pulls[0];
    };
    const pull =
      (await find()) ??
      (await rest
        .create(`${path}/pulls`, { ...text, head: branch, base: baseBranch }, Pull)
        // The reply may have been lost, or another worker may have been quicker.
        .catch(async (error: unknown) => (await find()) ?? Promise.reject<never>(error)));
    const retarget = pull.baseBranch !== baseBranch;
    if (retarget || pull.title !== text.title || pull.body !== text.body) {
      await rest.write('PATCH', `${path}/pulls/${pull.number}`, { ...text, ...(retarget && { base: baseBranch }) });
    }
    return pull;
  }

  return {
    async ensureOpen(proposal) {
      let pull = await openOrAdopt(proposal);
      // A pull request learns of a push a moment later. Until then its head would pass for somebody else's push.
      for (const pause of PAUSES) {
        if (pull.state !== 'open' || pull.head === (await dialect.tip(proposal.branch))) return withReviews(pull);
        await sleep(pause);
        pull = (await readPull(forge, pull.number)) ?? pull;
      }
      throw new Error(`${pull.url} does not show the latest push to ${proposal.branch} yet.`);
    },

    ensureFindings: (number, review) =>
      reviews.ensureFindings(number, review, async () =>
        (await readPull(forge, number))?.head === review.head ? dialect.patches(number) : new Map(),
      ),

    async ensureClosed(number) {
      const pull = await readPull(forge, number);
      if (pull?.state !== 'open') return;
      await dialect.queue?.ensureLeft(pull);
      await rest.write('PATCH', `${path}/pulls/${number}`, { state: 'closed' }).catch(async (error: unknown) => {
        if ((await readPull(forge, number))?.state === 'open') throw error;
      });
    },

    async ensureDequeued(number) {
      const pull = dialect.queue && (await readPull(forge, number));
      if (pull?.state === 'open') await dialect.queue?.ensureLeft(pull);
    },

    read: (number) => read(number),

    async readAll(numbers) {
      if (numbers.length === 0) return [];
      const open = new Map((await listOpenPulls(forge)).map((pull) => [pull.number, pull]));
      const mayApprove = people.judge();
      return details.of(
        numbers.map((number) => {
          const pull = open.get(number);
          return {
            number,
            updatedAt: pull?.updatedAt ?? 0,
            stamp: pull ? `${pull.updatedAt} ${pull.head}` : 'not open',
            read: () => (pull ? withReviews(pull, mayApprove) : read(number, mayApprove)),
          };
        }),
      );
    },

    ...checkReaders(forge.vendor, dialect.checks),
    requiredChecks: dialect.requiredChecks,
    diagnoseBranch: (branch) => examine(`${forge.vendor} branch ${branch}`, () => dialect.diagnoseBranch(branch)),
  };
}
