import * as z from 'zod';
import { Rehearsed, RoutineView, SwapView, UpkeepView } from '../../domain/schemas/upkeep-view.ts';
import { upkeepOf } from '../overview.ts';
import { controlRoutine, listRoutines, ROUTINE_ACTIONS, tryRoutine } from '../routines.ts';
import { undoSwap } from '../swaps.ts';
import { clientClaiming } from './guards.ts';
import { inputOf, type Routes } from './routes.ts';
import { By, get, gives, InProject, Key, post, REFUSALS, takes } from './schemas.ts';

export function addUpkeepRoutes(routes: Routes): void {
  const upkeepSummary =
    "Routines, rules with their evidence, the first-pass rate by week, and the reviewers' calibration";
  const upkeepRoute = get('/upkeep', upkeepSummary, {
    request: { query: InProject },
    responses: { 200: gives('The state of upkeep.', UpkeepView), ...REFUSALS },
  });
  routes.openapi(upkeepRoute, async (c) => c.json(await upkeepOf(c.var.client, c.req.valid('query').project), 200));

  const undoRoute = post('/swaps/{key}/undo', 'Give a reviewer back the seat that a shadow has taken', {
    request: { params: Key, query: InProject, body: takes(z.strictObject({ by: By })) },
    responses: { 200: gives('The swap.', SwapView), ...REFUSALS },
  });
  routes.openapi(undoRoute, async (c) =>
    c.json(await undoSwap(clientClaiming(c, c.req.valid('json').by), inputOf(c)), 200),
  );

  const tryRoute = get('/routines/{name}/try', 'What a routine would have filed for past events', {
    request: {
      params: z.object({ name: z.string() }),
      query: InProject.extend({ days: z.coerce.number().positive().default(14) }),
    },
    responses: { 200: gives('One entry for each event. Nothing is filed.', z.array(Rehearsed)), ...REFUSALS },
  });
  routes.openapi(tryRoute, async (c) =>
    c.json(await tryRoutine(c.var.client, inputOf(c), c.req.valid('query').days), 200),
  );

  const routinesRoute = get('/routines', 'The routines, with their schedules and their cards', {
    request: { query: InProject },
    responses: { 200: gives('The routines.', z.array(RoutineView)), ...REFUSALS },
  });
  routes.openapi(routinesRoute, async (c) =>
    c.json(await listRoutines(c.var.client, c.req.valid('query').project), 200),
  );

  const controlRoute = post('/routines/{name}', 'Pause, resume or run a routine', {
    request: {
      params: z.object({ name: z.string() }),
      query: InProject,
      body: takes(
        z.strictObject({
          action: z.enum(ROUTINE_ACTIONS),
          inputs: z
            .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
            .optional()
            .describe('For `run`.'),
          id: z
            .string()
            .min(1)
            .max(100)
            .optional()
            .describe('For `run`. Sending the same id again files nothing more.'),
          by: By,
        }),
      ),
    },
    responses: { 200: gives('The routine.', RoutineView), ...REFUSALS },
  });
  routes.openapi(controlRoute, async (c) => {
    const { action, by, ...run } = c.req.valid('json');
    return c.json(await controlRoutine(clientClaiming(c, by), { ...inputOf(c), ...run }, action), 200);
  });
}
