import { join } from 'node:path';
import { expect, it } from 'vitest';
import { upkeepOf } from '../../api/overview.ts';
import { undoSwap } from '../../api/swaps.ts';
import { recordOf } from '../../domain/overview/record.ts';
import { recordRef } from '../../domain/work-item/names.ts';
import { MAJOR, Simulation } from '../rules/simulation.ts';
import { withControlProcess } from '../support/control-process.ts';
import { Story, until } from '../support/story.ts';

/** People sent back every other change. The shadow foresaw that each time, and the reviewer once in three. */
function pastCard(nth: number) {
  const sound = nth % 2 === 0;
  const vote = (name, shadow, blocks) => ({
    name,
    shadow,
    id: name,
    of: 'it',
    findings: blocks ? [MAJOR] : [],
    notExercised: [],
  });
  const votes = [vote('command node', false, nth % 6 === 1), vote('command node 2', true, !sound)];
  return {
    ...recordOf(new Simulation().until('done').card),
    key: `past-${nth}`,
    votes,
    rulings: [{ of: 'it', sound }],
  };
}

it('a shadow that beats the reviewer is offered its seat once, takes it across a kill, and gives it back', async () => {
  const s = new Story();
  const command = [process.execPath, join(import.meta.dirname, 'rules-agent.mjs'), s.dir];
  const [agent, shadow] = [
    { kind: 'command', command },
    { kind: 'command', command: [...command, 'shadow'] },
  ] as const;
  s.options.project = { agent, roles: { shadow } };
  const { killed } = await withControlProcess(s);
  for (let nth = 0; nth < 30; nth++) {
    const record = pastCard(nth);
    await s.client.artifacts.put(recordRef(record, record.runId), JSON.stringify(record));
  }
  async function decidedBy(title: string) {
    const key = await s.add(title);
    await s.merges(key);
    return (await s.details(key)).votes.flatMap(({ name, shadow }) => (shadow ? [] : name));
  }

  await killed();
  const key = await s.firstKey();
  const offer = await s.parks(key, 'reviewer_swap');
  expect(offer.text).toMatch(/shadow: kappa 1.00 on 30 cases.*reviewer: kappa 0.33 on 30 cases/s);
  await s.approve(key);
  await killed();
  expect(await s.merges(key, offer)).toMatchObject({ kind: 'report', costUsd: 0 });
  expect(await decidedBy('After')).toEqual(['command node 2']);

  await undoSwap(s.client, { key });
  await until('the undoing', async () => (await upkeepOf(s.client)).swaps[0].undone);
  await killed();
  expect(await decidedBy('Undone')).toEqual(['command node']);
  expect(await s.client.cards()).toHaveLength(3);
});
