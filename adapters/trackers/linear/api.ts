import { LinearClient } from '@linear/sdk';
import * as z from 'zod';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { schemaProblems } from '../../../domain/schemas/problems.ts';
import { type Credential, credentialOf, TIMEOUT_MS } from './credential.ts';
import type { LinearOptions } from './options.ts';
import { AlreadyExists, faultOf, nullOn, Unauthenticated } from './refusal.ts';

type Variables = Record<string, unknown>;

/** The fields to ask for, and the shape in which they come back. */
export interface Selection<T> {
  fields: string;
  shape: z.ZodType<T>;
}

export interface Page<T> {
  nodes: T[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export function selection<T>(fields: string, shape: z.ZodType<T>): Selection<T> {
  return { fields, shape };
}

export function pageOf<T>({ fields, shape }: Selection<T>): Selection<Page<T>> {
  const pageInfo = z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() });
  return selection(
    `nodes { ${fields} } pageInfo { hasNextPage endCursor }`,
    z.object({ nodes: z.array(shape), pageInfo }),
  );
}

export const Id = z.object({ id: z.string() });
export const Time = z.string().transform((text) => Date.parse(text));

const FILTERS = {
  issues: 'IssueFilter',
  comments: 'CommentFilter',
  agentActivities: 'AgentActivityFilter',
  issueLabels: 'IssueLabelFilter',
  users: 'UserFilter',
} as const;

type Creatable = 'issue' | 'comment' | 'attachment' | 'agentActivity' | 'issueLabel';

const Succeeded = z.object({ result: z.object({ success: z.literal(true) }) });
const capitalised = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

/** Narrow queries through the SDK's transport. Its generated ones ask for every field, which the quota charges for. */
export class Api {
  /** Linear's clock at its latest answer. Comments are stamped by that clock, and ours may differ. */
  serverTime: number | null = null;
  #credential: Credential | undefined;

  constructor(
    private readonly options: LinearOptions,
    private readonly surroundings: Surroundings,
  ) {}

  async request<T>(query: string, variables: Variables, shape: z.ZodType<T>): Promise<T> {
    const parsed = shape.safeParse(await this.#send(query, variables, true));
    if (parsed.success) return parsed.data;
    throw new Error(`Linear's answer has an unexpected shape: ${schemaProblems(parsed.error)[0]}`);
  }

  /** All that matches a filter. Linear charges for `size` nodes on each page, however few there are. */
  async find<T>(list: keyof typeof FILTERS, filter: Variables, node: Selection<T>, size = 50): Promise<T[]> {
    const page = pageOf(node);
    const query = `query ${capitalised(list)}($filter: ${FILTERS[list]}, $after: String) {
      page: ${list}(filter: $filter, first: ${size}, after: $after) { ${page.fields} }
    }`;
    const shape = z.object({ page: page.shape });
    return allPages(async (after) => (await this.request(query, { filter, after }, shape)).page);
  }

  /** All of a list that belongs to an issue or a team. `first` is its first page, where that came with its owner. */
  async listOf<T>(owner: 'issue' | 'team', id: string, list: string, node: Selection<T>, first?: Page<T>) {
    const page = pageOf(node);
    const query = `query ${capitalised(owner)}${capitalised(list)}($id: String!, $after: String) {
      owner: ${owner}(id: $id) { page: ${list}(first: 100, after: $after) { ${page.fields} } }
    }`;
    const shape = z.object({ owner: z.object({ page: page.shape }) });
    return allPages(async (after) => (await this.request(query, { id, after }, shape)).owner.page, first);
  }

  /** Linear refuses a second object with the same `id`, so a write whose answer was lost is safe to repeat. */
  async ensure(kind: Creatable, input: Variables): Promise<void> {
    const name = `${capitalised(kind)}Create`;
    const query = `mutation ${name}($input: ${name}Input!) { result: ${kind}Create(input: $input) { success } }`;
    await this.request(query, { input }, Succeeded).catch(nullOn(AlreadyExists));
  }

  async update(kind: 'issue' | 'comment', id: string, input: Variables): Promise<void> {
    const name = `${capitalised(kind)}Update`;
    const query = `mutation ${name}($id: String!, $input: ${name}Input!) {
      result: ${kind}Update(id: $id, input: $input) { success }
    }`;
    await this.request(query, { id, input }, Succeeded);
  }

  async #send(query: string, variables: Variables, mayRenew: boolean): Promise<unknown> {
    this.#credential ??= credentialOf(this.options, this.surroundings);
    const credential = this.#credential;
    credential.backOff.check();
    const header = await credential.header();
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const { client } = new LinearClient({ apiUrl: this.options.apiUrl, apiKey: header, signal });
    try {
      const { data, headers } = await client.rawRequest(query, variables);
      credential.backOff.succeeded();
      this.serverTime = Date.parse(headers?.get('date') ?? '') || Date.now();
      return data;
    } catch (error) {
      const fault = faultOf(error, credential);
      if (!(fault instanceof Unauthenticated && mayRenew && credential.discard(header))) throw fault;
      return this.#send(query, variables, false);
    }
  }
}

async function allPages<T>(next: (after: string | null) => Promise<Page<T>>, first?: Page<T>): Promise<T[]> {
  let page = first ?? (await next(null));
  const nodes = [...page.nodes];
  while (page.pageInfo.hasNextPage) {
    page = await next(page.pageInfo.endCursor);
    nodes.push(...page.nodes);
  }
  return nodes;
}
