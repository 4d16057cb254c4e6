// A contract as a person has typed it. YAML includes JSON, so one reader takes both.
import * as z from 'zod';
import { type Draft, EditedDraft } from '../schemas/outputs.ts';
import { readTypedYaml, withKeys } from '../typed-yaml.ts';

/** An object whose keys may be in any letter case. */
const typed = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((data) => withKeys(Object.keys(shape), data), z.strictObject(shape));

const { acceptance, scope } = EditedDraft.shape;

const TypedDraft = typed({
  ...EditedDraft.shape,
  acceptance: z.array(typed({ ...acceptance.element.shape, keepsPassing: z.stringbool().nullish() })),
  scope: typed(scope.shape),
});

/** After a command or a path, a comment may be meant. */
const cutAtHash = (_typed: string, next: string, key: string): string | null =>
  next === ' #' && !/^(check|in|out|keeps\W?passing)$/i.test(key) ? 'YAML drops everything after ` #`' : null;

/** It throws where the text is no YAML, or where YAML would misread it. */
export const readContract = (text: string): z.ZodSafeParseResult<Draft> =>
  TypedDraft.safeParse(readTypedYaml(text, cutAtHash).toJS());
