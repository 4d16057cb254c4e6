import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { Check, CodeHost, MergeRequest, PersonReview } from '../domain/ports/code-host.ts';
import { Clone } from './clone.ts';

export interface CodeHostDriver {
  /** A new adapter on the same repository, which remembers nothing, as after a restart. */
  connect(): CodeHost;
  /** It has at least one commit, and takes pushes through `remote()`. */
  baseBranch: string;
}

export interface Review {
  verdict: PersonReview['verdict'];
  text?: string;
  lines?: { file: string; line: number; text: string }[];
  as?: 'allowed' | 'stranger' | 'bot';
}

export interface Protection {
  checks?: string[];
  approvals?: number;
  upToDate?: boolean;
}

/** What people and CI do on a code host with pull requests. Unless it says otherwise, an allowed person acts. */
export interface HostedCodeHostDriver extends CodeHostDriver {
  connect(options?: { method: 'squash' | 'merge' | 'rebase' }): CodeHost;
  /** Where a code host sums all checks up in one and can require no other: the name of that one. */
  summaryCheck?: string;
  /** Gives the review's id. */
  review(number: number, review: Review): Promise<string>;
  dismiss(number: number, review: string): Promise<void>;
  merge(number: number): Promise<void>;
  close(number: number): Promise<void>;
  /** Nothing requires the check named `optional`. */
  setCheck(commit: string, name: string, state: Check['state'], description?: string): Promise<void>;
  protect(protection: Protection): Promise<void>;
  /** `reviews` are the texts of all reviews, and `lines` their comments at lines. */
  shown(number: number): Promise<{ title: string; body: string; reviews: string[]; lines: Review['lines'] }>;
}

const BRANCH = 'jidoka/greet';
const SUBJECT = 'Add a greeting';
const BODY = 'Says "hello" 👋.\n\n# Not a comment\n\nJidoka-Card: shop/1';
const TEXT = { title: SUBJECT, body: 'The contract.' };

/** A gated change on its branch, with its pull request where the code host has them. */
export async function proposeChange(driver: CodeHostDriver, host = driver.connect(), branch = BRANCH) {
  const { baseBranch } = driver;
  const clone = await Clone.of(await host.remote());
  onTestFinished(() => clone.remove());
  const base = await clone.fetch(baseBranch);
  const head = await clone.push(branch, base, { 'greet.js': `// ${branch}\nhello();\ngoodbye();\n` });
  const commit = await clone.git('commit-tree', `${head}^{tree}`, '-p', base, '-m', `${SUBJECT}\n\n${BODY}`);
  const opened = await host.pullRequests?.ensureOpen({ branch, baseBranch, ...TEXT });
  const request: MergeRequest = {
    baseBranch,
    base,
    subject: SUBJECT,
    body: BODY,
    squashed: { commit, gitDir: join(clone.dir, '.git') },
    pullRequest: opened ? { number: opened.number, head } : null,
  };
  return { host, clone, base, head, request, number: opened?.number ?? 0, tip: () => clone.fetch(baseBranch) };
}

/** What every code host does. `start` gives a new repository for each test, and may clean up with `onTestFinished`. */
export function codeHostContract(name: string, start: () => Promise<CodeHostDriver>) {
  describe(`${name} keeps the code host contract`, () => {
    it('lands the gated tree as one commit with its whole message, and only once', async () => {
      const driver = await start();
      const { host, clone, base, head, request, tip } = await proposeChange(driver);
      const outcome = await host.merge(request);
      const commit = await tip();
      expect(outcome).toEqual({ kind: 'merged', commit });
      const tree = await clone.git('rev-parse', `${head}^{tree}`);
      const landed = await clone.git('show', '--no-patch', '--format=%P %T%n%B', commit);
      expect(landed.trimEnd()).toBe(`${base} ${tree}\n${SUBJECT}\n\n${BODY}`);

      expect(await host.merge(request)).toEqual(outcome);
      const later = await clone.push(driver.baseBranch, commit, { 'later.txt': 'later\n' });
      expect(await driver.connect().merge(request)).toEqual(outcome);
      expect(await tip()).toBe(later);
    });

    it('lands nothing on a base that has moved', async () => {
      const driver = await start();
      const { host, clone, base, request, tip } = await proposeChange(driver);
      const moved = await clone.push(driver.baseBranch, base, { 'other.txt': 'other\n' });
      expect(await host.merge(request)).toEqual({ kind: 'baseMoved' });
      expect(await tip()).toBe(moved);
    });

    it('keeps credentials out of the URL', async () => {
      const { url } = await (await start()).connect().remote();
      expect(url).not.toMatch(/^https?:\/\/[^/]*@/);
    });
  });
}

/** The contract of every code host, and what one with pull requests does besides. */
export function hostedCodeHostContract(name: string, start: () => Promise<HostedCodeHostDriver>) {
  codeHostContract(name, start);

  function pullsOf({ pullRequests }: CodeHost) {
    if (!pullRequests) throw new Error(`${name} has no pull requests`);
    return pullRequests;
  }

  async function withPullRequest(options?: Parameters<HostedCodeHostDriver['connect']>[0]) {
    const person = await start();
    const change = await proposeChange(person, person.connect(options));
    return { person, ...change, pulls: pullsOf(change.host), restarted: () => pullsOf(person.connect()) };
  }

  describe(`${name} keeps the contract of a hosted code host`, () => {
    it('opens one pull request for a branch, and keeps its text current, inert and within limits', async () => {
      const { person, pulls, restarted, number, head } = await withPullRequest();
      const open = {
        number,
        state: 'open',
        head,
        baseBranch: person.baseBranch,
        mergedCommit: null,
        reviews: [],
        url: expect.stringMatching(/^http/),
      };
      expect({ baseBranch: person.baseBranch, ...(await pulls.read(number)) }).toEqual(open);
      const loud = `<!channel> @everyone Fixes #1 ${'word '.repeat(60_000)}`;
      const again = { branch: BRANCH, baseBranch: person.baseBranch, title: loud, body: loud };
      expect({ baseBranch: person.baseBranch, ...(await restarted().ensureOpen(again)) }).toEqual(open);
      const { title, body } = await person.shown(number);
      for (const text of [title, body]) {
        expect(text).toContain('everyone');
        expect(text).not.toMatch(/@everyone|Fixes #1/);
      }
      expect(body).toContain('jidoka status');
    });

    it('shows findings once: at their lines, or in the review when they lie outside the diff', async () => {
      const { person, pulls, restarted, number, head } = await withPullRequest();
      const findings = [
        { severity: 'major', file: 'greet.js', line: 2, text: 'Rude to @everyone' },
        { severity: 'minor', file: 'greet.js', line: 90, text: 'Past the end' },
        { severity: 'nit', file: 'elsewhere.js', text: 'In no changed file' },
      ] as const;
      for (const through of [pulls, restarted()]) {
        await through.ensureFindings(number, { id: 'r1', head, findings: [...findings] });
      }
      const { reviews, lines } = await person.shown(number);
      expect(lines).toEqual([{ file: 'greet.js', line: 2, text: expect.stringMatching(/Rude to @\u200beveryone/) }]);
      expect(reviews).toEqual([expect.stringMatching(/Past the end.*In no changed file/s)]);
      expect((await pulls.read(number)).reviews).toEqual([]);
    });

    it("gives the standing reviews of people who may approve, and nobody else's", async () => {
      const { person, pulls, number, head } = await withPullRequest();
      await person.review(number, { verdict: 'approved', as: 'stranger' });
      await person.review(number, { verdict: 'approved', as: 'bot' });
      expect(await pulls.readAll([number])).toMatchObject([{ reviews: [] }]);

      const lines = [{ file: 'greet.js', line: 3, text: 'Too soon.' }];
      const id = await person.review(number, { verdict: 'changes_requested', text: 'Not yet.', lines });
      await person.review(number, { verdict: 'commented', text: 'Still thinking.' });
      const text = expect.stringMatching(/Not yet\..*greet\.js:3.*Too soon\./s);
      // An adapter may leave out a review that only comments. Such a one overrules nothing.
      const verdicts = async () =>
        (await pulls.readAll([number])).flatMap(({ reviews }) =>
          reviews.filter(({ verdict }) => verdict !== 'commented'),
        );
      expect(await verdicts()).toMatchObject([
        { id, verdict: 'changes_requested', commit: head, text, author: expect.stringMatching(/\S/) },
      ]);

      const approval = await person.review(number, { verdict: 'approved' });
      expect(await verdicts()).toMatchObject([{ verdict: 'approved', commit: head }]);
      await person.dismiss(number, approval);
      expect(await verdicts()).toEqual([]);
    });

    it('merges nothing after a push, and leaves the approval with the old head', async () => {
      const { person, host, pulls, clone, number, base, head, request, tip } = await withPullRequest();
      await person.review(number, { verdict: 'approved' });
      const pushed = await clone.push(BRANCH, head, { 'extra.txt': 'extra\n' });
      expect(await host.merge(request)).toEqual({ kind: 'pullRequestChanged' });
      expect(await tip()).toBe(base);
      await expect
        .poll(() => pulls.readAll([number]), { timeout: 30_000 })
        .toMatchObject([{ head: pushed, reviews: [{ commit: head }] }]);
    });

    it('follows a person who merges first, and does not close what is merged', async () => {
      const { person, host, pulls, number, request, tip } = await withPullRequest();
      await pulls.readAll([number]);
      await person.merge(number);
      const commit = await tip();
      await pulls.ensureClosed(number);
      expect(await pulls.readAll([number])).toMatchObject([{ state: 'merged', mergedCommit: commit }]);
      expect(await host.merge(request)).toEqual({ kind: 'merged', commit });
    });

    it('follows a person who closes first, and opens a new pull request only when asked to', async () => {
      const { person, host, pulls, number, request } = await withPullRequest();
      await person.close(number);
      await pulls.ensureDescribed?.(number, 'The last word.');
      if (pulls.ensureDescribed) expect((await person.shown(number)).body).toContain('The last word.');
      expect(await host.merge(request)).toEqual({ kind: 'pullRequestChanged' });
      const second = await pulls.ensureOpen({ branch: BRANCH, baseBranch: person.baseBranch, ...TEXT });
      const closed = { state: 'closed', mergedCommit: null };
      expect(await pulls.readAll([number, second.number])).toMatchObject([closed, { state: 'open' }]);
      await pulls.ensureClosed(second.number);
      await pulls.ensureClosed(second.number);
      expect(await pulls.readAll([number, second.number])).toMatchObject([closed, closed]);
    });

    it('reads the latest result of every check on exactly one commit, past the first page', async () => {
      const { person, pulls, base, head } = await withPullRequest();
      expect(await pulls.checks(head)).toEqual([]);
      await person.setCheck(base, 'elsewhere', 'failed');
      await person.setCheck(head, 'flaky', 'failed');
      await person.setCheck(head, 'flaky', 'passed');
      await person.setCheck(head, 'slow', 'pending');
      for (let index = 3; index <= 30; index++) await person.setCheck(head, `check ${index}`, 'passed');
      await person.setCheck(head, 'last', 'failed', 'Expected hello.');
      const checks = (await pulls.checks(head)).filter(({ name }) => name !== person.summaryCheck);
      expect(checks).toHaveLength(31);
      const unfinished = checks.filter(({ state }) => state !== 'passed').map(({ name, state }) => `${name} ${state}`);
      expect(unfinished.sort()).toEqual(['last failed', 'slow pending']);
      expect(await pulls.failureLog(head, 'last')).toContain('Expected hello.');
    });

    it('waits for the checks and the review that protection requires', async () => {
      const { person, host, pulls, number, base, head, request, tip } = await withPullRequest();
      expect(await pulls.requiredChecks(person.baseBranch)).toEqual([]);
      await person.protect({ checks: ['build'], approvals: 1 });
      expect(await pulls.requiredChecks(person.baseBranch)).toEqual([person.summaryCheck ?? 'build']);
      const blocked = (cause: RegExp) => ({
        kind: 'blocked',
        reason: 'merge_blocked',
        text: expect.stringMatching(cause),
      });
      const early = await person.review(number, { verdict: 'approved' });
      expect(await host.merge(request)).toEqual(blocked(/check/i));
      await person.dismiss(number, early);
      await person.setCheck(head, 'build', 'passed');
      await person.setCheck(head, 'optional', 'failed');
      expect(await host.merge(request)).toEqual(blocked(/approv/i));
      expect(await tip()).toBe(base);
      await person.review(number, { verdict: 'approved' });
      expect(await host.merge(request)).toEqual({ kind: 'merged', commit: await tip() });
    });

    it.each([
      { why: 'conflicts with the base', file: 'greet.js', upToDate: false },
      { why: 'has to be up to date', file: 'other.txt', upToDate: true },
    ])('says that a branch is behind when it $why', async ({ file, upToDate }) => {
      const { person, host, clone, base, request, tip } = await withPullRequest();
      const moved = await clone.push(person.baseBranch, base, { [file]: 'other\n' });
      if (upToDate) await person.protect({ upToDate });
      expect(await host.merge({ ...request, base: moved })).toEqual({ kind: 'behind' });
      expect(await tip()).toBe(moved);
    });

    it('merges with a merge commit that has the whole message', async () => {
      const { host, clone, base, head, request, tip } = await withPullRequest({ method: 'merge' });
      expect(await host.merge(request)).toEqual({ kind: 'merged', commit: await tip() });
      const landed = await clone.git('show', '--no-patch', '--format=%P%n%B', await tip());
      expect(landed.trimEnd()).toBe(`${base} ${head}\n${SUBJECT}\n\n${BODY}`);
    });

    it("rebases the branch's own commits", async () => {
      const { host, clone, base, head, request, tip } = await withPullRequest({ method: 'rebase' });
      expect(await host.merge(request)).toEqual({ kind: 'merged', commit: await tip() });
      const show = (commit: string) => clone.git('show', '--no-patch', '--format=%P %T %s', commit);
      expect(await tip()).not.toBe(base);
      expect(await show(await tip())).toBe(await show(head));
    });
  });
}
