import { expect, it } from 'vitest';
import { OpenCards } from '../../activities/tracker/open-cards.ts';
import { hintIn } from '../../adapters/code-hosts/forge/forge.ts';
import { hintIn as gitlabHint } from '../../adapters/code-hosts/gitlab/hints.ts';
import { createJiraTracker } from '../../adapters/trackers/jira/tracker.ts';
import { createLinearTracker } from '../../adapters/trackers/linear/tracker.ts';
import { JiraOptions, LinearOptions } from '../../adapters/trackers/options.ts';
import { mergeHints } from '../../domain/hints.ts';
import type { Tracker, TrackerCard } from '../../domain/ports/tracker.ts';

const surroundings = { dir: '.', env: {} };
const receivers = {
  forge: { hintIn },
  gitlab: { hintIn: gitlabHint },
  linear: createLinearTracker(LinearOptions.parse({ kind: 'linear', team: 'ENG' }), surroundings),
  jira: createJiraTracker(JiraOptions.parse({ kind: 'jira', url: 'https://jira.test', project: 'SHOP' }), surroundings),
};

it.each<[keyof typeof receivers, object, object | null]>([
  ['forge', { issue: { number: 7, pull_request: null } }, { keys: ['7'] }],
  ['forge', { issue: { number: 7 }, comment: {} }, { comments: true }],
  ['forge', { issue: { number: 7, pull_request: {} }, comment: {} }, { pulls: true, comments: true }],
  ['forge', { check_run: {} }, { pulls: true }],
  ['linear', { type: 'Issue', data: { identifier: 'ENG-7' } }, { keys: ['ENG-7'], comments: false }],
  ['linear', { type: 'Issue', data: { identifier: 'ENGINE-7' } }, {}],
  ['linear', { type: 'Comment', data: { body: 'Looks good' } }, { comments: false }],
  [
    'linear',
    { type: 'AgentSessionEvent', agentSession: { issue: { identifier: 'ENG-7' } } },
    { keys: ['ENG-7'], comments: true },
  ],
  ['gitlab', { object_kind: 'issue', object_attributes: { iid: 7 } }, { keys: ['7'] }],
  ['gitlab', { object_kind: 'note', object_attributes: { noteable_type: 'Issue' } }, { comments: true }],
  ['gitlab', { object_kind: 'pipeline', object_attributes: { iid: 7 } }, { pulls: true }],
  ['linear', { type: 'Cycle', data: {} }, {}],
  ['jira', { issue: { key: 'SHOP-7' }, comment: {} }, { keys: ['SHOP-7'], comments: true }],
  ['jira', { issue: { key: 'OPS-7' } }, {}],
  ['jira', { issueLink: {} }, null],
])('%s takes %j as the hint %j', (vendor, payload, hint) => {
  expect(receivers[vendor].hintIn?.({ headers: {}, body: Buffer.from(JSON.stringify(payload)) })).toEqual(hint);
});

it('merges hints, until a list costs less', () => {
  expect(mergeHints({ keys: ['A'], pulls: true }, { keys: ['A', 'B'] })).toEqual({ keys: ['A', 'B'], pulls: true });
  expect(mergeHints({ keys: [...'ABCDEF'] }, { keys: [...'GHIJK'] })).toBeNull();
  expect(mergeHints(null, { comments: true })).toBeNull();
});

it('reads a hinted card with those that it blocks, and takes no older text from a list that lags', async () => {
  const card = (key: string, title: string, blocker: string) =>
    ({ key, title, state: 'open', problem: null, blockedBy: [{ key: blocker, state: 'open' }] }) as TrackerCard;
  const listed = [card('A', 'Old', 'B'), card('B', 'Other', 'A')];
  const now = [card('A', 'New', 'B'), listed[1]];
  const read = async (wanted: string) => now.find(({ key }) => key === wanted);
  const cards = new OpenCards({ list: async () => listed, read } as Tracker);
  await cards.list();
  expect(await cards.read(['A'])).toEqual(['A', 'B']);
  expect(await cards.list()).toEqual(now);
});
