import type { Client, DayOfWeek } from '@temporalio/client';
import type { DigestActivities } from '../activities/types.ts';
import { createDigestActivities } from '../activities/upkeep/digest.ts';
import { UsageError } from '../domain/faults.ts';
import type { Standing } from '../domain/reports/digest.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { lookUp, type Wiring } from './projects.ts';
import { ensureSchedules, type Wanted } from './schedules.ts';

/** A digest tells how things stand, so one that is later than this is left for the next. */
const LATEST = 60 * 60_000;

export function digestActivities({ projects, mask }: Wiring, gateway: TemporalGateway): DigestActivities {
  const project = lookUp(new Map(projects.map((each) => [each.name, each])));

  async function standing(name: string): Promise<Standing> {
    const [listed, view, hosts] = await Promise.all([
      gateway.list(),
      gateway.projectView(project(name)),
      gateway.hosts(),
    ]);
    return { cards: listed.map((card) => card.view), projects: [view], hosts };
  }
  return createDigestActivities({
    standing,
    chat: (name) => project(name).chat(),
    mask,
  });
}

/** Each project that has a `digest` key gets a schedule, and one that has lost the key loses it. */
export async function scheduleDigests({ projects }: Wiring, client: Client, factory: string): Promise<void> {
  const wanted: Wanted[] = [];
  for (const { name, options, chat } of projects) {
    if (!options.digest) continue;
    if (!(await chat())?.ensureDigest) {
      throw new UsageError(
        `projects.${name}.digest: there is no chat that can post it. Set \`chat\`, or remove the key.`,
      );
    }
    const { at, days, timeZone } = options.digest;
    const [hour, minute] = at.split(':').map(Number);
    const dayOfWeek = days.map((day) => day.toUpperCase() as DayOfWeek);
    const spec = { calendars: [{ hour, minute, dayOfWeek }], timezone: timeZone };
    wanted.push({
      name,
      key: `projects.${name}.digest`,
      spec,
      workflowType: 'digest',
      args: [name],
      catchupWindow: LATEST,
      timeout: LATEST,
    });
  }
  await ensureSchedules(client, factory, 'digest', wanted);
}
