import { expect, it, onTestFinished, vi } from 'vitest';
import { REPAIRS } from '../../domain/policy.ts';
import { githubStory } from '../github/story.ts';
import { BUILDERS, blueprint, filePlan, memberOf, planned } from '../support/plans.ts';
import { git } from '../support/repository.ts';
import { until } from '../support/story.ts';

it("waits for GitHub's own review, brings the branch up to date under the same approval, and outlasts an outage", async () => {
  const { s, github, file, pullOf, ended } = await githubStory({ project: { autonomy: 'approve-merge' } });
  Object.assign(github.pulls.protection, { approvals: 1, upToDate: true });
  await s.up();
  const key = file('Add a greeting');
  const merge = await s.asks(key, 'merge');
  await s.approve(key);
  expect((await s.parks(key, 'merge_blocked', merge)).text).toContain('approving review');

  github.server.down = true;
  github.git.commit('main', { 'other.txt': 'other\n' });
  github.pulls.review((await pullOf(key)).number, 'APPROVED');
  await until('a failed landing', () => github.server.count(/info\/refs 503/) > 0);
  github.server.down = false;

  expect(await ended(key)).toMatchObject({ stage: 'done', mergedCommit: s.repo.tip() });
  expect(s.repo.landed('other.txt')).toBe('other');
  expect(s.roles()).toEqual(['draft', 'readiness', 'implement', 'review']);
  expect((await s.details(key)).asked.filter(({ kind }) => kind === 'merge')).toHaveLength(1);
});

it("is not merged while in GitHub's queue, gates the other tree that lands, and waits until the base is mended", async () => {
  const { s, github, file, pullOf, ended } = await githubStory({ gate: 'test ! -e broken.txt' });
  github.pulls.protection.queue = true;
  await s.up();
  const key = file('Add a greeting');
  await until('the queue', async () =>
    (await s.card(key).catch(() => null))?.status.includes("code host's merge queue"),
  );
  expect(await s.card(key)).toMatchObject({ stage: 'in_review', mergedCommit: null, ask: null });

  github.git.commit('main', { 'broken.txt': 'ahead in the queue\n' });
  const commit = github.pulls.merge(github.pulls.all()[0].number);
  github.pulls.protection.queue = false;
  expect(await ended(key)).toMatchObject({ stage: 'done', mergedCommit: commit });
  await until('a red base', async () => (await s.client.projects())[0].redBase?.commit === commit);

  const next = file('Add a farewell');
  await s.parks(next, 'base_red');
  s.repo.push({ 'broken.txt': null });
  expect(await ended(next)).toMatchObject({ stage: 'done', mergedCommit: s.repo.tip() });
  expect((await pullOf(next)).merged).not.toBeNull();
  expect(s.agent.turns('repair')).toHaveLength(1);
});

it('releases no commit that a person has merged and that fails the gate, until the base is mended', async () => {
  const { s, github, file, pullOf } = await githubStory({ gate: 'test ! -e broken.txt' });
  Object.assign(s.options.project, {
    autonomy: 'approve-merge',
    release: [`echo $JIDOKA_COMMIT >> ${s.dir}/released`],
    health: [`tail -1 ${s.dir}/released`],
  });
  await s.up();
  const key = file('Add a greeting');
  const merge = await s.asks(key, 'merge');
  github.git.commit('main', { 'broken.txt': 'x\n' });
  github.pulls.merge((await pullOf(key)).number);
  const red = await s.parks(key, 'release_failed', merge);
  expect(red.text).toContain('it fails the gate');
  expect(s.lines('released')).toEqual([]);

  const mended = s.repo.push({ 'broken.txt': null });
  await s.control(key, 'retry');
  await s.merges(key, red);
  expect(s.lines('released')).toEqual([mended]);
});

it('a plan knows of a revert that a person has squashed with a message of their own', async () => {
  const cards = [planned('a'), planned('b'), planned('c', ['a', 'b'])];
  const { s, github, pullOf } = await githubStory({
    project: { autonomy: 'approve-merge' },
    script: { ...BUILDERS, plan: () => blueprint(cards) },
  });
  await s.up();
  const mergeByHand = async (key: string) => {
    const ask = await s.asks(key, 'merge');
    github.pulls.merge((await pullOf(key)).number);
    await s.merges(key, ask);
  };
  const plan = await filePlan(s);
  const keyOf = (id: string) => until(id, async () => (await memberOf(s, plan, id))?.key);
  await mergeByHand(await keyOf('a'));
  const revert = await s.client.revert({ key: await keyOf('a') });
  await mergeByHand(revert.key);
  await mergeByHand(await keyOf('b'));
  expect((await s.parks(plan, 'plan_wrong')).text).toContain('now reverted');

  await mergeByHand((await s.client.revert(revert)).key);
  const again = await s.client.revert({ key: await keyOf('a') });
  expect(again.key, 'the first revert has been undone the same way').not.toBe(revert.key);
});

it('hears a command and a review that no poll has seen in time', async () => {
  const { s, github, file } = await githubStory({ project: { checks: 'none' } });
  github.pulls.protection.checks = [];
  await s.up();
  const [project] = s.wiring.projects;
  const pulls = (await project.codeHost()).pullRequests;
  vi.spyOn(await project.tracker(), 'list').mockResolvedValue([]);
  vi.spyOn(pulls, 'readAll').mockResolvedValue([]);
  const { ensureOpen } = pulls;
  vi.spyOn(pulls, 'ensureOpen').mockImplementationOnce(async (proposal) => {
    const pull = await ensureOpen(proposal);
    github.pulls.review(pull.number, 'CHANGES_REQUESTED', 'Louder, please.');
    return pull;
  });
  await until('a first reading', () => github.server.count(/issues\/comments/) > 0);
  const key = file('Add a greeting');
  github.issues.comment(1, '/jidoka feedback In French.');

  await s.merges(key);
  expect(s.agent.turns('fix').at(-1)?.prompt).toMatch(/In French.*Louder, please/s);
});

it('a comment that no poll has read stops a merge, and a review that comes during one is followed up', async () => {
  const { s, github, file, ended } = await githubStory({ project: { autonomy: 'approve-merge' } });
  await s.up();
  const [project] = s.wiring.projects;
  const [cancelled, reviewed] = [file('Add a greeting'), file('Add a farewell')];
  for (const key of [cancelled, reviewed]) await s.asks(key, 'merge');
  // The poll hangs in its next pass, before the comments.
  let goOn = () => {};
  const hung = new Promise((resolve) => (goOn = () => resolve([])));
  onTestFinished(goOn);
  const list = vi.spyOn(await project.tracker(), 'list').mockReturnValue(hung);
  await until('the poll', () => list.mock.calls.length > 0);

  github.issues.comment(Number(cancelled), '/jidoka cancel');
  await s.approve(cancelled);
  expect(await ended(cancelled)).toMatchObject({ stage: 'dropped', mergedCommit: null });

  const codeHost = await project.codeHost();
  const { merge } = codeHost;
  vi.spyOn(codeHost, 'merge').mockImplementationOnce((request) => {
    github.pulls.review(request.pullRequest.number, 'CHANGES_REQUESTED', 'Louder, please.');
    return merge(request);
  });
  await s.approve(reviewed);
  await ended(reviewed);
  expect((await s.details(reviewed)).story.map(({ text }) => text).join()).toMatch(/Merged as.*Filed the follow-up/);
  goOn();
  await until('the end of that pass', () => list.mock.calls.length > 1);
});

it("a force-push of the base takes its commit out of the pull request too, and keeps a person's push there", async () => {
  const { s, github, file, ended } = await githubStory({ project: { autonomy: 'approve-merge' } });
  s.repo.push({ 'customers.csv': 'pushed by mistake\n' });
  await s.up();
  const key = file('Add a greeting');
  const ask = await s.asks(key, 'merge');
  const [{ branch }] = github.pulls.all();
  git(s.repo.clone, 'reset', '--hard', 'HEAD~');
  git(s.repo.clone, 'push', '--force', 'origin', 'main');
  github.git.commit(branch, { 'src/by-hand.txt': 'mine\n' });
  const again = await s.asks(key, 'merge', ask);
  expect(git(s.repo.origin, 'log', '--name-only', '--format=', branch)).not.toContain('customers.csv');
  await s.approve(key);
  await s.merges(key, again);
  expect(await ended(key)).toMatchObject({ stage: 'done' });
  expect(s.repo.files()).toContain('src/by-hand.txt');
  expect(s.repo.files()).not.toContain('customers.csv');
});

it("the token's owner steers and approves on the pull request, where a stranger and an early approval do nothing", async () => {
  const { s, github, file, pullOf, ended } = await githubStory({ project: { autonomy: 'approve-merge' } });
  github.checks.ci = () => {};
  await s.up();
  const key = file('Add a greeting');
  const { number, head } = await until('the pull request', () => github.pulls.all()[0]);
  github.issues.comment(number, '/jidoka cancel', 'sam');
  github.issues.comment(number, '/jidoka approve', 'factory');
  await until('the refusal', () =>
    github.issues.comments(number).some((text) => text.includes('not waiting for a reply')),
  );
  github.checks.ci = (commit) => github.checks.run(commit, 'build', 'success');
  github.checks.ci(head);
  const first = await s.asks(key, 'merge');

  github.pulls.review(number, 'COMMENTED', 'Louder, please.', [], 'factory');
  await s.asks(key, 'merge', first);
  expect(s.agent.turns('fix').map(({ prompt }) => prompt)).toEqual([expect.stringContaining('Louder, please.')]);
  github.pulls.review(number, 'COMMENTED', '/jidoka approve', [], 'factory');
  expect(await ended(key)).toMatchObject({ stage: 'done', mergedCommit: (await pullOf(key)).merged.commit });
  expect((await s.details(key)).mergeApproval.by).toMatchObject({
    account: 'github:factory',
    identifiedBy: 'code-host',
  });
});

it("a card that GitHub's queue ejects is repaired from that log, and parks when that does not help", async () => {
  const { s, github, file } = await githubStory({ project: { checks: 'none' } });
  github.pulls.protection = { queue: true };
  github.checks.run('a'.repeat(40), 'end to end', 'failure', { log: 'The cart is empty.' });
  const ejecting = setInterval(() => {
    for (const { number, queued } of github.pulls.all())
      if (queued) github.pulls.eject(number, 'failed_checks', 'a'.repeat(40));
  }, 50);
  onTestFinished(() => clearInterval(ejecting));
  await s.up();
  const key = file('Add a greeting');
  expect((await s.parks(key, 'checks_red')).text).toContain('The cart is empty.');
  expect(s.agent.turns('repair').map(({ prompt }) => prompt.includes('The cart is empty.'))).toEqual(
    Array(REPAIRS).fill(true),
  );
});
