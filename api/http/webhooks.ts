import { setTimeout } from 'node:timers/promises';
import * as z from 'zod';
import { LIMITS } from '../../domain/limits.ts';
import type { WebhookReceiver } from '../../domain/ports/adapter.ts';
import type { JidokaClient } from '../client.ts';
import { limitBody, newRoutes, type Routes, refuse } from './routes.ts';
import { gives, Problem, post, REFUSALS } from './schemas.ts';

/** A vendor waits five seconds at the least, and Linear's `receive` may have used some of them. */
const SIGNAL_PATIENCE = 1000;

export interface WebhookProject {
  name: string;
  tracker(): Promise<WebhookReceiver>;
  codeHost(): Promise<WebhookReceiver>;
}

/** The signature is the credential here, so a delivery may come through a tunnel under any name. */
export function webhookRoutes(
  client: JidokaClient,
  projects: () => WebhookProject[],
  warn: (text: string) => void,
): Routes {
  const routes = newRoutes();
  const summary = "A tracker's or a code host's webhook, which makes the project poll now";
  const route = post('/webhooks/{project}/{port}', summary, {
    security: [],
    middleware: limitBody('The webhook', LIMITS.webhook),
    request: { params: z.object({ project: z.string(), port: z.enum(['tracker', 'code-host']) }) },
    responses: {
      200: gives('The signature is valid.', z.object({ received: z.literal(true) })),
      401: gives('The signature is wrong, or no secret is configured.', Problem),
      413: gives('The body is over 5 MB.', Problem),
      ...REFUSALS,
    },
  });
  routes.openapi(route, async (c) => {
    const { project: name, port } = c.req.valid('param');
    const body = new Uint8Array(await c.req.arrayBuffer());
    const project = projects().find((known) => known.name === name) ?? refuse(404, `There is no project ${name}.`);
    const receiver = await (port === 'tracker' ? project.tracker() : project.codeHost());
    if (!receiver.receive) return refuse(404, `The ${port} of ${name} takes no webhooks.`);
    if ((await receiver.receive({ headers: c.req.header(), body })) !== 'genuine') {
      return refuse(401, "The signature is wrong. Give the webhook and Jidoka's configuration the same secret.");
    }
    // A hint that is lost costs only time, while a vendor switches off a webhook that keeps failing.
    const polled = client.poll(name).catch((error) => warn(`A webhook could not make ${name} poll: ${error}`));
    await Promise.race([polled, setTimeout(SIGNAL_PATIENCE, null, { ref: false })]);
    return c.json({ received: true as const }, 200);
  });
  return routes;
}
