// What Temporal Cloud would bill for a factory that has nothing to do, at the default settings.
import { setTimeout as sleep } from 'node:timers/promises';
import { total } from '../support/action-meter.ts';
import { until } from '../support/story.ts';
import { withRig } from './rig.ts';
import { byPart, type Measure } from './rows.ts';

/** The host's report of how busy it was with the card has to be in by then. */
const SETTLE = 45_000;

export const idle: Measure = (quick) =>
  withRig({ metered: true }, async (rig) => {
    // Long enough for the report that an idle host sends every ten minutes.
    const minutes = quick ? 2 : 10;
    await rig.timeCard('Before the quiet');
    await sleep(SETTLE);
    rig.meter.reset();
    await sleep(minutes * 60_000);
    const { billed, free } = rig.meter;
    rig.meter.reset();
    // A factory that had died would be the quietest of all.
    const [key] = rig.file('after', 1);
    await until('a card after the quiet', () => rig.client.gateway.look({ project: 'shop', key }), 30);
    const value = (total(billed) * 60) / minutes;
    return {
      rows: [{ measure: 'An idle factory', value, beside: 'the budget', base: 99, unit: 'Actions an hour', atMost: 1 }],
      notes: [
        `Counted at a gRPC proxy for ${minutes} minutes. Actions an hour: ${byPart(billed, 60 / minutes)}.`,
        'The poll also begins a new activity each half hour, which a run of this length does not see.',
        `Calls an hour that are not billed: ${byPart(free, 60 / minutes)}.`,
      ],
    };
  });
