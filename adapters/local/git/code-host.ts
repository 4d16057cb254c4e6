import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { CodeHost, MergeOutcome, MergeRequest, Remote } from '../../../domain/ports/code-host.ts';
import { fenced, paragraphs } from '../../../domain/text/markdown.ts';
import type { GitOptions } from '../../code-hosts/options.ts';
import { throughLauncher } from './execute.ts';
import { findBase, isCheckout, pushRef } from './remote.ts';
import { FETCH, fields, type Git, gitIn } from './run.ts';

/** `repo` is a URL or an absolute path. */
export function createGitCodeHost(_options: GitOptions, { env }: Surroundings, repo: string): CodeHost {
  const git = gitIn(env, throughLauncher);
  const remote: Remote = { url: repo };

  /** What has become of the request when the base is not where it was built. */
  async function elsewhere({ baseBranch, squashed }: MergeRequest, tip: string): Promise<MergeOutcome> {
    const store = { cwd: squashed.gitDir, env: { GIT_DIR: squashed.gitDir } };
    await git([...FETCH, '--update-shallow', '--', repo, `refs/heads/${baseBranch}`], { ...store, remote });
    const { code } = await git(['merge-base', '--is-ancestor', squashed.commit, tip], { ...store, accept: [1] });
    return code === 0 ? { kind: 'merged', commit: squashed.commit } : { kind: 'baseMoved' };
  }

  async function write(request: MergeRequest): Promise<MergeOutcome> {
    const { base, squashed } = request;
    const ref = `refs/heads/${request.baseBranch}`;
    const folder = isCheckout(remote) && (await checkedOutAt(git, remote, ref));
    if (folder) return fastForward(git, folder, request);
    const pushed = await pushRef(git, squashed.gitDir, remote, { commit: squashed.commit, ref, expected: base });
    if (pushed.kind === 'pushed') return { kind: 'merged', commit: squashed.commit };
    if (pushed.kind === 'stale') return { kind: 'baseMoved' };
    const text = paragraphs(`The repository refuses a push to ${request.baseBranch}.`, fenced(pushed.text));
    return { kind: 'blocked', reason: 'merge_blocked', text };
  }

  return {
    remote: async () => remote,
    async merge(request) {
      const tipNow = async (): Promise<string> => (await findBase(git, remote, request.baseBranch)).tip;
      const before = await tipNow();
      if (before !== request.base) return elsewhere(request, before);
      const outcome = await write(request);
      if (outcome.kind === 'merged') return outcome;
      const after = await tipNow();
      return after === request.base && outcome.kind === 'blocked' ? outcome : elsewhere(request, after);
    },
  };
}

async function checkedOutAt(git: Git, remote: Remote, ref: string): Promise<string | undefined> {
  const lines = fields((await git(['worktree', 'list', '--porcelain', '-z'], { cwd: remote.url, remote })).stdout);
  const index = lines.indexOf(`branch ${ref}`);
  return lines
    .slice(0, Math.max(0, index))
    .findLast((line) => line.startsWith('worktree '))
    ?.slice('worktree '.length);
}

/** Git itself refuses to overwrite anything that is not committed, and leaves all other uncommitted work alone. */
async function fastForward(git: Git, folder: string, { squashed }: MergeRequest): Promise<MergeOutcome> {
  const there = { cwd: folder, remote: { url: folder } };
  await git([...FETCH, '--', squashed.gitDir, squashed.commit], there);
  const cautious = ['--ff-only', '--no-autostash', '--no-overwrite-ignore'];
  const merge = ['merge', '--quiet', ...cautious, '--no-squash', '--no-verify-signatures'];
  const { code, stderr } = await git([...merge, squashed.commit], { ...there, accept: [1, 2, 128] });
  if (code === 0) return { kind: 'merged', commit: squashed.commit };
  const text = `Uncommitted work in ${folder} is in the way of the merge. Commit the files below or move them away, and the card continues by itself.`;
  return { kind: 'blocked', reason: 'base_dirty', text: paragraphs(text, fenced(stderr)) };
}
