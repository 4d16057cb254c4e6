// An `eval` or a `learn` that 0.1.0 had begun goes on in today's workflows.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { defaultFailureConverter, defaultPayloadConverter } from '@temporalio/common';
import proto from '@temporalio/proto';
import { expect, it } from 'vitest';
import { mirrorFolder } from '../../adapters/local/git/mirror.ts';
import { callsOf, decodeRun, type Run, valueIn } from '../../workflows/migrations/history.ts';
import { recover } from '../../workflows/migrations/recover.ts';
import { git } from '../support/repository.ts';
import { type Story, story } from '../support/story.ts';

const CONVERTER = {
  payloadConverter: defaultPayloadConverter,
  failureConverter: defaultFailureConverter,
  payloadCodecs: [],
};

/** The released run, as a kill would have left it once it had this many answers from agents, the last of them unread. */
async function killedAfter(type: string, answers: number): Promise<Run> {
  const stored = gunzipSync(readFileSync(`test/histories/${type}.pb.gz`));
  const { events } = proto.temporal.api.history.v1.History.decode(stored);
  const isAnswer = ({ activityTaskCompletedEventAttributes: ended }) =>
    ended &&
    events[Number(ended.scheduledEventId) - 1].activityTaskScheduledEventAttributes.activityType.name === 'turn';
  return decodeRun({ events: events.slice(0, events.indexOf(events.filter(isAnswer)[answers - 1]) + 1) }, CONVERTER);
}

/** `commits` gives this story's commit for each of the recorded repository's. */
async function goOn(s: Story, run: Run, commits: Record<string, string> = {}) {
  const saved = JSON.stringify(await recover(async () => run, '', run.type));
  const args = [JSON.parse(saved.replace(/\b[\da-f]{40}\b/g, (commit) => commits[commit] ?? commit))];
  return s.client.gateway.client.workflow.execute(run.type, {
    workflowId: `${s.taskQueue}/run`,
    taskQueue: s.taskQueue,
    args,
  });
}

const booked = async (s: Story) => (await s.client.gateway.project('shop')).purse.spentUsd;

it('no finished trial runs again, and only the answer that 0.1.0 had not read is booked', async () => {
  const s = await story();
  const run = await killedAfter('learn', 25);
  expect(await goOn(s, run)).toMatchObject({
    lessons: [{ text: 'Sign it.', state: 'rejected', comparison: { ties: 6, heldOut: 4, skipped: [] } }],
    spentUsd: 6.25,
    stopped: null,
  });
  expect(s.agent.requests).toEqual([]);
  await expect.poll(() => booked(s)).toBe(run.pending.ended.length * 0.25);
});

it.each([
  ['is only reviewed', true, ['review', 'review'], 0.5],
  ['is written again where its host has lost it', false, ['implement', 'implement', 'review', 'review'], 0.75],
])('a change that a trial had written %s', async (_, isKept, roles, costUsd) => {
  const s = await story();
  const first = await s.add('First');
  await s.merges(first);
  const turnsBefore = s.agent.requests.length;
  const run = await killedAfter('evaluate', 2);
  const answers = (name: string) => callsOf(run).flatMap((call) => (call.name === name ? [valueIn(call)] : []));
  const commits = { [answers('caseFor')[0].base]: s.repo.tip() };

  const mirror = mirrorFolder(join(s.wiring.config.stateDir, 'host', 'mirrors'), s.repo.origin);
  const written = s.repo.push({ 'src/written.txt': 'By 0.1.0.\n' });
  git(mirror, 'fetch', '-q', s.repo.origin, s.repo.base);
  const base = git(mirror, 'commit-tree', '-p', `${written}^`, '-m', 'Set out the rules', `${written}^^{tree}`);
  const head = git(mirror, 'commit-tree', '-p', base, '-m', 'Write', `${written}^{tree}`);
  for (const { work } of isKept ? answers('turn') : [])
    Object.assign(commits, { [work.base]: base, [work.head]: head });

  const attempt = { green: true, blocking: 0, costUsd };
  expect(await goOn(s, run, commits)).toMatchObject({ pairs: [{ attempts: [attempt, attempt] }], skipped: [] });
  const requests = s.agent.requests.slice(turnsBefore);
  expect(requests.map(({ role }) => role).sort()).toEqual(roles);
  expect(requests.at(-1).prompt.includes('+By 0.1.0.')).toBe(isKept);
});
