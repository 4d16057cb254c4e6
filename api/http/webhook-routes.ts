import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { attempt } from '../../adapters/attempts.ts';
import { isEmpty } from '../../domain/hints.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Webhook, WebhookReceiver } from '../../domain/ports/adapter.ts';
import { keepDelivery } from '../../domain/upkeep/events.ts';
import type { JidokaClient } from '../client.ts';
import { limitBody, newRoutes, type Routes, refuse } from './routes.ts';
import { gives, Problem, post, REFUSALS } from './schemas.ts';

/** A vendor waits five seconds at the least, and Linear's `receive` may have used some of them. */
const SIGNAL_PATIENCE = 1000;

const LARGEST_EVENT = 2 ** 20;

const WRONG_SECRET = "The signature is wrong. Give the webhook and Jidoka's configuration the same secret.";

export interface WebhookProject {
  name: string;
  tracker(): Promise<WebhookReceiver>;
  codeHost(): Promise<WebhookReceiver>;
  /** Whether the routine takes webhooks, and its secret has signed this one. */
  signedFor(routine: string, webhook: Webhook): Promise<boolean>;
}

/** The signature is the credential here, so a delivery may come through a tunnel under any name. */
export function webhookRoutes(
  client: JidokaClient,
  projects: () => WebhookProject[],
  warn: (text: string) => void,
): Routes {
  const routes = newRoutes();
  // Anyone can send a delivery, so each address is in the log only once.
  const warned = new Set<string>();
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
    const webhook = { headers: c.req.header(), body };
    if ((await receiver.receive(webhook)) !== 'genuine') {
      if (!warned.has(`${name}/${port}`)) warn(`A webhook for the ${port} of ${name} was refused. ${WRONG_SECRET}`);
      warned.add(`${name}/${port}`);
      return refuse(401, WRONG_SECRET);
    }
    const hint = attempt(() => receiver.hintIn?.(webhook)) ?? null;
    if (hint && isEmpty(hint)) return c.json({ received: true as const }, 200);
    // A hint that is lost costs only time, while a vendor switches off a webhook that keeps failing.
    const polled = client.poll(name, hint).catch((error) => warn(`A webhook could not make ${name} poll: ${error}`));
    await Promise.race([polled, sleep(SIGNAL_PATIENCE, null, { ref: false })]);
    return c.json({ received: true as const }, 200);
  });

  const eventRoute = post(
    '/webhooks/{project}/routines/{name}',
    'An event from outside, for a routine that reacts to `webhook`',
    {
      security: [],
      middleware: limitBody('The webhook', LARGEST_EVENT),
      request: { params: z.object({ project: z.string(), name: z.string() }) },
      responses: {
        200: gives('It is stored. The same body counts once.', z.object({ received: z.literal(true) })),
        401: gives('The signature is wrong, or no such routine has a secret.', Problem),
        413: gives('The body is over 1 MB.', Problem),
      },
    },
  );
  routes.openapi(eventRoute, async (c) => {
    const { project, name } = c.req.valid('param');
    const body = Buffer.from(await c.req.arrayBuffer());
    const known = projects().find((each) => each.name === project);
    if (!(await known?.signedFor(name, { headers: c.req.header(), body })))
      return refuse(
        401,
        "The signature is wrong. Sign the body with the secret in the routine's `on.secretEnv`, as X-Hub-Signature-256.",
      );
    await keepDelivery(client.artifacts, project, name, body.toString(), Date.now());
    return c.json({ received: true as const }, 200);
  });
  return routes;
}
