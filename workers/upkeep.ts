import type { UpkeepActivities } from '../activities/types.ts';
import { createUpkeepActivities } from '../activities/upkeep/activities.ts';
import type { Fire, UpkeepInput } from '../domain/upkeep/inputs.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { ids } from '../workflows/messages.ts';
import { lookUp, type Wiring } from './projects.ts';
import { ensureSchedules, type Wanted } from './schedules.ts';

/** A round that was missed is left for the next. */
const WATCHDOG_CATCH_UP = 10_000;

export function upkeepActivities({ projects, artifacts, mask }: Wiring, gateway: TemporalGateway): UpkeepActivities {
  return createUpkeepActivities({
    project: lookUp(new Map(projects.map(({ name, options, tracker }) => [name, { ...options, tracker }]))),
    artifacts,
    gateway,
    mask,
    async standing(project) {
      const { paused = 'no', redBase } = (await gateway.project(project)).settings ?? {};
      return { paused: paused !== 'no', baseRed: Boolean(redBase) };
    },
    pauseRoutine: (project, name, why) =>
      gateway.client.schedule.getHandle(ids.routine(gateway.factory, project, name)).pause(why),
  });
}

export async function scheduleUpkeep({ projects }: Wiring, { client, factory }: TemporalGateway): Promise<void> {
  const routines = projects.flatMap(({ name: project, options, policy }) =>
    Object.entries(options.routines).map(
      ([routine, { cron, every = 0, timeZone, when = null, learn, catchUp }]): Wanted => ({
        name: `${project}/${routine}`,
        key: `projects.${project}.routines.${routine}`,
        spec: cron ? { cronExpressions: [cron.trim()], timezone: timeZone } : { intervals: [{ every }] },
        workflowType: 'routine',
        args: [{ project, policy, routine, when, learn, catchUp } satisfies Fire],
        catchupWindow: catchUp,
      }),
    ),
  );
  const watchdogs = projects.flatMap(({ name: project, options: { watchdog }, policy }): Wanted[] => {
    if (!watchdog) return [];
    const run = {
      workflowType: 'watchdog',
      args: [{ project, policy } satisfies UpkeepInput],
      catchupWindow: WATCHDOG_CATCH_UP,
    };
    return [
      { name: project, key: `projects.${project}.watchdog`, spec: { intervals: [{ every: watchdog.every }] }, ...run },
    ];
  });
  await Promise.all([
    ensureSchedules(client, factory, 'routine', routines),
    ensureSchedules(client, factory, 'watchdog', watchdogs),
  ]);
}
