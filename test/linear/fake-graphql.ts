import {
  type FieldNode,
  type GraphQLSchema,
  getOperationAST,
  getVariableValues,
  Kind,
  parse,
  type SelectionSetNode,
  validate,
  valueFromASTUntyped,
} from 'graphql';
import { linearSchema } from './schema.ts';

export type Fields = Record<string, unknown>;

/** An error that Linear itself would give. Any other is a fault in the adapter or a gap in the fake. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly extensions: Fields = { type: 'invalid input', code: 'INPUT_ERROR' },
    readonly status = 200,
  ) {
    super(message);
  }
}

const MOST_POINTS = 10_000;
let schema: GraphQLSchema | undefined;

/** Parses a request, and checks it against Linear's own schema. */
export function operationOf(query: string, variables: Fields) {
  const document = parse(query);
  const operation = getOperationAST(document);
  if (!operation) throw new Error('Expected one operation');
  schema ??= linearSchema();
  const [error] = [
    ...validate(schema, document),
    ...(getVariableValues(schema, operation.variableDefinitions ?? [], variables).errors ?? []),
  ];
  if (error) throw error;
  const points = pointsOf(operation.selectionSet, variables);
  if (points > MOST_POINTS) throw new Error(`The query costs ${points} points`);
  return { name: operation.name?.value ?? '', kind: operation.operation, fields: operation.selectionSet, points };
}

function argumentsOf(field: FieldNode, variables: Fields): Fields {
  const given = field.arguments ?? [];
  return Object.fromEntries(given.map(({ name, value }) => [name.value, valueFromASTUntyped(value, variables)]));
}

/** Linear's formula: 0.1 for a value and 1 for an object, times the size of each page around it. */
function pointsOf({ selections }: SelectionSetNode, variables: Fields, pageSize = 50): number {
  return selections.reduce((sum, field) => {
    if (field.kind === Kind.FRAGMENT_SPREAD || !field.selectionSet) return sum + 0.1;
    if (field.kind === Kind.INLINE_FRAGMENT) return sum + pointsOf(field.selectionSet, variables);
    const one = 1 + pointsOf(field.selectionSet, variables, Number(argumentsOf(field, variables).first ?? 50));
    return sum + (field.name.value === 'nodes' ? pageSize * one : one);
  }, 0);
}

/** Answers from plain objects, with no schema. A function is a field with arguments, and an array is a list. */
export function select(source: unknown, set: SelectionSetNode | undefined, variables: Fields): unknown {
  if (source === null || !set) return source;
  if (Array.isArray(source)) return source.map((item) => select(item, set, variables));
  const answer: Fields = {};
  for (const field of set.selections) {
    if (field.kind === Kind.FRAGMENT_SPREAD) throw new Error('The fake knows no named fragments');
    if (field.kind === Kind.INLINE_FRAGMENT) {
      Object.assign(answer, select(source, field.selectionSet, variables));
      continue;
    }
    const args = argumentsOf(field, variables);
    const held = fieldOf(source, field.name.value);
    const value = typeof held === 'function' ? held(args) : held;
    const isPaged = Array.isArray(value) && 'first' in args;
    answer[(field.alias ?? field.name).value] = select(
      isPaged ? pageOf(value, args) : value,
      field.selectionSet,
      variables,
    );
  }
  return answer;
}

function fieldOf(source: unknown, name: string): unknown {
  const value = (source as Fields)[name];
  if (value === undefined) throw new Error(`The fake knows no field ${name}`);
  return value;
}

/** Newest first, as Linear gives them. */
function pageOf(oldestFirst: Fields[], { first, after, filter }: Fields) {
  if (Number(first) > 250) throw new Error('A page holds 250 at most');
  const all = oldestFirst.filter((node) => matches(node, (filter ?? {}) as Fields)).reverse();
  const start = Number(after ?? 0);
  const end = start + Number(first);
  return { nodes: all.slice(start, end), pageInfo: { hasNextPage: end < all.length, endCursor: String(end) } };
}

const lower = (text: unknown) => String(text).toLowerCase();

function matches(value: unknown, filter: Fields): boolean {
  return Object.entries(filter).every(([name, wanted]) => {
    if (name === 'or') return (wanted as Fields[]).some((option) => matches(value, option));
    if (name === 'null') return (value === null) === wanted;
    if (value === null) return false;
    if (name === 'some') return (value as unknown[]).some((item) => matches(item, wanted as Fields));
    if (name === 'eq') return value === wanted;
    if (name === 'eqIgnoreCase') return lower(value) === lower(wanted);
    if (name === 'containsIgnoreCase') return lower(value).includes(lower(wanted));
    if (name === 'in' || name === 'nin') return (wanted as unknown[]).includes(value) === (name === 'in');
    if (name === 'gte') return String(value) >= String(wanted);
    return matches(fieldOf(value, name), wanted as Fields);
  });
}
