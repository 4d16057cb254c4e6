import * as z from 'zod';
import { type Costs, GROUPINGS } from '../../domain/overview/costs.ts';
import { type MergedFinding, RULINGS } from '../../domain/overview/findings.ts';
import { readSince } from '../../domain/overview/since.ts';
import { Finding as Found } from '../../domain/schemas/outputs.ts';
import { DAY } from '../../domain/time.ts';
import type { JidokaClient } from '../client.ts';
import { listFindings, ruleOnFinding } from '../findings.ts';
import { costsCsv, readCosts } from '../overview.ts';
import { receiptOf } from '../records.ts';
import type { Feed } from './feed.ts';
import { clientClaiming } from './guards.ts';
import { inputOf, type Routes, sharedReads } from './routes.ts';
import { By, get, gives, InProject, Key, post, REFUSALS, Seen, takes } from './schemas.ts';

const usd = z.number();
const Spend = z.object({ turns: z.int(), reportedUsd: usd, estimatedUsd: usd, totalUsd: usd, failedUsd: usd });
const CostsAnswer = z.object({
  total: Spend,
  groups: z.record(z.enum(GROUPINGS), z.array(Spend.extend({ name: z.string() }))),
  merged: z.int(),
  usdPerMerge: usd.nullable(),
  firstPassRate: z.number().nullable(),
  parks: z.array(z.object({ reason: z.string(), count: z.int() })),
});
const Period = Seen.extend({
  since: z.string().optional().describe('Such as `12h`, `30d` or `2026-03-01`.'),
  day: z.iso.date().optional().describe('One day in UTC, instead of `since`.'),
});

const Finding = Found.extend({ id: z.string(), project: z.string(), key: z.string(), commit: z.string() });
const Ruling = z.strictObject({ kind: z.enum(RULINGS), reason: z.string(), by: By });
const Receipt = z.object({
  envelope: z.string().describe("The signed envelope, as it is in the commit's note."),
  signer: z.string(),
  facts: z.array(z.tuple([z.string(), z.string()])).describe('What it says, as labels and texts.'),
});

/** Costs, findings and receipts: what is read from the cards' records. */
export function addOverviewRoutes(routes: Routes, feed: Feed): void {
  const sharedCosts = sharedReads<Costs>();
  const sharedFindings = sharedReads<MergedFinding[]>();

  function costs(client: JidokaClient, { seen, project, day, since = day }: z.infer<typeof Period>): Promise<Costs> {
    const from = since ? readSince(day ?? since, Date.now()) : undefined;
    const until = day ? Date.parse(day) + DAY : undefined;
    return sharedCosts(client, seen, [project, since, day], async () =>
      readCosts(client, { project, since: from, until, cards: seen ? await feed.cards(client) : undefined }),
    );
  }

  const allCostsRoute = get('/costs', 'What the turns cost, in every grouping', {
    request: { query: Period },
    responses: { 200: gives('The costs.', CostsAnswer), ...REFUSALS },
  });
  routes.openapi(allCostsRoute, async (c) => c.json(await costs(c.var.client, c.req.valid('query')), 200));

  const csvRoute = get('/costs.csv', 'One grouping, for a spreadsheet', {
    request: { query: Period.extend({ by: z.enum(GROUPINGS).default('day') }) },
    responses: { 200: { description: 'The rows.', content: { 'text/csv': { schema: z.string() } } }, ...REFUSALS },
  });
  routes.openapi(csvRoute, async (c) => {
    const { by, ...period } = c.req.valid('query');
    return c.body(costsCsv(await costs(c.var.client, period), by), 200, { 'Content-Type': 'text/csv; charset=utf-8' });
  });

  const findingsRoute = get('/findings', 'The open findings of merged cards', {
    request: {
      query: Seen.extend({ key: Key.shape.key.optional().describe("This card's, with those that are closed.") }),
    },
    responses: { 200: gives('The findings, the oldest first.', z.array(Finding)), ...REFUSALS },
  });
  routes.openapi(findingsRoute, async (c) => {
    const { seen, project, key } = c.req.valid('query');
    const { client } = c.var;
    const list = () => listFindings(client, { project, key, all: key !== undefined });
    return c.json(await sharedFindings(client, seen, [project, key], list), 200);
  });

  const ruleRoute = post('/findings/{id}/ruling', 'Close a finding, or file a card for it', {
    request: { params: z.object({ id: z.string() }), body: takes(Ruling) },
    responses: { 200: gives('The finding.', Finding), ...REFUSALS },
  });
  routes.openapi(ruleRoute, async (c) => {
    const { by, ...ruling } = c.req.valid('json');
    const ruled = await ruleOnFinding(clientClaiming(c, by), c.req.valid('param').id, ruling);
    sharedFindings.forget();
    feed.refresh();
    return c.json(ruled, 200);
  });

  const receiptRoute = get('/cards/{key}/receipt', "A merged card's receipt", {
    request: { params: Key, query: InProject },
    responses: { 200: gives('The receipt.', Receipt), ...REFUSALS },
  });
  routes.openapi(receiptRoute, async (c) => c.json(await receiptOf(c.var.client, inputOf(c)), 200));
}
