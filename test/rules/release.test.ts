import { describe, expect, it } from 'vitest';
import {
  attemptFor,
  begun,
  deployed,
  holdOn,
  isTakenBack,
  NO_RELEASES,
  queryFor,
  type ReleaseRequest,
  type Releases,
  wentWrong,
  withRequest,
} from '../../domain/release.ts';
import { followUpOf } from '../../domain/work-item/follow-up.ts';
import { mendedBy, revertedBy, revertOf } from '../../domain/work-item/undoing.ts';

const request = (key: string, more: Partial<ReleaseRequest> = {}): ReleaseRequest => ({
  ...{ project: 'shop', key, commit: key.repeat(40), again: false, log: 'log' },
  ...more,
});
const [A, B, C] = [request('a'), request('b'), request('c')];
const statusOf = (requests: ReleaseRequest[], undone: ReleaseRequest[] = []) => ({
  ...{ live: null, contained: [] },
  inOrder: requests.map(({ commit }) => commit),
  undone: undone.map(({ commit }) => commit),
});

function failing(state: Releases, requests: ReleaseRequest[], status = statusOf(requests), ran = true): Releases {
  const attempt = attemptFor(state, requests, status);
  return wentWrong(deployed(begun(state, attempt), attempt, { text: 'It failed.', ran }), requests, 'It failed.');
}

describe('after a failed release', () => {
  const state = failing(NO_RELEASES, [A]);

  it('another card is held, and is offered the revert', () => {
    expect(holdOn(state, [B], statusOf([A, B]))).toContain('`jidoka revert a`');
    expect(holdOn(state, [request('c', { mends: B.commit })], statusOf([A, B, C]))).not.toBeNull();
  });

  it.each([
    ['a card that mends it', request('b', { mends: 'aaaaaaa' }), []],
    ['a commit that has undone it', B, [A]],
    ['a retry', request('b', { again: true }), []],
  ])('%s lifts the hold', (_, next, undone) => {
    expect(holdOn(state, [next], statusOf([A, B], undone))).toBeNull();
  });

  it('a retry takes what a person has pushed since', () => {
    const retry = { ...A, again: true };
    expect(queryFor(withRequest(state, retry), retry).withTip).toBe(true);
    expect(attemptFor(state, [retry], statusOf([A, C]))?.deployment.commit).toBe(C.commit);
  });

  it('no card brings a commit that landed red with it, unless the base passes the gate', () => {
    const parked = wentWrong(state, [{ ...C, red: true }], 'Red.');
    const retried = withRequest(parked, { ...C, again: true });
    for (const known of [parked, wentWrong(retried, retried.waiting, 'Red.')])
      expect(queryFor(withRequest(known, B), B).withTip).toBe(true);
    expect(queryFor(withRequest(state, B), B).withTip).toBe(false);
  });

  it('a revert of the wrong card lifts the hold only once', () => {
    const again = failing(failing(NO_RELEASES, [A, B]), [C], statusOf([A, B, C], [A]));
    expect(again.suspects.map(({ key }) => key)).toEqual(['b', 'c']);
    expect(holdOn(again, [request('d')], statusOf([A, B, C], [A]))).toContain('one of b');
  });

  it('nothing is held where no command ran', () => {
    expect(holdOn(failing(NO_RELEASES, [A], statusOf([A]), false), [B], statusOf([A, B]))).toBeNull();
  });
});

it.each([
  ['reverted beside a later line', 'a', 'a\nbad', 'a\nlater', true],
  ['rewritten', 'old', 'bad', 'good', true],
  ['in a new file that is gone', null, 'bad', null, true],
  ['a removal that is back', 'a\nb', 'a', 'a\nb\nc', true],
  ['followed by another line', 'a', 'a\nbad', 'a\nbad\nlater', false],
  ['partly rewritten', '', 'bad\nworse', 'good\nworse', false],
  ['formatted', '', "say('bad')", '  say( "bad" )', false],
  ['in a file that has moved', 'a', 'a\nbad', null, false],
  ['a removal that stands', 'a\nb', 'a', 'a\nc', false],
  ['a change of order', 'a\nb', 'b\na', 'b\na\nc', false],
])('whether a change is taken back when it is %s', (_, before, after, now, takenBack) => {
  expect(isTakenBack([before, after, now])).toBe(takenBack);
});

it('only the last line of a card says what it reverts or mends', () => {
  const landing = { base: B.commit, commit: A.commit };
  const merged = { key: 'a', title: 'Greet', mergedCommit: A.commit };
  const followUp = (failure?: string) => followUpOf(merged, { id: '1', by: 'ana', text: 'Mend it.' }, failure);

  expect(revertedBy(revertOf(merged, landing))).toEqual(landing);
  expect(mendedBy(revertOf(merged, landing))).toBe(A.commit);
  expect([mendedBy(followUp()), mendedBy(followUp('It failed.'))]).toEqual([null, A.commit]);
  expect(revertedBy(followUp(`Jidoka-Reverts: ${C.commit}`))).toBeNull();
});
