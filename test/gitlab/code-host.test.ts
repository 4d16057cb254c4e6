import { describe, expect, it } from 'vitest';
import { locateProject } from '../../adapters/code-hosts/gitlab/api.ts';
import { judgeChecks } from '../../domain/gate/hosted-checks.ts';
import { proposeOn } from '../hosted/proposal.ts';
import { codeHostOn, startGitlab } from './connection.ts';
import { CANNOT_CANCEL } from './fake-merge-request-routes.ts';

async function proposed(files?: Record<string, string>) {
  const gitlab = await startGitlab();
  const change = await proposeOn(gitlab.git, codeHostOn(gitlab), files);
  return { gitlab, ...change, opened: gitlab.mergeRequests.get(change.number) };
}

const blocked = (text: string) => ({ kind: 'blocked', reason: 'merge_blocked', text: expect.stringContaining(text) });

it.each([
  ['git@gitlab.com:acme/web/shop.git', {}, 'https://gitlab.com', 'acme/web/shop'],
  ['ssh://git@code.example:2222/a/b/c/d.git', {}, 'https://code.example', 'a/b/c/d'],
  [
    'https://me:pw@code.example/git/acme/shop/',
    { url: 'https://code.example/git/' },
    'https://code.example/git',
    'acme/shop',
  ],
  ['../shop', { repository: 'acme/web/shop' }, 'https://gitlab.com', 'acme/web/shop'],
])('finds the project of %s', (repo, options, server, project) => {
  expect(locateProject(options, repo)).toEqual({ server, project });
});

it('asks for `repository` when `repo` is a local path', () => {
  expect(() => locateProject({}, '/srv/git/shop')).toThrow('set `repository`');
});

describe('merging', () => {
  it('waits out a status that GitLab is working on, and takes an unknown one as not mergeable', async () => {
    const { gitlab, host, request, opened } = await proposed();
    opened.statuses = ['invented_next_year'];
    expect(await host.merge(request)).toEqual(blocked('invented_next_year'));
    expect(gitlab.server.count(/^PUT .*\/merge /)).toBe(0);
    opened.statuses = ['checking'];
    expect(await host.merge(request)).toEqual({ kind: 'merged', commit: gitlab.git.tip('main') });
    expect(gitlab.git.tip('main')).toBe(opened.merge_commit_sha);
  });

  it('merges nothing when a push comes between its look and its merge', async () => {
    const { gitlab, host, request, opened } = await proposed();
    gitlab.server.intercept(/^PUT .*\/merge$/, (proceed) => {
      gitlab.git.commit(opened.source_branch, { 'late.txt': 'late\n' });
      return proceed();
    });
    expect(await host.merge(request)).toEqual({ kind: 'pullRequestChanged' });
    expect(gitlab.git.tip('main')).toBe(request.base);
  });

  it('says who may not merge, and does not blame the token', async () => {
    const { gitlab, host, request } = await proposed();
    gitlab.roles.factory = 30;
    expect(await host.merge(request)).toEqual(blocked('factory may not merge into main'));
  });

  it('resolves its own threads, and waits for one that a person has joined', async () => {
    const { gitlab, host, pulls, request, number, head, opened } = await proposed();
    gitlab.settings.only_allow_merge_if_all_discussions_are_resolved = true;
    const findings = [1, 2].map((line) => ({ severity: 'nit' as const, file: 'greet.js', line, text: 'Hm.' }));
    await pulls.ensureFindings(number, { id: 'r1', head, findings });
    const [joined] = opened.notes.discussions;
    opened.notes.add('ana', 'I agree.', {}, joined.id);
    expect(await host.merge(request)).toEqual(blocked('unresolved threads'));
    opened.notes.resolve(joined.id);
    expect(await host.merge(request)).toMatchObject({ kind: 'merged' });
  });

  it('joins a merge train once, is not merged until the train says so, and does not rejoin when dropped', async () => {
    const { gitlab, host, request, number, opened } = await proposed();
    Object.assign(gitlab.settings, { merge_pipelines_enabled: true, merge_trains_enabled: true });
    expect(await host.merge(request)).toEqual({ kind: 'enqueued' });
    gitlab.git.commit('main', { 'ahead.txt': 'ahead\n' });
    expect(await codeHostOn(gitlab).merge(request)).toEqual({ kind: 'enqueued' });
    opened.onTrain = false;
    expect(await host.merge(request)).toEqual(blocked('dropped it'));
    expect(gitlab.server.count(/^POST .*merge_trains/)).toBe(1);
    const commit = gitlab.mergeRequests.merge(number);
    expect(await host.merge(request)).toEqual({ kind: 'merged', commit });
  });

  it("gives the log of a train's failure, and joins again afterwards", async () => {
    const { gitlab, host, request, number, opened } = await proposed();
    Object.assign(gitlab.settings, { merge_pipelines_enabled: true, merge_trains_enabled: true });
    await host.merge(request);
    opened.onTrain = false;
    const train = gitlab.pipelines.start('a'.repeat(40), `refs/merge-requests/${number}/train`);
    gitlab.pipelines.job(train, 'lint', 'canceled');
    gitlab.pipelines.job(train, 'test', 'failed', { log: 'Expected hello.' });
    expect(await host.merge(request)).toEqual({
      kind: 'ejected',
      check: 'test',
      log: expect.stringContaining('Expected hello.'),
    });
    expect(await host.merge(request)).toEqual({ kind: 'enqueued' });
  });

  it('waits for no manual job, and names it where GitLab does', async () => {
    const { gitlab, host, pulls, request, head } = await proposed();
    const verdict = async () => judgeChecks(await pulls.checks(head), [], true).kind;
    gitlab.pipelines.job(head, 'deploy', 'manual');
    gitlab.pipelines.job(head, 'smoke', 'created');
    expect(await verdict()).toBe('pending');
    for (const [status, kind] of [
      ['running', 'pending'],
      ['failed', 'red'],
      ['success', 'green'],
    ]) {
      gitlab.pipelines.job(head, 'test', status);
      expect(await verdict()).toBe(kind);
    }
    gitlab.pipelines.job(head, 'integration_tests', 'created');
    expect(await verdict()).toBe('pending');
    gitlab.settings.only_allow_merge_if_pipeline_succeeds = true;
    expect(await host.merge(request)).toEqual(blocked('run the job "deploy"'));
  });

  it('opens a draft with its labels and reviewers, and marks it ready', async () => {
    const { gitlab, pulls } = await proposed();
    gitlab.git.commit('other', { 'a.txt': 'a' }, 'main');
    const { number } = await pulls.ensureOpen({
      branch: 'other',
      baseBranch: 'main',
      title: 'fix: a',
      body: 'A.',
      draft: true,
    });
    await expect(
      pulls.ensureAssigned(number, { labels: ['bot', 'web'], reviewers: ['@ana', 'nobody'] }),
    ).rejects.toThrow('no user nobody');
    expect(gitlab.mergeRequests.get(number)).toMatchObject({
      title: 'Draft: fix: a',
      add_labels: 'bot,web',
      reviewer_ids: [2],
    });
    await pulls.ensureReady(number);
    expect(gitlab.mergeRequests.get(number).title).toBe('fix: a');
  });

  it('hears commands and comments of those who may approve', async () => {
    const { pulls, number, opened } = await proposed();
    opened.notes.add('sam', '/jidoka cancel');
    opened.notes.add('ana', '/jidoka retry');
    opened.notes.add('ana', 'Louder, please.');
    opened.notes.add('ana', 'left review comments', { system: true });
    expect(await pulls.read(number)).toMatchObject({
      commands: [{ author: 'ana', allowed: true, intent: { action: 'retry' } }],
      reviews: [{ verdict: 'commented', text: 'Louder, please.' }],
    });
  });

  it('names the commit that a fast-forward train put on the base, which is not the head', async () => {
    const { gitlab, pulls, request, number, head } = await proposed();
    Object.assign(gitlab.settings, { merge_method: 'ff', merge_pipelines_enabled: true, merge_trains_enabled: true });
    const host = codeHostOn(gitlab, { method: 'rebase' });
    expect(await host.merge(request)).toEqual({ kind: 'enqueued' });
    gitlab.git.commit('main', { 'ahead.txt': 'ahead\n' });
    const commit = gitlab.mergeRequests.merge(number);
    gitlab.git.commit('main', { 'behind.txt': 'behind\n' });
    expect(commit).not.toBe(head);
    expect(await host.merge(request)).toEqual({ kind: 'merged', commit });
    expect(await pulls.readAll([number])).toMatchObject([{ mergedCommit: commit }]);
    // Its pipeline was deleted.
    gitlab.server.intercept(/merge_trains/, () => ({ body: { status: 'merged', pipeline: null } }));
    expect(await host.merge(request)).toEqual({ kind: 'pullRequestChanged' });
  });

  it('names no commit when a person merges and GitLab rebases, and says so once', async () => {
    const { gitlab, pulls, number, opened } = await proposed();
    Object.assign(gitlab.settings, { merge_method: 'ff', automatic_rebase_enabled: true });
    opened.squash = false;
    gitlab.git.commit('main', { 'ahead.txt': 'ahead\n' });
    gitlab.mergeRequests.merge(number);
    gitlab.server.intercept(/merge_trains/, () => ({ status: 403, body: { message: '403 Forbidden' } }));
    expect(await pulls.read(number)).toMatchObject({ state: 'closed', mergedCommit: null });
    await pulls.ensureClosed(number);
    await pulls.ensureClosed(number);
    expect(opened.notes.all().map(({ body }) => body)).toEqual([expect.stringContaining('cannot verify what landed')]);
  });

  it('leaves the train when told to, and can then join it again', async () => {
    const { gitlab, host, pulls, request, number, opened } = await proposed();
    Object.assign(gitlab.settings, { merge_pipelines_enabled: true, merge_trains_enabled: true });
    await host.merge(request);
    await pulls.ensureDequeued?.(number);
    expect(opened.onTrain).toBe(false);
    expect(await host.merge(request)).toEqual({ kind: 'enqueued' });
  });

  it('does not take a refusal to leave the train for a success, and can still close', async () => {
    const { gitlab, host, pulls, request, number, opened } = await proposed();
    Object.assign(gitlab.settings, { merge_pipelines_enabled: true, merge_trains_enabled: true });
    await host.merge(request);
    gitlab.server.intercept(/cancel_merge/, () => CANNOT_CANCEL);
    await expect(pulls.ensureDequeued?.(number)).rejects.toThrow('has not taken');
    gitlab.server.intercept(/cancel_merge/, () => CANNOT_CANCEL);
    await pulls.ensureClosed(number);
    expect(opened.state).toBe('closed');
    expect(opened.notes.all().map(({ body }) => body)).toEqual([expect.stringContaining('Jidoka added')]);
  });

  it('leaves GitLab no rebase whose commit it would not name, and warns of automatic rebase', async () => {
    const { gitlab, pulls, request, number, opened } = await proposed();
    Object.assign(gitlab.settings, { merge_method: 'ff', automatic_rebase_enabled: true });
    const [line] = (await pulls.diagnoseBranch?.('main')) ?? [];
    expect(line).toMatchObject({ level: 'warning', fix: expect.stringContaining('automatic rebase') });
    const host = codeHostOn(gitlab, { method: 'rebase' });
    const base = gitlab.git.commit('main', { 'ahead.txt': 'ahead\n' });
    expect(await host.merge({ ...request, base })).toEqual({ kind: 'behind' });
    const head = gitlab.git.move(
      opened.source_branch,
      gitlab.git.merged(opened.source_branch, base, 'merge', 'Update'),
    );
    expect(await host.merge({ ...request, base, pullRequest: { number, head } })).toEqual({
      kind: 'merged',
      commit: head,
    });
    expect(gitlab.git.tip('main')).toBe(head);
  });
});

describe('pipelines', () => {
  it('takes no notice of a job that may fail, an older pipeline or a train', async () => {
    const { gitlab, pulls, head } = await proposed();
    const { pipelines } = gitlab;
    pipelines.job(head, 'test', 'failed');
    pipelines.job(pipelines.start(head), 'test', 'success');
    pipelines.job(head, 'lint', 'failed', { allow_failure: true });
    pipelines.job(pipelines.start('e'.repeat(40), 'refs/merge-requests/1/train'), 'test', 'running');
    expect(judgeChecks(await pulls.checks(head), [], true)).toEqual({ kind: 'green' });
    expect(judgeChecks(await pulls.checks(head), ['lint'], true)).toEqual({ kind: 'pending' });
  });

  it('counts a merged results pipeline only for the head that it merged', async () => {
    const { gitlab, pulls, head, opened } = await proposed();
    const trial = gitlab.git.merged('main', head, 'merge', 'A trial');
    gitlab.pipelines.job(gitlab.pipelines.start(trial, 'refs/merge-requests/1/merge'), 'test', 'success');
    expect(await pulls.checks(head)).toMatchObject([{ name: 'test' }, { name: 'pipeline', state: 'passed' }]);
    expect(await pulls.checks(gitlab.git.commit(opened.source_branch, { 'more.txt': 'more\n' }))).toEqual([]);
  });

  it("gives a child pipeline's log, fails a job that was skipped for it, and shows an invalid configuration", async () => {
    const { gitlab, pulls, head } = await proposed();
    const { pipelines } = gitlab;
    const child = pipelines.start('c'.repeat(40));
    pipelines.job(child, 'unit', 'failed', { log: 'Expected hello.' });
    pipelines.job(head, 'backend', 'failed', { triggers: child });
    pipelines.job(head, 'deploy', 'skipped');
    expect(judgeChecks(await pulls.checks(head), ['deploy'], true)).toEqual({ kind: 'red', name: 'deploy' });
    for (const name of ['backend', 'pipeline']) {
      expect(await pulls.failureLog(head, name)).toMatch(
        /^Expected hello\.\nERROR: Job failed\s+The job "unit" failed/,
      );
    }
    pipelines.start(head).yaml_errors = 'jobs:test config contains unknown keys';
    expect(await pulls.failureLog(head, 'pipeline')).toContain('unknown keys');
  });
});

describe('text and reviews', () => {
  it("runs no quick action, makes no draft, and keeps a person's draft", async () => {
    const { pulls, number, head, opened } = await proposed();
    const text = 'Do this:\n/merge\n/approve';
    const proposal = { branch: opened.source_branch, baseBranch: 'main', title: 'Draft: a letter', body: text };
    await pulls.ensureOpen(proposal);
    const findings = [1, 99].map((line) => ({ severity: 'nit' as const, file: 'greet.js', line, text }));
    await pulls.ensureFindings(number, { id: 'r1', head, findings });
    expect(opened.notes.quickActions).toEqual([]);
    expect(opened.title).toBe('D\u200braft: a letter');
    opened.title = `Draft: ${opened.title}`;
    await pulls.ensureOpen({ ...proposal, title: 'A letter' });
    expect(opened.title).toBe('Draft: A letter');
    opened.title = 'Draft: held back';
    await pulls.ensureOpen({ ...proposal, title: 'Another letter' });
    expect(opened.title).toBe('Draft: held back');
  });

  it('places a finding on an unchanged line, and posts none twice after a lost reply', async () => {
    const { gitlab, pulls, number, head, opened } = await proposed({ 'README.md': 'New.\nA sample.\n' });
    const findings = [1, 2].map((line) => ({ severity: 'nit' as const, file: 'README.md', line, text: 'Hm.' }));
    gitlab.server.loseReply(/^POST .*discussions/);
    await expect(pulls.ensureFindings(number, { id: 'r1', head, findings })).rejects.toThrow('no answer');
    await pulls.ensureFindings(number, { id: 'r1', head, findings });
    expect(opened.notes.all().map(({ position }) => position?.new_line)).toEqual([1, 2, undefined]);
  });

  it('believes no typed verdict, and ties an approval to its head when its note comes after a push', async () => {
    const { gitlab, pulls, number, head, opened } = await proposed();
    opened.notes.add('ana', 'requested changes');
    expect((await pulls.read(number)).reviews).toEqual([]);
    opened.approvals.set('ana', opened.versions[0].created_at);
    gitlab.git.commit(opened.source_branch, { 'more.txt': 'more\n' });
    gitlab.mergeRequests.get(number).notes.add('ana', 'approved this merge request', { system: true });
    expect((await pulls.read(number)).reviews).toMatchObject([{ verdict: 'approved', commit: head }]);
    expect((await codeHostOn(gitlab, { approvers: ['sam'] }).pullRequests?.read(number))?.reviews).toEqual([]);
  });
});

describe('faults', () => {
  it('sends a write once, and adopts what it made when the reply is lost or a 502', async () => {
    const gitlab = await startGitlab();
    gitlab.server.intercept(/^POST .*merge_requests$/, (proceed) => proceed().then(() => ({ status: 502 })));
    const { host, request } = await proposeOn(gitlab.git, codeHostOn(gitlab));
    gitlab.server.loseReply(/^PUT .*\/merge$/);
    expect(await host.merge(request)).toEqual({ kind: 'merged', commit: gitlab.git.tip('main') });
    expect(gitlab.server.count(/^(POST|PUT)/)).toBe(2);
  });

  it('shares one back-off between adapters', async () => {
    const { gitlab, pulls, number } = await proposed();
    gitlab.server.intercept(/./, () => ({ status: 429, headers: { 'retry-after': '600' }, body: 'Retry later' }));
    await expect(pulls.read(number)).rejects.toThrow('GitLab is limiting');
    const sent = gitlab.server.log.length;
    await expect(codeHostOn(gitlab).pullRequests?.readAll([number])).rejects.toThrow('GitLab is limiting');
    expect(gitlab.server.log).toHaveLength(sent);
  });

  it('takes a deleted merge request as closed, and a lost project as a fault', async () => {
    const { gitlab, pulls, number } = await proposed();
    expect(await pulls.read(99)).toMatchObject({ state: 'closed' });
    gitlab.roles.factory = 0;
    await expect(pulls.read(number)).rejects.toThrow('Project Not Found');
  });

  it('names the fix for each fault in the set-up', async () => {
    const gitlab = await startGitlab();
    const faults = async (host = codeHostOn(gitlab)) => {
      const lines = [await host.diagnose?.(), await host.pullRequests?.diagnoseBranch?.('main')].flat();
      return lines.flatMap((line) => (line?.level === 'ok' ? [] : `${line?.text} ${line?.fix}`)).join('\n');
    };
    expect(await faults()).toMatch(/^Branches do not have to be up to date.*Fast-forward merge/);
    gitlab.settings.merge_method = 'ff';
    expect(await faults()).toBe('');
    expect(await faults(codeHostOn(gitlab, { method: 'merge' }))).toContain('the project only fast-forwards');
    expect(await faults(codeHostOn({ repo: gitlab.repo, env: {} }))).toContain('GITLAB_TOKEN is not set');
    expect(await faults(codeHostOn({ repo: gitlab.repo, env: { GITLAB_TOKEN: 'x' } }))).toMatch(
      /401.*Set GITLAB_TOKEN/,
    );
    gitlab.token.scopes = ['read_api'];
    gitlab.settings.squash_option = 'never';
    gitlab.roles.factory = 30;
    expect(await faults()).toMatch(/lacks the scope api.*does not allow squashing.*is not a Maintainer/s);
  });
});

it('verifies a secret token, and only a fresh signature once there is a signing token', async () => {
  const gitlab = await startGitlab();
  const token = `whsec_${btoa('thirty-two bytes of signing key!')}`;
  const on = (env: Record<string, string>) => codeHostOn({ repo: gitlab.repo, env });
  const plain = gitlab.webhook({ object_kind: 'pipeline' });
  expect(await on(gitlab.env).receive?.(plain)).toBe('genuine');
  expect(await on({ GITLAB_WEBHOOK_SECRET: 'another' }).receive?.(plain)).toBe('forged');
  expect(await on({}).receive?.({ ...plain, headers: {} })).toBe('forged');

  const signing = on({ ...gitlab.env, GITLAB_SIGNING_TOKEN: token });
  const signed = gitlab.webhook({ object_kind: 'pipeline' }, token);
  expect(await signing.receive?.(signed)).toBe('genuine');
  const stale = gitlab.webhook({}, token, Date.now() - 600_000);
  for (const bad of [plain, stale, { ...signed, body: Buffer.from('{}') }]) {
    expect(await signing.receive?.(bad)).toBe('forged');
  }
});
