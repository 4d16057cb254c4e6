import { ids } from '../../workflows/messages.ts';
import { isDone, type Rig, withRig } from './rig.ts';
import { byPart, figure, type Measure } from './rows.ts';

async function historyOf(rig: Rig, key: string) {
  const { client } = rig.client.gateway;
  const workflow = client.workflow.getHandle(ids.card(rig.client.gateway.factory, { project: 'shop', key }));
  const [{ events }, { historyLength, historySize = 0 }] = [await workflow.fetchHistory(), await workflow.describe()];
  const activities = events?.filter((event) => event.activityTaskScheduledEventAttributes).length;
  return `${activities} activities, ${historyLength} events and ${figure(historySize / 1024)} KB`;
}

/** All cards are filed at once, with turns and a gate that take no time. What is left is the factory's own work. */
export const throughput: Measure = (quick) =>
  withRig({}, async (rig) => {
    const [few, many] = quick ? [5, 20] : [20, 200];
    const batch = (name: string, count: number) => rig.spend(() => rig.reach(rig.file(name, count), isDone, 200));
    await batch('warm', 3);
    const [small, large] = [await batch('few', few), await batch('many', many)];
    const [value, base] = [(1000 * large.seconds) / many, (1000 * small.seconds) / few];
    return {
      rows: [
        { measure: `${many} cards end to end, per card`, value, beside: `${few} cards`, base, unit: 'ms', atMost: 1.1 },
      ],
      notes: [
        `CPU seconds for each of ${few} cards: ${byPart(small.cpu, 1 / few)}.`,
        `CPU seconds for each of ${many} cards: ${byPart(large.cpu, 1 / many)}.`,
        `One card's history holds ${await historyOf(rig, 'many-0')}.`,
      ],
    };
  });
