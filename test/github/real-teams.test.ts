import { describe, expect, it } from 'vitest';
import { commandsOn } from '../../activities/tracker/intake.ts';
import { judgeChecks } from '../../domain/gate/hosted-checks.ts';
import { LIMITS } from '../../domain/limits.ts';
import { proposeOn } from '../hosted/proposal.ts';
import { codeHostOn, startGithub } from './connection.ts';

async function proposed() {
  const github = await startGithub();
  return { github, ...(await proposeOn(github.git, codeHostOn(github))) };
}
const blocked = (words: string) => ({ kind: 'blocked', reason: 'merge_blocked', text: expect.stringContaining(words) });

it("an administrator's token merges past no rule, and not while GitHub has yet to say", async () => {
  const { github, host, request, number, head } = await proposed();
  github.pulls.protection = { approvals: 1, checks: ['build'] };
  expect(await host.merge(request)).toEqual(blocked('never bypasses'));
  github.checks.run(head, 'build', 'success');
  github.pulls.undecided = 1;
  expect(await host.merge(request)).toEqual(blocked('approving review'));
  expect(github.server.count(/^PUT .*\/merge/)).toBe(0);
  github.pulls.review(number, 'APPROVED');
  expect(await host.merge(request)).toEqual({ kind: 'merged', commit: github.git.tip('main') });
});

it.each([false, true])(
  "resolves its own threads and no person's, also on its own account (queue: %s)",
  async (queue) => {
    const { github, host, pulls, request, number, head } = await proposed();
    github.pulls.protection = { resolved: true, queue };
    const findings = [1, 2].map((line) => ({ severity: 'nit', file: 'greet.js', line, text: 'Shorter.' }) as const);
    await pulls.ensureFindings(number, { id: 'first', head, findings });
    github.pulls.review(number, 'COMMENTED', '', [{ path: 'greet.js', line: 1, body: 'Why?' }], 'factory');
    const [own, answered, owners] = github.pulls.threadsOf(github.pulls.get(number)).map(({ id }) => id);
    github.pulls.threads.answered.add(answered);
    expect(await host.merge(request)).toEqual(blocked('resolved'));
    expect([...github.pulls.threads.resolved]).toEqual([own]);
    github.pulls.threads.resolved.add(answered).add(owners);
    expect((await host.merge(request)).kind).toBe(queue ? 'enqueued' : 'merged');
  },
);

it.each([
  ['test (18)', 'a cancelled job of a matrix'],
  ['all green', 'a job that sums the others up'],
  ['skipped summary', 'a job that was skipped for it'],
])('the log of the job that failed comes with %s, %s', async (required) => {
  const { github, pulls, head } = await proposed();
  github.checks.run(head, 'skipped by its condition', 'skipped', { at: 1 });
  github.checks.run(head, 'test (18)', 'cancelled', { log: 'The operation was canceled.', at: 4 });
  github.checks.run(head, 'all green', 'failure', { log: 'A needed job failed.\n'.repeat(9999), at: 5 });
  github.checks.run(head, 'skipped summary', 'skipped', { at: 5 });
  github.checks.run(head, 'test (20)', 'failure', { log: 'Expected hello.', at: 3 });
  github.checks.run(head, 'docs', 'failure', { log: 'A dead link.', at: 4, suite: 2, workflow: 2 });
  const checks = await pulls.checks(head);
  expect(judgeChecks(checks, [], true)).toEqual({ kind: 'red', name: 'test (20)' });
  expect(judgeChecks(checks, ['skipped by its condition'], true)).toEqual({ kind: 'green' });
  expect(judgeChecks(checks, [required], true)).toEqual({ kind: 'red', name: required });
  const log = await pulls.failureLog(head, required);
  expect(log).toMatch(/"test \(20\)" had failed before it.*Expected hello/s);
  expect(log).not.toMatch(/dead link|was canceled/);
});

it("a job's log keeps a failure that thousands of passing tests follow, and its end", async () => {
  const { github, pulls, head } = await proposed();
  const passing = '=== RUN   TestSum\n--- PASS: TestSum (0.00s)\n'.repeat(2000);
  const failure = '    tax_test.go:4: got 1, want 2\n--- FAIL: TestTax (0.00s)\n';
  github.checks.run(head, 'test', 'failure', { log: `${passing}${failure}${passing}FAIL\tshop\t0.007s` });
  const log = await pulls.failureLog(head, 'test');
  expect(log).toMatch(/^ +tax_test.go:4: got 1, want 2\n--- FAIL: TestTax.*--- PASS.*FAIL\tshop/s);
  expect(log.length).toBeLessThanOrEqual(LIMITS.tail);
});

it('a removal from the queue is a failure only where a check failed there and no person did it', async () => {
  const { github, host, request, number } = await proposed();
  github.pulls.protection = { queue: true };
  const group = 'a'.repeat(40);
  github.checks.run(group, 'build', 'failure', { log: 'Expected hello.' });
  await host.merge(request);
  for (const [reason, commit] of [['manual', group], ['merge_conflict']]) {
    github.pulls.eject(number, reason, commit);
    expect(await host.merge(request)).toEqual(blocked('taken out'));
  }
  github.pulls.eject(number, 'failed_checks', group);
  expect(await host.merge(request)).toEqual({
    kind: 'ejected',
    check: 'build',
    log: expect.stringContaining('Expected hello.'),
  });
  expect(await host.merge(request)).toEqual({ kind: 'enqueued' });
});

describe('doctor', () => {
  const only = (methods: string[]) => ({ type: 'pull_request', parameters: { allowed_merge_methods: methods } });
  const named = { type: 'branch_name_pattern', parameters: { operator: 'regex', pattern: '^(feat|fix)/' } };
  it.each([
    [{ main: [{ type: 'required_signatures' }] }, null, 'squash', false, /signed.*identity.signingKey/],
    [{}, { required_signatures: { enabled: true } }, 'squash', false, /signed/],
    [{ main: [{ type: 'required_signatures' }] }, null, 'rebase', true, /method rebase.*squash or merge/],
    [{ main: [{ type: 'required_signatures' }] }, null, 'squash', true, /^$/],
    [
      { main: [only(['merge', 'rebase']), only(['squash', 'merge'])] },
      null,
      'squash',
      false,
      /method squash.*to merge\.$/,
    ],
    [{}, { required_linear_history: { enabled: true } }, 'merge', false, /method merge/],
    [{}, { lock_branch: { enabled: true } }, 'squash', false, /locked/],
    [{ jidoka: [{ type: 'creation' }] }, null, 'squash', false, /pushing to a card's branch/],
    [{ jidoka: [named] }, null, 'squash', false, /does not allow this name/],
  ] as const)('names a rule that no card can meet: %j %j', async (rules, classic, method, signed, said) => {
    const github = Object.assign(await startGithub(), { rules, classic });
    github.pulls.protection.checks = ['build'];
    const lines = await codeHostOn(github, { method }).pullRequests.diagnoseBranch('main', {
      branch: 'jidoka/a',
      signed,
    });
    expect(lines.flatMap(({ level, text, fix }) => (level === 'error' ? `${text} ${fix}` : [])).join()).toMatch(said);
  });
});

it('no comment is lost to a later verdict or to a command, and a courtesy is no feedback', async () => {
  const { github, pulls, number } = await proposed();
  const line = (body: string) => [{ path: 'greet.js', line: 1, body }];
  github.pulls.review(number, 'COMMENTED', 'LGTM, thanks! :tada: 🎉');
  github.pulls.review(number, 'COMMENTED', '', line('Louder.'));
  github.pulls.review(number, 'COMMENTED', '/jidoka feedback See below.', line('Shorter.'));
  github.pulls.review(number, 'CHANGES_REQUESTED', 'See my comments.');
  const { reviews, commands } = await pulls.read(number);
  expect(reviews.map(({ text }) => text)).toEqual([
    '- `greet.js:1`: Louder.',
    '- `greet.js:1`: Shorter.',
    'See my comments.',
  ]);
  expect(commands).toMatchObject([{ intent: { kind: 'feedback' } }]);
});

it('an approval there answers only a merge ask, of the head that was looked at', async () => {
  const { github, pulls, number } = await proposed();
  github.pulls.review(number, 'COMMENTED', '/jidoka approve');
  const answered = async (kind: string) =>
    commandsOn(await pulls.read(number), { ask: { id: 'ask', kind }, askedAt: 0 } as never)[0].askId;
  expect([await answered('merge'), await answered('contract'), await answered('park')]).toEqual(['ask', null, null]);
  github.git.commit('jidoka/greet', { 'later.txt': 'later\n' });
  expect(await answered('merge')).toBeNull();
});

it('a command at a line does not count once it has been edited', async () => {
  const { github, pulls, number } = await proposed();
  const line = { path: 'greet.js', line: 1, body: '/jidoka approve' };
  const edited = { ...line, updated_at: new Date(Date.now() + 60_000).toISOString() };
  for (const comment of [line, edited]) github.pulls.review(number, 'COMMENTED', '', [comment]);
  expect((await pulls.read(number)).commands).toMatchObject([{ allowed: true }, { allowed: false, edited: true }]);
});
