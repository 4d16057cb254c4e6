import { expect, it } from 'vitest';
import { chaos } from '../chaos/run.ts';
import { Site } from '../sandbox/site.ts';
import { scratch } from '../support/repository.ts';

it('a host that is killed just after a turn and a merge repeats neither, though replies are lost too', async (context) => {
  // It skips the test where there is no sandbox.
  await new Site().confine(context);
  const tally = await chaos(scratch(), 'cards', {
    seed: '1',
    victims: ['host'],
    steps: ['implement', 'merge'],
    moments: ['after'],
    drops: ['open a pull request', 'merge', 'comment'],
  });
  expect([...tally.violations]).toEqual([]);
  expect(tally).toMatchObject({ points: { size: 2 }, drops: { size: 3 }, cards: 2, merged: 2 });
}, 300_000);
