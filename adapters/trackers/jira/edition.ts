// What Jira Cloud and Jira Data Center do differently, and the shapes in which the rest of the adapter has both.
import * as z from 'zod';
import { type AdfDocument, AdfNode } from './adf.ts';
import { Time } from './client.ts';
import { fromWiki } from './from-wiki.ts';

const Traits = z.object({ displayName: z.string().default('someone'), active: z.boolean().default(true) });

export interface Person extends z.infer<typeof Traits> {
  /** On Data Center, the user key. It stays when the user is renamed. */
  accountId: string;
  /** `atlassian` for a licensed person, `app`, or `customer` for a visitor of a service desk. */
  accountType: string;
  /** The user name, on Data Center. */
  name?: string;
}

export const Person: z.ZodType<Person> = z.union([
  Traits.extend({ accountId: z.string(), accountType: z.string().default('atlassian') }),
  Traits.extend({ key: z.string(), name: z.string() }).transform(({ key, ...user }) => ({
    ...user,
    accountId: key,
    accountType: 'atlassian',
  })),
]);

/** Null stands for an anonymous visitor or an import. */
export const Someone = Person.nullable().default(null);

/** A description or a comment. */
export const RichText: z.ZodType<AdfNode> = z.union([AdfNode, z.string().transform(fromWiki)]);

// `toString` is a field here. An item without it has the method of that name instead.
const Text = z.string().catch('');
const Item = z.object({
  field: z.string(),
  fieldId: z.string().optional(),
  fromString: Text,
  toString: Text,
  to: Text,
});
export const Change = z.object({ author: Someone, created: Time, items: z.array(Item) });
export type Change = z.infer<typeof Change>;

export const itemsOf = ({ items }: Change, field: string): Change['items'] =>
  items.filter((item) => (item.fieldId ?? item.field) === field);

/** What Jira is asked for, and the shape of an issue in its answer. */
export interface Selection<T> {
  shape: z.ZodType<T>;
  asked: { fields: string[]; properties?: string[] };
}

export interface Edition {
  /** All that matches, as Jira's index has it. The index lags behind writes, but may catch up on the `changed` ids. */
  search<T>(jql: string, selection: Selection<T>, changed: string[]): Promise<T[]>;
  /** The key of the first issue that matches. */
  firstKey(jql: string): Promise<string | undefined>;
  /** Those of these issues that exist. */
  byIds<T>(ids: string[], selection: Selection<T>): Promise<T[]>;
  /** The issue as it is now. Null when Jira shows none. */
  issue<T>(key: string, selection: Selection<T>): Promise<T | null>;
  /** The project's issues around this number, as they are now. A search may not know them yet. */
  around<T>(project: string, number: number, selection: Selection<T>): Promise<T[]>;
  /** Each issue's changes, in the order of `ids`. They include at least those of these fields. */
  changes(ids: string[], fieldIds?: string[]): Promise<Change[][]>;
  /** What is wrong with one of these queries. */
  queryProblem(queries: string[]): Promise<string | undefined>;
  /** The parameters that name a user. */
  user(id: string): object;
  /** The parameters of a search for assignable users that finds this one, if any does. */
  assignable(person: Person): object;
  /** The field of a page of issue types or fields that holds its items. */
  createMetaKey(cloudKey: string): string;
  /** A document as it is sent. */
  written(document: AdfDocument): AdfDocument | string;
  /** The address that gives the bytes of the attachment at this link. */
  contentOf(link: URL, id: string): string;
}
