import { stream } from 'hono/streaming';
import * as z from 'zod';
import type { Artifacts } from '../../domain/ports/artifacts.ts';
import { logRef } from '../../domain/work-item/names.ts';
import { logPage } from '../logs.ts';
import { type Routes, refuse } from './routes.ts';
import { get, gives, Key, LogPage, REFUSALS } from './schemas.ts';

const LARGEST_PAGE = 1024 * 1024;
const OneLog = z.object({
  project: z.string(),
  ref: z.string().describe("The `log` of a moment in the card's story."),
});

const noSuchLog = (key: string): never =>
  refuse(404, `${key} has no such log. Its details list the logs in \`story\`.`);

/** The ref's form shows whose log it is, so following a transcript costs Temporal nothing. */
function checkOwner(key: string, { project, ref }: z.infer<typeof OneLog>): void {
  const [, runId = '', step = ''] = /\/(\w[\w.-]*)\/([\w-]+)\.log$/.exec(ref) ?? [];
  if (!runId || ref !== logRef({ project, key }, runId, step)) noSuchLog(key);
}

export function addLogRoutes(routes: Routes, artifacts: Artifacts): void {
  const pageRoute = get('/cards/{key}/log', "A page of one step's log or transcript", {
    request: {
      params: Key,
      query: OneLog.extend({
        offset: z.coerce.number().int().min(0).optional().describe("In bytes. Without it, the log's end is given."),
        length: z.coerce.number().int().min(1).max(LARGEST_PAGE).default(65_536),
      }),
    },
    responses: { 200: gives('The page.', LogPage), ...REFUSALS },
  });
  routes.openapi(pageRoute, async (c) => {
    const [{ key }, query] = [c.req.valid('param'), c.req.valid('query')];
    checkOwner(key, query);
    return c.json((await logPage(artifacts, query.ref, query)) ?? noSuchLog(key), 200);
  });

  const wholeRoute = get('/cards/{key}/log.txt', 'The whole of that log', {
    request: { params: Key, query: OneLog },
    responses: { 200: { description: 'The log, as plain text.' }, ...REFUSALS },
  });
  routes.openapi(wholeRoute, async (c) => {
    const [{ key }, query] = [c.req.valid('param'), c.req.valid('query')];
    checkOwner(key, query);
    const from = (offset: number) => artifacts.read(query.ref, { offset, length: LARGEST_PAGE });
    let bytes: Uint8Array | null = (await from(0)) ?? noSuchLog(key);
    c.header('Content-Type', 'text/plain; charset=utf-8');
    return stream(c, async (out) => {
      for (let offset = 0; bytes?.length && !out.aborted; bytes = await from(offset)) {
        await out.write(bytes);
        offset += bytes.length;
      }
    });
  });
}
