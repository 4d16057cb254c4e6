import { clip } from '../../../domain/limits.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { CodeHost, PullRequests } from '../../../domain/ports/code-host.ts';
import { inertMarkdown, inertText, oneLine } from '../../../domain/text/markdown.ts';
import { examine, failure, ok } from '../../diagnosis.ts';
import type { CodeHostOptions } from '../options.ts';
import { pullRequestsOf, type Writing } from '../pull-requests.ts';
import { type PullText, rewritten, type Wanted } from '../pull-text.ts';
import { webUrl } from '../repository-name.ts';
import { diagnoseAccess } from './diagnosis.ts';
import { type Forge, hintIn, People, type Repository, TITLE_LIMIT, webhookReceiver } from './forge.ts';
import { mergePull } from './merging.ts';
import { listOpenPulls, Pull, type PullDialect, readPull } from './pulls.ts';
import { restComments } from './rest-comments.ts';
import { Reviews } from './reviews.ts';
import { fitted, Threads } from './threads.ts';

export function createForgeCodeHost(
  forge: Forge,
  dialect: PullDialect,
  options: CodeHostOptions,
  surroundings: Surroundings,
): CodeHost {
  const { method } = options;

  async function diagnoseMethod(repository: Repository) {
    const subject = `${forge.vendor} merges`;
    if (repository[dialect.methodSettings[method]] !== false) return [ok(subject, `The method is ${method}.`)];
    const fix = "Allow it in the repository's settings, or change `codeHost.method`.";
    return [failure(subject, `The repository does not allow the method ${method}.`, fix)];
  }

  return {
    // Always the forge's own HTTP address, whatever form `repo` has: the credential is for that server alone.
    remote: async () => ({ url: `${webUrl(forge.repo)}.git`, authorization: await forge.gitAuthorization() }),
    merge: (request) => mergePull(forge, dialect, method, request),
    pullRequests: createPullRequests(forge, dialect, new People(forge, options)),
    receive: webhookReceiver(options, surroundings),
    hintIn,
    diagnose: () => diagnoseAccess(forge, 'code host', options, surroundings, diagnoseMethod),
  };
}

/** A title that starts with "WIP" would make Gitea hold the pull request as a draft. */
function titleFor(title: string): string {
  return clip(inertText(oneLine(title)).replace(/^(\[?w)(?=ip[:\]])/i, '$1\u200b'), TITLE_LIMIT - 'WIP: '.length);
}

function createPullRequests(forge: Forge, dialect: PullDialect, people: People): PullRequests {
  const { rest, path } = forge;
  const threads = new Threads(restComments(forge, people));
  const reviews = new Reviews(forge, dialect, people, threads);

  function textOf(pull: Pull | null, { title, body, template, cardUrl }: Writing): PullText {
    const wanted: Wanted = {
      title: title && titleFor(title),
      template: template && inertMarkdown(template),
      cardUrl,
      body: (taken) => fitted({ textLimit: forge.textLimit - taken }, body, null),
    };
    return rewritten(pull, wanted, dialect.drafts.prefix);
  }

  return {
    ...pullRequestsOf<Pull>({
      vendor: forge.vendor,
      listUrl: `${webUrl(forge.repo)}/pulls`,
      read: (number) => readPull(forge, number),
      listOpen: (branch) => listOpenPulls(forge, branch ? dialect.fromBranch(branch) : {}),
      create(proposal) {
        const draft = proposal.draft && {
          ...dialect.drafts.fields,
          title: dialect.drafts.prefix + titleFor(proposal.title),
        };
        return rest.create(
          `${path}/pulls`,
          { ...textOf(null, proposal), ...draft, head: proposal.branch, base: proposal.baseBranch },
          Pull,
        );
      },
      textOf,
      edit: (number, text) => rest.write('PATCH', `${path}/pulls/${number}`, text),
      tip: dialect.tip,
      reviewReader() {
        const mayApprove = people.judge();
        return async ({ number, url, state, head, baseBranch, mergedCommit }) => {
          return { number, url, state, head, baseBranch, mergedCommit, ...(await reviews.read(number, mayApprove)) };
        };
      },
      checks: dialect.checks,
    }),

    ensureFindings: (number, review) =>
      reviews.ensureFindings(number, review, async () =>
        (await readPull(forge, number))?.head === review.head ? dialect.patches(number) : new Map(),
      ),

    async ensureAssigned(number, { labels, reviewers }) {
      if (labels.length > 0) await rest.write('POST', `${path}/issues/${number}/labels`, { labels });
      // One name that the forge refuses, such as the author's, would keep it from asking the others.
      const asking = reviewers.map((name) => {
        const [user, team] = name.replace(/^@/, '').split('/');
        return rest.write(
          'POST',
          `${path}/pulls/${number}/requested_reviewers`,
          team ? { team_reviewers: [team] } : { reviewers: [user] },
        );
      });
      await Promise.allSettled(asking);
      await Promise.all(asking);
    },

    async ensureReady(number) {
      const pull = await readPull(forge, number);
      if (pull?.state === 'open') await dialect.drafts.ensureReady(pull);
    },

    ensureComment: (number, { id, text }) => threads.ensure(number, { kind: 'note', id }, fitted(forge, text, null)),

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

    requiredChecks: dialect.requiredChecks,
    diagnoseBranch: (branch, cards) =>
      examine(`${forge.vendor} branch ${branch}`, () => dialect.diagnoseBranch(branch, cards)),
  };
}
