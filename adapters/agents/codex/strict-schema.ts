// The Responses API takes only a strict schema: an object at the root, and no property that may be left out.
import { toolSchema, unwrapOutput } from '../claude-code/structured-output.ts';

type Schema = Record<string, unknown>;

/** The host checks the other keywords, on the output itself. */
const KEPT = ['type', 'enum', 'description'];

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
  try {
    const whole = JSON.parse(text, (_, value) => value ?? undefined);
    return typeof whole === 'object' ? unwrapOutput(schema, whole) : undefined;
  } catch {
    return undefined;
  }
}
