// What Temporal Cloud would bill for one card. A step beats for as long as it runs, so that part is counted by the minute.
import { total } from '../support/action-meter.ts';
import { withRig } from './rig.ts';
import { byPart, figure, type Measure } from './rows.ts';

export const actions: Measure = (quick) => {
  const turnSeconds = quick ? 2 : 15;
  const project = { gate: [`sleep ${turnSeconds}`] };
  return withRig({ metered: true, turnSeconds, project }, async (rig) => {
    rig.meter.reset();
    const minutes = (await rig.timeCard('One card')) / 60;
    const { RecordActivityTaskHeartbeat: beats = 0, ...rest } = rig.meter.billed;
    const [value, base] = [total(rest), beats / minutes];
    return {
      rows: [{ measure: 'One card, without heartbeats', value, beside: 'those of a minute', base, unit: 'Actions' }],
      notes: [`Counted at a gRPC proxy, for a card that took ${figure(minutes)} minutes: ${byPart(rest)}.`],
    };
  });
};
