import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { findGitea } from '../gitea/program.ts';
import { GiteaRepository } from '../gitea/repository.ts';
import { GiteaServer } from '../gitea/server.ts';
import { serve } from '../support/api.ts';
import { story, until } from '../support/story.ts';

const program = await findGitea();

describe.skipIf(!program)('on a real Gitea', () => {
  let server: GiteaServer;
  beforeAll(async () => {
    server = await GiteaServer.start(program ?? '');
  });
  afterAll(() => server?.stop());

  it.each(['webhooks', 'polling'])('a labelled issue is approved and merged, by %s alone', async (means) => {
    const gitea = await GiteaRepository.create(server, true);
    const kind = { kind: 'gitea' } as const;
    const poll = means === 'polling' ? '500ms' : '1h';
    const s = await story({
      env: gitea.env,
      project: { repo: gitea.repo, tracker: kind, codeHost: kind, checks: 'none', autonomy: 'supervised', poll },
    });
    if (means === 'webhooks') {
      const config = {
        url: (await serve(s)).webhookUrl('tracker'),
        content_type: 'json',
        secret: gitea.env.GITEA_WEBHOOK_SECRET,
      };
      await gitea.api('POST /hooks', {
        type: 'gitea',
        active: true,
        events: ['issues', 'issue_comment', 'pull_request'],
        config,
      });
    }

    const key = await gitea.file({ title: 'Greet', body: 'Greet people.' });
    await until('the contract', async () =>
      (await gitea.comments(key)).some((text) => text.includes('/jidoka approve')),
    );
    const contract = await s.asks(key, 'contract');
    await gitea.comment(key, '/jidoka approve');
    const merge = await s.asks(key, 'merge', contract);
    const { pull } = await s.details(key);
    await until('the list to show it', async () => (await s.client.cards())[0]?.ask?.id === merge.id);
    await gitea.api(`POST /pulls/${pull?.number}/reviews`, { event: 'APPROVED', commit_id: pull?.head });

    const { mergedCommit } = await s.merges(key, merge);
    expect(await gitea.api(`GET /pulls/${pull?.number}`)).toMatchObject({
      merged: true,
      merge_commit_sha: mergedCommit,
    });
    expect(await gitea.api(`GET /issues/${key}`)).toMatchObject({ state: 'closed' });
  });

  it('a card whose issue Gitea closes, as a person merges its pull request, is done', async () => {
    const gitea = await GiteaRepository.create(server, true);
    const kind = { kind: 'gitea' } as const;
    const s = await story({
      env: gitea.env,
      project: {
        repo: gitea.repo,
        tracker: kind,
        codeHost: kind,
        checks: 'none',
        autonomy: 'approve-merge',
        poll: '1h',
      },
    });
    const key = await s.add('Greet');
    await s.asks(key, 'merge');
    const pull = `/pulls/${(await s.details(key)).pull.number}`;
    await until('a mergeable pull request', async () => (await gitea.api(`GET ${pull}`)).mergeable);
    await gitea.api(`POST ${pull}/merge`, { Do: 'squash', MergeMessageField: `Closes #${key}` });
    await until('the issue closing', async () => (await gitea.api(`GET /issues/${key}`)).state === 'closed');
    await s.client.poll('shop', { keys: [key] });
    await until('the ending', async () => ['done', 'dropped'].includes((await s.card(key)).stage));
    expect((await s.card(key)).stage).toBe('done');
  });

  async function atMergeAsk() {
    const gitea = await GiteaRepository.create(server, true);
    const kind = { kind: 'gitea' } as const;
    const hosted = { repo: gitea.repo, tracker: kind, codeHost: kind, checks: 'none', poll: '500ms' };
    const s = await story({ env: gitea.env, project: { ...hosted, autonomy: 'approve-merge' } });
    const key = await gitea.file({ title: 'Greet', body: 'Greet people.' });
    const ask = await s.asks(key, 'merge');
    const { number } = (await s.details(key)).pull;
    return { gitea, s, key, ask, number: String(number), pull: `/pulls/${number}` };
  }

  it("a person's edits to a pull request stay, it merges only into the base, and feedback on it is heard afterwards", async () => {
    const { gitea, s, key, ask, number, pull } = await atMergeAsk();
    await gitea.api('POST /branches', { new_branch_name: 'release', old_branch_name: 'main' });
    const { body } = await gitea.api(`GET ${pull}`);
    await gitea.api(`PATCH ${pull}`, { base: 'release', title: 'Mine', body: `${body}\n\nMy note.` });
    await gitea.comment(key, '/jidoka feedback Louder.');
    const second = await s.asks(key, 'merge', ask);
    await s.approve(key);
    const park = await s.parks(key, 'merge_blocked', second);
    expect(park.text).toContain('targets `release`, and Jidoka merges only into `main`');

    await gitea.api(`PATCH ${pull}`, { base: 'main' });
    await s.merges(key, park);
    expect(await gitea.api(`GET ${pull}`)).toMatchObject({ title: 'Mine', body: expect.stringMatching(/My note\.$/) });

    await gitea.comment(number, '/jidoka feedback Wave too.');
    const followUp = await until('the follow-up', async () =>
      (await s.client.cards()).find((card) => card.key !== key),
    );
    expect((await gitea.api(`GET /issues/${followUp.key}`)).body).toContain('Wave too.');
  });

  it('a card whose pull request is merged into another branch has not landed', async () => {
    const { gitea, s, key, pull } = await atMergeAsk();
    await gitea.api('POST /branches', { new_branch_name: 'release', old_branch_name: 'main' });
    await gitea.api(`PATCH ${pull}`, { base: 'release' });
    await until('a mergeable pull request', async () => (await gitea.api(`GET ${pull}`)).mergeable);
    await gitea.api(`POST ${pull}/merge`, { Do: 'squash' });
    await until('the ending', async () => (await s.card(key)).stage === 'dropped');
    expect(await s.card(key)).toMatchObject({ mergedCommit: null, status: expect.stringContaining('into `release`') });
  });

  it('hosted checks are still read once the default branch has been renamed', async () => {
    const gitea = await GiteaRepository.create(server, true);
    const kind = { kind: 'gitea' } as const;
    const project = { repo: gitea.repo, tracker: kind, codeHost: kind, poll: '500ms', base: undefined };
    const s = await story({ env: gitea.env, project: { ...project, timeouts: { grace: '1s' } } });
    async function lands(title: string) {
      const key = await gitea.file({ title, body: 'Greet people.' });
      const { head } = await until('its pull request', async () => (await s.details(key).catch(() => null))?.pull);
      await gitea.api(`POST /statuses/${head}`, { context: 'ci', state: 'success' });
      return (await s.merges(key)).mergedCommit;
    }
    await lands('Greet');
    await gitea.api('PATCH /branches/main', { name: 'trunk' });
    const commit = await lands('Wave');
    expect(await gitea.api('GET /branches/trunk')).toMatchObject({ commit: { id: commit } });
  });

  it('where commits have to be signed, a card lands with a conventional, verified one, after a draft with its label and reviewer', async () => {
    const gitea = await GiteaRepository.create(server, true);
    const kind = { kind: 'gitea' } as const;
    await gitea.api('POST /contents/.gitea/PULL_REQUEST_TEMPLATE.md', {
      content: btoa('## What\n<!-- Say it. -->\n- [ ] I read it\n'),
    });
    await gitea.api('POST /branch_protections', {
      rule_name: 'main',
      require_signed_commits: true,
      block_on_outdated_branch: true,
    });
    await gitea.labelId('automated');
    const s = await story({
      env: gitea.env,
      project: {
        ...{ repo: gitea.repo, tracker: kind, codeHost: kind, checks: 'none', autonomy: 'approve-merge' },
        ...{
          commit: 'conventional',
          signOff: true,
          identity: { email: 'factory@example.com', signingKey: server.signingKey },
        },
        pullRequest: {
          branch: 'feature/{key}-{title}',
          labels: ['automated'],
          reviewers: ['nobody', 'ana'],
          draft: true,
        },
      },
    });
    const unsigned = await gitea.codeHost().pullRequests.diagnoseBranch('main', { branch: 'a', signed: false });
    expect(unsigned).toContainEqual(expect.objectContaining({ level: 'error', fix: 'Set `identity.signingKey`.' }));

    const key = await gitea.file({ title: 'Add the Lexer', body: 'Lex.' });
    const contract = await s.asks(key, 'merge');
    const { number } = (await s.details(key)).pull;
    expect(await gitea.api(`GET /pulls/${number}`)).toMatchObject({
      title: 'WIP: feat: add the Lexer',
      body: expect.stringMatching(/^## What\n\nAdd the Lexer\n\n- \[ \] I read it/),
      head: { ref: expect.stringMatching(/^feature\/1-add-the-lexer-\w{6}$/) },
      labels: [{ name: 'automated' }],
      requested_reviewers: [{ login: 'ana' }],
    });
    await gitea.comment(String(number), '/jidoka approve');
    const { mergedCommit } = await s.merges(key, contract);
    const trailers =
      'Requested-by: gitea:ana\nApproved-by: ana\nSigned-off-by: Jidoka <factory@example.com>\nJidoka-Card';
    expect(await gitea.api(`GET /git/commits/${mergedCommit}`)).toMatchObject({
      commit: {
        message: expect.stringContaining(`feat: add the Lexer\n\nAdd the Lexer\n\n${trailers}`),
        verification: { verified: true },
      },
    });
  });
});
