import { setTimeout as sleep } from 'node:timers/promises';
import { firstPaint } from './board.ts';
import { BY, median, type Rig, timed, withRig } from './rig.ts';
import { byPart, figure, type Measure, type Row } from './rows.ts';

const FEW = 20;

/** Each card has had its draft turn, and waits for the approval of its contract. */
async function survey(rig: Rig, keys: string[], idleSeconds: number) {
  await rig.reach(keys, ({ ask }) => ask?.kind === 'contract', 500);
  await sleep(idleSeconds * 250);
  const idle = await rig.spend(() => sleep(idleSeconds * 1000));
  const memory = rig.megabytes();

  // Spread evenly, so that they include the cards that have waited longest.
  const replies: number[] = [];
  for (const key of keys.filter((_, n) => n % Math.floor(keys.length / FEW) === 0)) {
    replies.push(await timed(() => rig.client.reply({ key }, { kind: 'control', action: 'pause' }, { by: BY })));
    await sleep(100);
  }
  const paint = await firstPaint(rig);
  const note =
    `${keys.length} waiting cards. Idle, in % of a core: ${byPart(idle.cpu, 100 / idle.seconds)}. ` +
    `In MB: ${byPart(memory)}.`;
  return { reply: median(replies) * 1000, cpu: (100 * idle.total) / idle.seconds, memory, paint, note };
}

export const waiting: Measure = (quick) =>
  withRig({ project: { autonomy: 'supervised' } }, async (rig) => {
    const [count, idleSeconds] = quick ? [100, 5] : [2000, 20];
    const first = rig.file('first', FEW);
    const few = await survey(rig, first, idleSeconds);
    const many = await survey(rig, [...first, ...rig.file('card', count - FEW)], idleSeconds);

    // With no worker left, a query would never be answered.
    await rig.factory.kill('control');
    let bytes = 0;
    const listing = await timed(async () => {
      const cards = await rig.client.cards();
      if (cards.filter(({ ask }) => ask).length !== count) throw new Error('`status` does not show every ask.');
      bytes = JSON.stringify(cards).length;
    });

    const row = (what: string, unit: Row['unit'], of: (side: typeof few) => number, atMost = 2): Row => {
      const measure = `${count} waiting cards: ${what}`;
      return { measure, value: of(many), beside: `${FEW} cards`, base: of(few), unit, atMost };
    };
    return {
      rows: [
        row('a reply', 'ms', ({ reply }) => reply, 1.3),
        row('idle CPU', '% of a core', ({ cpu }) => cpu),
        row("the workers' memory", 'MB', ({ memory }) => memory.control + memory.host),
        row("the board's first paint", 'ms', ({ paint }) => paint),
      ],
      notes: [
        few.note,
        many.note,
        `Listing them with no worker running took ${figure(listing)} s, for ${figure(bytes / count)} bytes a card.`,
      ],
    };
  });
