import { type LinearDocument, LinearGraphQLClient, Request } from '@linear/sdk';
import * as z from 'zod';
import { parsed, unless } from '../../http/answer.ts';
import type { Http } from '../../http/client.ts';

type Variables = Record<string, unknown>;

export interface Page<T> {
  nodes: T[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export const pageOf = <T>(node: z.ZodType<T>): z.ZodType<Page<T>> =>
  z.object({
    nodes: z.array(node),
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  });

/** The selection that asks for a shape. A field's description, where it has one, is its call: `labels(first: 1)`. */
function selectionOf(shape: z.core.$ZodType): string {
  if (shape instanceof z.ZodNullable || shape instanceof z.ZodArray) return selectionOf(shape.unwrap());
  if (!(shape instanceof z.ZodObject)) return '';
  const fields = Object.entries<z.ZodType>(shape.shape).map(
    ([name, field]) => (field.description ?? name) + selectionOf(field),
  );
  return ` { ${fields.join(' ')} }`;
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
  comment: LinearDocument.CommentCreateInput;
  attachment: LinearDocument.AttachmentCreateInput;
  agentActivity: LinearDocument.AgentActivityCreateInput;
  issueLabel: LinearDocument.IssueLabelCreateInput;
}

interface Updates {
  issue: LinearDocument.IssueUpdateInput;
  comment: LinearDocument.CommentUpdateInput;
}

const succeeded = (call: string) =>
  z.object({ result: z.object({ success: z.literal(true) }).describe(`result: ${call}`) });

const capitalised = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

/** The SDK's client, paging and input types, with narrow queries: its own ask for every field, at a cost in quota. */
export class Api {
  readonly #client: LinearGraphQLClient;
  readonly #pager = new Request((query, variables) => this.#client.request(query, variables));

  constructor(readonly http: Http) {
    this.#client = new LinearGraphQLClient(http.service.root, { fetch: http.fetch });
  }

  /** `operation` is such as `query Issue($id: String!)`. */
  request<T>(operation: string, variables: Variables, shape: z.ZodType<T>): Promise<T> {
    return parsed(shape, this.#client.request(operation + selectionOf(shape), variables), this.http.service);
  }

  /** All that matches a filter. Linear charges for `size` nodes on each page, however few there are. */
  find<L extends keyof Filters, T>(list: L, filter: Filters[L], node: z.ZodType<T>, size = 50): Promise<T[]> {
    const name = capitalised(list);
    const query = `query ${name}($filter: ${name.replace(/ies$/, 'y').replace(/s$/, '')}Filter, $after: String)`;
    const shape = z.object({
      page: pageOf(node).describe(`page: ${list}(filter: $filter, first: ${size}, after: $after)`),
    });
    return this.#all(async (after) => (await this.request(query, { filter, after }, shape)).page);
  }

  /** All of a list that belongs to an issue or a team. `first` is its first page, where that came with its owner. */
  listOf<T>(owner: 'issue' | 'team', id: string, list: string, node: z.ZodType<T>, first?: Page<T>): Promise<T[]> {
    const query = `query ${capitalised(owner)}${capitalised(list)}($id: String!, $after: String)`;
    const page = pageOf(node).describe(`page: ${list}(first: 100, after: $after)`);
    const shape = z.object({ owner: z.object({ page }).describe(`owner: ${owner}(id: $id)`) });
    return this.#all(async (after) =>
      first && !after ? structuredClone(first) : (await this.request(query, { id, after }, shape)).owner.page,
    );
  }

  /** Linear refuses a second object with the same `id`, so a write whose answer was lost is safe to repeat. */
  async ensure<K extends keyof Creations>(kind: K, input: Creations[K]): Promise<void> {
    const name = `${capitalised(kind)}Create`;
    const query = `mutation ${name}($input: ${name}Input!)`;
    await unless([409], this.request(query, { input }, succeeded(`${kind}Create(input: $input)`)));
  }

  async update<K extends keyof Updates>(kind: K, id: string, input: Updates[K]): Promise<void> {
    const name = `${capitalised(kind)}Update`;
    const query = `mutation ${name}($id: String!, $input: ${name}Input!)`;
    await this.request(query, { id, input }, succeeded(`${kind}Update(id: $id, input: $input)`));
  }

  /** The SDK's type asks for one of its models, though its paging reads only `nodes` and `pageInfo`. */
  #all<T>(read: (after?: string) => Promise<Page<T>>): Promise<T[]> {
    return this.#pager.paginate(({ after }: { after?: string }) => read(after) as never, {}) as Promise<T[]>;
  }
}
