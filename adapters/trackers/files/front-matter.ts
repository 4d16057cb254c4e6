import { distance } from 'fastest-levenshtein';
import { isScalar, visit } from 'yaml';
import * as z from 'zod';
import { messageOf } from '../../../domain/faults.ts';
import { DEFAULT_PRIORITY } from '../../../domain/ports/tracker.ts';
import { schemaProblems } from '../../../domain/schemas/problems.ts';
import { plainKey, readTypedYaml, withKeys } from '../../../domain/typed-yaml.ts';
import { specialLabels } from '../../../domain/work-item/labels.ts';

const PRIORITIES = { 1: 1, 2: 2, 3: 3, 4: 4, urgent: 1, high: 2, normal: 3, medium: 3, low: 4, '': DEFAULT_PRIORITY };
const PRIORITY_FIX = 'write 1, 2, 3 or 4, or urgent, high, normal or low';

const SEPARATOR = /\s*[,;，、]\s*/;
/** Other words for `blockedBy`. To pass over one of these would start a card that should wait. */
const BLOCKING = /^(depends(on)?|dependencies|blockers?|blocked|needs|requires|after)$/;

const wordsIn = (value: unknown): string[] => String(value).split(/[\s,;，、[\]#'"]+/);

const FrontMatter = z.object(
  {
    title: z.string('put the title in quotes').default(''),
    priority: z
      .string(PRIORITY_FIX)
      .toLowerCase()
      .refine((word) => Object.hasOwn(PRIORITIES, word), PRIORITY_FIX)
      .transform((word) => PRIORITIES[word as keyof typeof PRIORITIES])
      .default(DEFAULT_PRIORITY),
    blockedBy: z
      .union([z.string(), z.array(z.string())], 'write a key or a list of keys, such as [add-login, add-logout]')
      .transform((keys) => [...new Set([keys].flat().filter(Boolean))])
      .default([]),
    labels: z
      .union([z.string(), z.array(z.string())], 'write a label or a list of labels, such as [jidoka-plan]')
      .transform((names) => specialLabels(wordsIn(names)))
      .default([]),
    filedAs: z.string('restore this line, or remove it').optional(),
  },
  'write the front matter as `key: value` lines, or remove the `---` line at the top',
);
export type FrontMatter = z.infer<typeof FrontMatter>;

/** Splits text with `\n` line ends into its front matter and the rest, or says what is wrong. */
export function splitFrontMatter(text: string): { fields: FrontMatter; rest: string } | { problem: string } {
  const opening = /^\s*---[ \t]*\n/.exec(text)?.[0];
  if (opening === undefined) return { fields: FrontMatter.parse({}), rest: text };
  const closing = /^(?:---|\.\.\.)[ \t]*$/m.exec(text.slice(opening.length));
  if (!closing) return { problem: 'the front matter never ends. Add a `---` line after its last key' };
  const end = opening.length + closing.index;

  try {
    // Blank lines keep the file's line numbers.
    const fields = readFields(opening.replace(/[^\n]/g, '') + text.slice(opening.length, end));
    return { fields, rest: text.slice(end + closing[0].length) };
  } catch (error) {
    return { problem: error instanceof z.ZodError ? schemaProblems(error).join('. ') : messageOf(error) };
  }
}

const KEYS = Object.keys(FrontMatter.shape);

/** The lines of other tools' keys are passed over, whatever they hold. */
function ownLines(yaml: string): string {
  return yaml.replace(/^([^\s#:-][^:\n]*):(?=\s)(.*(\n([ \t-].*)?(?=\n))*)/gm, (block, key: string, value: string) => {
    const own = KEYS.find((name) => plainKey(name) === plainKey(key));
    const meant = own ? undefined : meantBy(key, value);
    if (meant) throw new Error(`${key}: Jidoka does not read this key. Write \`${meant}\`, or remove it`);
    // `# why` is a comment, and `#12` was meant.
    const cut = own === 'title' ? /^ +[^'" ].* #|^ +#\S/ : /(^|[ ,[])#\S/;
    if (own && cut.test(own === 'title' ? value : value.replace(/'[^']*'|"[^"]*"/g, ''))) {
      throw new Error(`${own}: YAML drops everything after \` #\`. Put the value in quotes`);
    }
    return own ? block : block.replace(/[^\n]/g, '');
  });
}

function readFields(text: string): FrontMatter {
  const yaml = readTypedYaml(ownLines(text));
  visit(yaml, {
    Pair(_, pair) {
      const { key, value } = pair;
      if (isScalar(value) && value.value === null) return visit.REMOVE;
      // A key in quotes may hold a comma.
      if (isScalar(value) && plainKey(String(key)) === 'blockedby' && value.type === 'PLAIN') {
        pair.value = yaml.createNode(String(value.value).split(SEPARATOR));
      }
      return visit.SKIP;
    },
  });
  return FrontMatter.parse(withKeys(KEYS, yaml.toJS() ?? {}));
}

/** The key of ours that another is a slip for. */
function meantBy(key: string, value: unknown): string | undefined {
  const typed = plainKey(key);
  const letters = (word: string): string => [...word].sort().join('');
  const isSlipFor = (name: string): boolean =>
    distance(typed, name) <= (name.length > 7 ? 2 : 1) || letters(typed) === letters(name);
  if (/^tags?$/.test(typed) && specialLabels(wordsIn(value)).length > 0) return 'labels';
  return BLOCKING.test(typed) ? 'blockedBy' : KEYS.find((name) => isSlipFor(plainKey(name)));
}
