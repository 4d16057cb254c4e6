import { expect, it } from 'vitest';
import { APP, appPrivateKey } from '../github/fake-app.ts';
import { githubStory } from '../github/story.ts';
import { until } from '../support/story.ts';

it("a labelled issue merges under an App, on the right people's word, though replies are lost and tokens expire", async () => {
  const asApp = { kind: 'github', app: { id: APP.id } } as const;
  const { s, github, file, pullOf, shown } = await githubStory({
    project: { autonomy: 'supervised', tracker: asApp, codeHost: asApp },
    env: { GITHUB_TOKEN: '', GITHUB_APP_PRIVATE_KEY: appPrivateKey() },
    script: {
      implement(play) {
        github.app.expireTokens();
        return play.write({ 'src/a.txt': 'hello\n' });
      },
      review: () => ({ findings: [{ severity: 'nit', file: 'src/a.txt', line: 1, text: 'A capital, perhaps.' }] }),
    },
  });
  github.checks.ci = (commit) => {
    github.checks.run(commit, 'build', 'success');
    github.checks.run(commit, 'optional', 'failure');
  };
  for (const write of [/^POST .*\/comments$/, /^POST .*\/pulls$/, /^PUT .*\/merge$/]) github.server.loseReply(write);
  await s.up();
  const key = file('Add a greeting');
  const first = await s.asks(key, 'contract');
  await shown(key, '/jidoka approve');

  const unstarted = github.issues.file({ title: 'Mine' }, ['jidoka'], 'sam');
  github.issues.comment(unstarted, '/jidoka approve');
  await shown(String(unstarted), 'it was not an approver who handed it over');

  github.issues.comment(1, '/jidoka approve', 'helper[bot]');
  github.issues.comment(1, '/jidoka feedback A-STRANGERS-WORDS', 'sam');
  github.issues.comment(1, '/jidoka approve', 'sam');
  // Both are written under the first contract, and the approval is judged after the feedback has replaced that.
  github.issues.comment(1, '/jidoka feedback Keep it short.');
  const late = github.issues.comment(1, '/jidoka approve');
  await shown(key, `jidoka:note:${late.id}`);
  const second = await s.asks(key, 'contract', first);
  await shown(key, `jidoka:ask:${second.id.replaceAll('-', '%2D')}`);
  github.issues.comment(1, '/jidoka approve');

  const merge = await s.asks(key, 'merge', second);
  const pull = await pullOf(key);
  expect(pull.body).toMatch(/The gate is green.*A capital.*Contract, revision 2.*Cost: \$/s);
  expect(pull.reviews).toMatchObject([{ by: APP.login, lines: [{ path: 'src/a.txt', line: 1 }] }]);
  github.pulls.review(pull.number, 'APPROVED', '', [], 'sam');
  github.pulls.review(pull.number, 'APPROVED');

  expect(await s.merges(key, merge)).toMatchObject({ mergedCommit: s.repo.tip() });
  expect((await s.details(key)).mergeApproval?.by).toEqual({
    name: 'ana',
    via: 'review',
    identifiedBy: 'code-host',
    account: 'github:ana',
  });
  expect(s.roles()).toEqual(['draft', 'draft', 'readiness', 'implement', 'review']);
  expect(s.agent.requests.map(({ prompt }) => prompt).join()).not.toContain('A-STRANGERS-WORDS');
  expect(github.pulls.all()).toHaveLength(1);
  expect(s.repo.commits()).toBe(2);
  expect(s.repo.refs().filter((ref) => !ref.startsWith('refs/notes/'))).toEqual(['refs/heads/main']);
  expect(github.issues.get(key)).toMatchObject({ state: 'closed', labels: ['jidoka:done'] });
  for (const once of ['jidoka:status', 'sam']) {
    expect(github.issues.comments(key).filter((text) => text.includes(once))).toHaveLength(1);
  }
});

it('waits for checks that come late, and repairs the 31st from its log', async () => {
  const { s, github, file, pullOf } = await githubStory({ project: { timeouts: { checks: '1s', grace: '1ms' } } });
  github.pulls.protection.checks = [];
  github.checks.ci = () => {};
  await s.up();
  const key = file('Add a greeting');
  const missing = await s.parks(key, 'checks_missing');

  const { head } = await pullOf(key);
  github.checks.ci = (commit) => commit !== head && github.checks.run(commit, 'last', 'success');
  for (let place = 1; place <= 30; place++) github.checks.run(head, `check ${place}`, 'success');
  github.checks.run(head, 'last', 'failure', { log: 'Expected hello, got goodbye.' });
  await until('the merge', async () => (await s.card(key)).stage === 'done');
  expect(missing.text).toContain('/pull/2');
  expect(s.roles()).toEqual(['draft', 'readiness', 'implement', 'review', 'repair', 'review']);
  expect(s.agent.turns('repair')[0].prompt).toContain('Expected hello, got goodbye.');
  expect(s.agent.turns('repair')[0].prompt).not.toContain('Cleaning up');
});

it("takes a review as feedback, and keeps a person's push, which needs a new gate, review and approval", async () => {
  const { s, github, file, pullOf } = await githubStory({ project: { autonomy: 'approve-merge' } });
  await s.up();
  const key = file('Add a greeting');
  const first = await s.asks(key, 'merge');
  const pull = await pullOf(key);
  github.pulls.review(pull.number, 'CHANGES_REQUESTED', 'Not yet.', [
    { path: 'src/a.txt', line: 1, body: 'In Welsh.' },
  ]);
  const second = await s.asks(key, 'merge', first);
  expect(s.agent.turns('fix')[0].prompt).toMatch(/Not yet\..*src\/a\.txt:1.*In Welsh\./s);

  // The approval and the push reach the factory in one poll.
  github.pulls.review(pull.number, 'APPROVED');
  github.git.commit(pull.branch, { 'src/by-hand.txt': 'mine\n' });
  const third = await s.asks(key, 'merge', second);
  expect([s.repo.commits(), s.gateRuns(), s.agent.turns('review').length]).toEqual([1, 3, 3]);

  github.pulls.review(pull.number, 'APPROVED');
  await s.merges(key, third);
  expect(s.repo.landed('src/by-hand.txt')).toBe('mine');
});

it('follows people who merge, close, delete or edit, also while it is down', async () => {
  const { s, github, file, pullOf, ended } = await githubStory({ project: { autonomy: 'approve-merge' } });
  await s.up();
  const keys = ['Merged', 'Pull closed', 'Deleted', 'Issue closed', 'Edited'].map(file);
  const [merged, pullClosed, deleted, issueClosed, edited] = keys;
  const asks = [];
  for (const key of keys) asks.push(await s.asks(key, 'merge'));
  const pulls = await Promise.all(keys.map(pullOf));

  await s.factory.stop();
  const commit = github.pulls.merge(pulls[0].number);
  github.pulls.close(pulls[1].number);
  github.issues.delete(Number(deleted));
  github.pulls.review(pulls[3].number, 'APPROVED');
  github.issues.setState(Number(issueClosed), 'closed');
  github.issues.edit(Number(edited), { body: 'Do something else.' }, 'sam');
  await s.up();

  expect(await ended(merged)).toMatchObject({ stage: 'done', mergedCommit: commit });
  for (const key of [pullClosed, deleted, issueClosed]) expect(await ended(key)).toMatchObject({ stage: 'dropped' });
  // This autonomy asks for no contract approval, except of a stranger's text.
  await s.asks(edited, 'contract', asks[4]);
  expect(s.repo.tip()).toBe(commit);
  expect(github.pulls.all().filter(({ state }) => state === 'open')).toEqual([pulls[4]]);
  expect((await s.details(merged)).asked.map(({ kind }) => kind)).toEqual(['merge']);
});

it('an ask that is too long for a comment says so, and a comment cannot approve it', async () => {
  const { s, github, file, shown } = await githubStory({
    project: { autonomy: 'approve-contract' },
    script: { draft: (play) => play.contract({ outcome: 'It is long. '.repeat(7000) }) },
  });
  await s.up();
  const key = file('Long');
  await shown(key, 'It cannot be approved here');
  github.issues.comment(Number(key), '/jidoka approve');
  await shown(key, 'nothing was approved');
  expect((await s.details(key)).contractApproval).toBeNull();
});
