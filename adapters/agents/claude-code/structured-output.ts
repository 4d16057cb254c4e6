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
