import { setTimeout } from 'node:timers/promises';
import { LinearWebhookClient } from '@linear/sdk/webhooks';
import * as z from 'zod';
import type { Hint } from '../../../domain/hints.ts';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import type { Tracker } from '../../../domain/ports/tracker.ts';
import { stageIn } from '../../../domain/text/status-update.ts';
import { attempt } from '../../attempts.ts';
import { optionalSecret } from '../../http/credential.ts';
import { download, uploadAt } from '../../http/download.ts';
import type { LinearOptions } from '../options.ts';
import { Api } from './api.ts';
import { Cards } from './cards.ts';
import { connectLinear } from './connection.ts';
import { diagnose } from './diagnose.ts';
import { issueByKey } from './issues.ts';
import { repliesSince } from './replies.ts';
import { acknowledgeSessions, ensureNote, ensureReport } from './status-update.ts';
import { threadOf } from './thread.ts';
import { Linear } from './workspace.ts';

/** Linear waits five seconds for the answer to a webhook. */
const ACKNOWLEDGE_MS = 2000;
const UPLOAD = /^(\/[\da-f-]{36}){2,}/;
const STORAGE = /^https:\/\/storage\.googleapis\.com$/;

export function createLinearTracker(options: LinearOptions, surroundings: Surroundings): Tracker {
  const linear = new Linear(new Api(connectLinear(options, surroundings)), options);
  const cards = new Cards(linear);
  const webhookSecret = optionalSecret(surroundings, options.webhookSecretEnv);
  // A courtesy that the next poll tries again, so its failure holds up no card.
  const acknowledge = () => acknowledgeSessions(linear, cards).catch(() => {});

  return {
    async list() {
      const open = await cards.list();
      await acknowledge();
      return open;
    },
    read: (key) => cards.read(key),
    ensureCard: (card) => cards.ensure(card),
    ensureReport: (update) => ensureReport(linear, update),
    async reportedStage(key) {
      const issue = await issueByKey(linear, key);
      return issue && stageIn((await threadOf(linear, issue.id)).status?.body);
    },
    async download(link) {
      const url = uploadAt(link, options.apiUrl.replace('//api.', '//uploads.'), UPLOAD);
      return url && download(linear.api.http, url, STORAGE);
    },
    conversation: {
      replies: (cursor) => repliesSince(linear, cursor),
      ensureComment: (key, comment) => ensureNote(linear, key, comment),
    },
    async receive({ headers, body }) {
      // The library also refuses a signed time that is over a minute away.
      const webhooks = webhookSecret ? new LinearWebhookClient(webhookSecret) : null;
      const event = attempt(() => webhooks?.parseData(Buffer.from(body), headers['linear-signature'] ?? ''));
      if (!event) return 'forged';
      if (event.type === 'AgentSessionEvent' && event.action === 'created') {
        await Promise.race([acknowledge(), setTimeout(ACKNOWLEDGE_MS, null, { ref: false })]);
      }
      return 'genuine';
    },
    hintIn: ({ body }) => hintIn(options, JSON.parse(Buffer.from(body).toString())),
    diagnose: () => diagnose(linear, cards, webhookSecret !== null),
  };
}

const Named = z.object({ identifier: z.string() });
const Delivery = z.object({
  type: z.string(),
  data: Named.extend({ body: z.string() }).partial().optional(),
  agentSession: z.object({ issue: Named.nullish() }).optional(),
});

/** One webhook may serve every team, and most comments are no commands. */
function hintIn({ team }: LinearOptions, delivery: unknown): Hint | null {
  const { type, data, agentSession } = Delivery.parse(delivery);
  if (type === 'Comment') return { comments: /\/jidoka/i.test(data?.body ?? '/jidoka') };
  if (type !== 'Issue' && type !== 'AgentSessionEvent') return {};
  const key = data?.identifier ?? agentSession?.issue?.identifier;
  if (!key) return null;
  return key.startsWith(`${team}-`) ? { keys: [key], comments: type === 'AgentSessionEvent' } : {};
}
