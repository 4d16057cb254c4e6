import { randomBytes } from 'node:crypto';
import { defaultPayloadConverter } from '@temporalio/common';
import { expect, it } from 'vitest';
import { createCodec } from '../../workers/temporal/codec.ts';
import { idOf } from '../../workers/temporal/keys.ts';

const workflow = (workflowId: string) => ({ type: 'workflow', namespace: 'default', workflowId }) as const;
const step = (activityId: string) => ({ ...workflow('a'), type: 'activity', activityId, isLocal: false }) as const;
const key = randomBytes(32);
const codec = createCodec({ all: [key], required: { since: 0, otherIds: [] } });
const green = [defaultPayloadConverter.toPayload('green')];

it.each([
  ['its own step', step('1'), step('1'), 'green'],
  ['a later step', step('1'), step('2'), undefined],
  ["its step's workflow", step('1'), workflow('a'), undefined],
  ['another workflow', workflow('a'), workflow('b'), undefined],
  ['a run of its schedule', workflow('a'), workflow('a-2026-01-01T06:00:00Z'), 'green'],
  ['a workflow, having been made for none', undefined, workflow('a'), undefined],
])('a payload that is given to %s', async (_, madeFor, givenTo, expected) => {
  const [read] = await codec.decode(await codec.encode(green, madeFor), givenTo);
  expect(defaultPayloadConverter.fromPayload(read)).toBe(expected);
});

it("names a key that has gone from the variable, and does not take its payloads for a stranger's", async () => {
  const rotated = createCodec({
    all: [randomBytes(32)],
    variable: 'KEY',
    required: { since: 0, otherIds: [idOf(key)] },
  });
  await expect(rotated.decode(await codec.encode(green))).rejects.toThrow(`Add that key to KEY`);
});
