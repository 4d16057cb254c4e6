import { type LinearDocument, LinearGraphQLClient, Request } from '@linear/sdk';
import * as z from 'zod';
import { parsed, unless } from '../../http/answer.ts';
import type { Http } from '../../http/client.ts';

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

interface Filters {
  issues: LinearDocument.IssueFilter;
  comments: LinearDocument.CommentFilter;
  agentActivities: LinearDocument.AgentActivityFilter;
  issueLabels: LinearDocument.IssueLabelFilter;
  users: LinearDocument.UserFilter;
}

interface Creations {
  issue: LinearDocument.IssueCreateInput;
  comment: LinearDocument.CommentCreateInput;
  attachment: LinearDocument.AttachmentCreateInput;
  agentActivity: LinearDocument.AgentActivityCreateInput;
  issueLabel: LinearDocument.IssueLabelCreateInput;
}

interface Updates {
  issue: LinearDocument.IssueUpdateInput;
  comment: LinearDocument.CommentUpdateInput;
}

const Succeeded = z.object({ result: z.object({ success: z.literal(true) }) });
const capitalised = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

/** The SDK's client, paging and input types, with narrow queries: its own ask for every field, at a cost in quota. */
export class Api {
  readonly #client: LinearGraphQLClient;
  readonly #pager = new Request((query, variables) => this.#client.request(query, variables));

  constructor(readonly http: Http) {
    this.#client = new LinearGraphQLClient(http.service.root, { fetch: http.fetch });
  }

  request<T>(query: string, variables: Variables, shape: z.ZodType<T>): Promise<T> {
    return parsed(shape, this.#client.request(query, variables), this.http.service);
  }

  /** All that matches a filter. Linear charges for `size` nodes on each page, however few there are. */
  async find<L extends keyof Filters, T>(list: L, filter: Filters[L], node: Selection<T>, size = 50): Promise<T[]> {
    const page = pageOf(node);
    const query = `query ${capitalised(list)}($filter: ${capitalised(list).replace(/ies$/, 'y').replace(/s$/, '')}Filter, $after: String) {
      page: ${list}(filter: $filter, first: ${size}, after: $after) { ${page.fields} }
    }`;
    const shape = z.object({ page: page.shape });
    return this.#all(async (after) => (await this.request(query, { filter, after }, shape)).page);
  }

  /** All of a list that belongs to an issue or a team. `first` is its first page, where that came with its owner. */
  async listOf<T>(owner: 'issue' | 'team', id: string, list: string, node: Selection<T>, first?: Page<T>) {
    const page = pageOf(node);
    const query = `query ${capitalised(owner)}${capitalised(list)}($id: String!, $after: String) {
      owner: ${owner}(id: $id) { page: ${list}(first: 100, after: $after) { ${page.fields} } }
    }`;
    const shape = z.object({ owner: z.object({ page: page.shape }) });
    return this.#all(async (after) =>
      first && !after ? structuredClone(first) : (await this.request(query, { id, after }, shape)).owner.page,
    );
  }

  /** Linear refuses a second object with the same `id`, so a write whose answer was lost is safe to repeat. */
  async ensure<K extends keyof Creations>(kind: K, input: Creations[K]): Promise<void> {
    const name = `${capitalised(kind)}Create`;
    const query = `mutation ${name}($input: ${name}Input!) { result: ${kind}Create(input: $input) { success } }`;
    await unless([409], this.request(query, { input }, Succeeded));
  }

  async update<K extends keyof Updates>(kind: K, id: string, input: Updates[K]): Promise<void> {
    const name = `${capitalised(kind)}Update`;
    const query = `mutation ${name}($id: String!, $input: ${name}Input!) {
      result: ${kind}Update(id: $id, input: $input) { success }
    }`;
    await this.request(query, { id, input }, Succeeded);
  }

  /** The SDK's type asks for one of its models, though its paging reads only `nodes` and `pageInfo`. */
  #all<T>(read: (after?: string) => Promise<Page<T>>): Promise<T[]> {
    return this.#pager.paginate(({ after }: { after?: string }) => read(after) as never, {}) as Promise<T[]>;
  }
}
