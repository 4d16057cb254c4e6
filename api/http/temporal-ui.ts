// The embedded server's Web UI, for operators of every project. It only reads, since a cookie alone may not write.
import type { Client, Connection } from '@temporalio/client';
import { type Context, Hono } from 'hono';
import { proxy } from 'hono/proxy';
import { secureHeaders } from 'hono/secure-headers';
import type { Message, Type } from 'protobufjs';
import protojson from 'protobufjs/ext/protojson.js';
import type { JidokaClient } from '../client.ts';
import { checkHost, checkOrigin, operatorsOnly } from './guards.ts';
import type { ApiSettings } from './routes.ts';

export const UI_PATH = '/temporal';
const NOT_FOUND = 5;

/** `files` gives the origin that serves the UI's own files and settings. */
export function temporalUiRoutes(files: () => Promise<string>, client: JidokaClient, settings: ApiSettings): Hono {
  const { publicUrl } = settings;
  return new Hono()
    .use(secureHeaders({ strictTransportSecurity: false }), checkHost(settings), checkOrigin(settings))
    .use(operatorsOnly(settings, client))
    .get('/api/v1/settings', async (c) => {
      const { host, origin } = new URL(c.req.url);
      const own = (await (await proxy((await files()) + c.req.path)).json()) as object;
      const Codec = { Endpoint: `${publicUrl && new URL(publicUrl).host === host ? publicUrl : origin}/codec` };
      return c.json({ ...own, Codec, DisableWriteActions: true, HideWorkflowQueryErrors: true });
    })
    .route('/api/v1', dataRoutes(client.gateway.client))
    .all('/api/*', (c) => c.json({ message: 'Jidoka serves only the pages that show workflows and schedules.' }, 501))
    .get('/*', async (c) => proxy((await files()) + new URL(c.req.url).pathname, { redirect: 'manual' }));
}

/** The server's own HTTP API cannot take an id with a slash, and all of ours have one. */
function dataRoutes({ connection, workflowService: api, options: { namespace } }: Client): Hono {
  const list = ({ req }: Context) => ({
    namespace,
    query: req.query('query'),
    pageSize: Number(req.query('pageSize') ?? 0),
    nextPageToken: Buffer.from(req.query('nextPageToken') ?? '', 'base64'),
  });
  const run = (c: Context) => ({
    ...list(c),
    execution: { workflowId: c.req.param('id'), runId: c.req.query('execution.runId') },
    waitNewEvent: c.req.query('waitNewEvent') === 'true',
  });
  const reads: Record<string, (c: Context) => Promise<object>> = {
    '/cluster-info': () => api.getClusterInfo({}),
    '/system-info': () => api.getSystemInfo({}),
    '/namespaces': () => api.listNamespaces({}),
    '/namespaces/:name': () => api.describeNamespace({ namespace }),
    '/namespaces/:name/search-attributes': () =>
      (connection as Connection).operatorService.listSearchAttributes({ namespace }),
    '/namespaces/:name/workflows': (c) => api.listWorkflowExecutions(list(c)),
    '/namespaces/:name/workflow-count': (c) => api.countWorkflowExecutions(list(c)),
    '/namespaces/:name/workflows/:id': (c) => api.describeWorkflowExecution(run(c)),
    '/namespaces/:name/workflows/:id/history': (c) => api.getWorkflowExecutionHistory(run(c)),
    '/namespaces/:name/workflows/:id/history-reverse': (c) => api.getWorkflowExecutionHistoryReverse(run(c)),
    '/namespaces/:name/schedules': (c) => api.listSchedules(list(c)),
    '/namespaces/:name/schedule-count': (c) => api.countSchedules(list(c)),
    '/namespaces/:name/schedules/:id': (c) => api.describeSchedule({ namespace, scheduleId: c.req.param('id') }),
    '/namespaces/:name/task-queues/:id': (c) =>
      api.describeTaskQueue({
        namespace,
        taskQueue: { name: c.req.param('id') },
        taskQueueType: Number(c.req.query('taskQueueType') ?? 1),
      }),
  };

  const routes = new Hono();
  for (const [path, read] of Object.entries(reads)) {
    routes.get(path, (c) =>
      connection
        .withAbortSignal(c.req.raw.signal, () => read(c))
        .then(
          (answer) => c.json(protojson.toJson((answer as Message).$type as Type, answer as Message)),
          ({ code, details }) => c.json({ code, message: details }, code === NOT_FOUND ? 404 : 400),
        ),
    );
  }
  return routes;
}
