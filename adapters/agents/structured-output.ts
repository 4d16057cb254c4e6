import { attempt } from '../attempts.ts';

type Schema = Record<string, unknown>;

/** The tool through which the model gives its output. */
export const OUTPUT_TOOL = 'StructuredOutput';

const WRAPPER = 'result';

/** A tool's input has to be an object, so a union such as the claim goes inside one. */
export function toolSchema(schema: Schema): Schema {
  if (schema.type === 'object') return schema;
  const { $schema, ...inner } = schema;
  return { $schema, type: 'object', properties: { [WRAPPER]: inner }, required: [WRAPPER] };
}

/** The output in a tool's input. `schema` is the role's own. */
export function unwrapOutput(schema: Schema, input: unknown): unknown {
  return schema.type === 'object' ? input : (input as Schema | null | undefined)?.[WRAPPER];
}

/** The tool's input that gives an output. `schema` is the tool's. */
export function wrapOutput(schema: Schema, output: unknown): unknown {
  return Object.keys(schema.properties ?? {}).join() === WRAPPER ? { [WRAPPER]: output } : output;
}

/** The host checks the other keywords, on the output itself. */
const KEPT = ['type', 'enum', 'description'];

/** The Responses API takes only a strict schema: an object at the root, and no property that may be left out. */
export function strictSchema(schema: Schema): Schema {
  return strict(toolSchema(schema));
}

function strict(schema: Schema): Schema {
  const { properties, required = [], items, anyOf, oneOf } = schema as Branches;
  const made = Object.fromEntries(Object.entries(schema).filter(([keyword]) => KEPT.includes(keyword)));
  if ('const' in schema) made.enum = [schema.const];
  if (items) made.items = strict(items);
  if (anyOf ?? oneOf) made.anyOf = (anyOf ?? oneOf)?.map(strict);
  if (!properties) return made;
  const each = Object.entries(properties).map(([name, inner]) => [
    name,
    required.includes(name) ? strict(inner) : { anyOf: [strict(inner), { type: 'null' }] },
  ]);
  return {
    ...made,
    properties: Object.fromEntries(each),
    required: Object.keys(properties),
    additionalProperties: false,
  };
}

interface Branches {
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

/** The output in the model's last message, where null stands for what is left out. Undefined when it holds none. */
export function outputIn(text: string, schema: Schema): unknown {
  const whole = attempt(() => JSON.parse(text, (_, value) => value ?? undefined));
  return typeof whole === 'object' ? unwrapOutput(schema, whole) : undefined;
}
