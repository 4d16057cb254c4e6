import { stream } from 'hono/streaming';
import * as z from 'zod';
import { LIMITS, overLimit } from '../../domain/limits.ts';
import type { CardRecord } from '../../domain/overview/record.ts';
import { PlanView, Taken } from '../../domain/schemas/views.ts';
import { STAGES } from '../../domain/work-item/stage.ts';
import type { JidokaClient } from '../client.ts';
import { REQUEST_PATIENCE, takeCard } from '../take.ts';
import type { Feed } from './feed.ts';
import { clientClaiming } from './guards.ts';
import { inputOf, type Routes, refuse, sharedReads } from './routes.ts';
import * as shape from './schemas.ts';
import { get, gives, Key, LogPage, post, REFUSALS, takes } from './schemas.ts';

const STATUS = { accepted: 200, queued: 202, refused: 409 } as const;
const ONE_CARD = { params: shape.Key, query: shape.InProject };
const Handed = Taken.extend({ branch: z.string(), already: z.boolean().describe('It was taken before this call.') });
const Head = z.string().max(64).optional().describe('A commit that was gated, in full: the change as it was then.');

function checkSize(what: string, text: string, limit: number): void {
  const tooLong = overLimit(what, text, limit);
  if (tooLong) refuse(413, tooLong);
}

/** Two people may choose the same id. The API token is one caller, whatever name it gives. */
function withOwnId<Wanted extends { id?: string }>({ sender }: JidokaClient, wanted: Wanted): Wanted {
  return wanted.id && sender.identifiedBy !== 'api-token' ? { ...wanted, id: `${sender.name}:${wanted.id}` } : wanted;
}

export function addCardRoutes(routes: Routes, feed: Feed): void {
  const sharedDetails = sharedReads<CardRecord>();
  const sharedDiff = sharedReads<string>();

  const listRoute = get('/cards', 'Every card that Temporal retains, the oldest first', {
    request: {
      query: shape.InProject.extend({
        stage: z.enum(STAGES).optional(),
        ended: z.coerce
          .number()
          .int()
          .min(0)
          .optional()
          .describe('List only so many of the cards that have ended, those that did so last.'),
      }),
    },
    responses: { 200: gives('The cards.', z.array(shape.CardView)), ...REFUSALS },
  });
  routes.openapi(listRoute, async (c) => {
    const { project, stage, ended } = c.req.valid('query');
    const cards = (await c.var.client.cards(project, { ended })).filter((card) => !stage || card.stage === stage);
    return c.json(cards, 200);
  });

  const asksRoute = get('/asks', 'The cards that wait for a person, the longest wait first', {
    request: { query: shape.InProject },
    responses: { 200: gives('The cards, each with its ask.', z.array(shape.CardView)), ...REFUSALS },
  });
  routes.openapi(asksRoute, async (c) => {
    const asking = (await c.var.client.cards(c.req.valid('query').project, { ended: 0 })).filter(({ ask }) => ask);
    asking.sort((a, b) => (a.askedAt ?? 0) - (b.askedAt ?? 0));
    return c.json(asking, 200);
  });

  const addRoute = post('/cards', 'File a card in the tracker and start it', {
    request: { body: takes(shape.NewCard) },
    responses: { 201: gives('The card.', shape.CardView), ...REFUSALS },
  });
  routes.openapi(addRoute, async (c) => {
    const wanted = c.req.valid('json');
    checkSize("The card's text", wanted.title + (wanted.body ?? ''), LIMITS.cardText);
    const card = await c.var.client.add(withOwnId(c.var.client, wanted));
    feed.refresh();
    return c.json(card, 201);
  });

  const revertRoute = post('/cards/{key}/revert', 'File and start a card that undoes a merged one', {
    request: ONE_CARD,
    responses: { 201: gives('The card that undoes it.', shape.CardView), ...REFUSALS },
  });
  routes.openapi(revertRoute, async (c) => {
    const card = await c.var.client.revert(inputOf(c));
    feed.refresh();
    return c.json(card, 201);
  });

  const takeSummary = "Stop a card's agent and put its work on a branch. The `resume` reply hands it back";
  const takeRoute = post('/cards/{key}/take', takeSummary, {
    request: ONE_CARD,
    responses: { 200: gives('The branch, and the commands to work on it.', Handed), ...REFUSALS },
  });
  routes.openapi(takeRoute, async (c) => {
    const handed = await takeCard(c.var.client, inputOf(c), REQUEST_PATIENCE).finally(() => feed.refresh());
    return c.json(handed, 200);
  });

  const addPlanRoute = post('/plans', 'File a brief as a plan. It takes replies as any card does', {
    request: { body: takes(shape.NewPlan) },
    responses: { 201: gives("The plan's own card.", shape.CardView), ...REFUSALS },
  });
  routes.openapi(addPlanRoute, async (c) => {
    const wanted = c.req.valid('json');
    checkSize('The brief', wanted.brief, LIMITS.brief);
    const card = await c.var.client.plan(withOwnId(c.var.client, wanted));
    feed.refresh();
    return c.json(card, 201);
  });

  const planSummary = "A plan's requirements with their evidence, its cards, its decisions and its cost";
  const planRoute = get('/plans/{key}', planSummary, {
    request: ONE_CARD,
    responses: { 200: gives('The plan.', PlanView), ...REFUSALS },
  });
  routes.openapi(planRoute, async (c) => c.json(await c.var.client.planView(inputOf(c)), 200));

  const cardRoute = get('/cards/{key}', 'One card', {
    request: ONE_CARD,
    responses: { 200: gives('The card.', shape.CardView), ...REFUSALS },
  });
  routes.openapi(cardRoute, async (c) => c.json(await c.var.client.card(inputOf(c)), 200));

  const detailsRoute = get('/cards/{key}/details', "A card's contracts, findings, turns and story", {
    request: { params: shape.Key, query: shape.Seen },
    responses: { 200: gives("The card's record.", shape.CardDetails), ...REFUSALS },
  });
  routes.openapi(detailsRoute, async (c) => {
    const { seen, ...ref } = inputOf(c);
    return c.json(await sharedDetails(c.var.client, seen, [ref], () => c.var.client.details(ref)), 200);
  });

  const diffRoute = get('/cards/{key}/diff', 'The change: as far as it is written, or as it was last gated', {
    request: { params: shape.Key, query: shape.Seen.extend({ head: Head }) },
    responses: { 200: { description: 'A patch.', content: { 'text/plain': { schema: z.string() } } }, ...REFUSALS },
  });
  routes.openapi(diffRoute, async (c) => {
    const { seen, ...ref } = inputOf(c);
    return c.text(await sharedDiff(c.var.client, seen, [ref], () => c.var.client.diff(ref)), 200);
  });

  const replyRoute = post(
    '/cards/{key}/replies',
    'Approve, answer, give feedback, edit the contract, retry, pause or cancel',
    {
      request: { ...ONE_CARD, body: takes(shape.NewReply) },
      responses: {
        200: gives('The card took it.', shape.ReplyOutcome),
        202: gives('It is stored, and no worker has processed it yet.', shape.ReplyOutcome),
        409: gives('The card refused it.', shape.ReplyOutcome),
        ...REFUSALS,
      },
    },
  );
  routes.openapi(replyRoute, async (c) => {
    const { id, askId, by, ...intent } = c.req.valid('json');
    if ('text' in intent) checkSize('The reply', intent.text, LIMITS.reply);
    const outcome = await clientClaiming(c, by).reply(inputOf(c), intent, { id, askId });
    feed.refresh();
    return c.json(outcome, STATUS[outcome.status]);
  });
}

const LARGEST_PAGE = 1024 * 1024;
const OneLog = z.object({
  project: z.string(),
  ref: z.string().describe("The `log` of a moment in the card's story."),
});

const noSuchLog = (key: string): never =>
  refuse(404, `${key} has no such log. Its details list the logs in \`story\`.`);

export function addLogRoutes(routes: Routes): void {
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
    const log = inputOf(c);
    if (!c.var.client.isLogOf(log, log.ref)) noSuchLog(log.key);
    return c.json((await c.var.client.log(log, log.ref, log)) ?? noSuchLog(log.key), 200);
  });

  const wholeRoute = get('/cards/{key}/log.txt', 'The whole of that log', {
    request: { params: Key, query: OneLog },
    responses: { 200: { description: 'The log, as plain text.' }, ...REFUSALS },
  });
  routes.openapi(wholeRoute, async (c) => {
    const log = inputOf(c);
    if (!c.var.client.isLogOf(log, log.ref)) noSuchLog(log.key);
    const from = (offset: number) => c.var.client.artifacts.read(log.ref, { offset, length: LARGEST_PAGE });
    let bytes: Uint8Array | null = (await from(0)) ?? noSuchLog(log.key);
    c.header('Content-Type', 'text/plain; charset=utf-8');
    return stream(c, async (out) => {
      for (let offset = 0; bytes?.length && !out.aborted; bytes = await from(offset)) {
        await out.write(bytes);
        offset += bytes.length;
      }
    });
  });
}
