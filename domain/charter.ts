import { isMap } from 'yaml';
import * as z from 'zod';
import { messageOf, PermanentError, UsageError } from './faults.ts';
import { schemaProblems } from './schema-problems.ts';
import { readTypedYaml, withKeys } from './typed-yaml.ts';

export const CHARTER_FILE = 'jidoka.yaml';
export const HOOKS_FILE = '.claude/settings.json';

const lines = (what: string) =>
  z.array(z.string(`expected ${what} as text. Put it in quotes`).trim().min(1), `expected a list, each entry ${what}`);

export const CharterKeys = z.strictObject({
  setup: lines('a command')
    .optional()
    .describe('Commands that prepare a fresh checkout, for the agents and for each gate.'),
  gate: lines('a command').optional().describe('Commands that all have to pass before a merge. `[]` means none.'),
  teardown: lines('a command').optional().describe('Commands that run before a checkout is removed.'),
  protected: lines('a glob').optional().describe('Paths that change only when a contract names them literally.'),
  release: lines('a command').optional().describe('Commands that put a landed commit live.'),
  health: lines('a command')
    .optional()
    .describe('Commands that pass when the product is well. One of them prints the commit that is live.'),
  rollback: lines('a command').optional().describe('Commands that put the last healthy commit live again.'),
});
export type CharterKeys = z.infer<typeof CharterKeys>;

export interface StopHook {
  command: string;
  /** In seconds. */
  timeout?: number;
}

/** The rules of a repository, as its base commit has them. */
export type Charter = Required<CharterKeys> & { stopHooks: StopHook[] };

const ClaudeSettings = z.object({
  disableAllHooks: z.boolean().optional(),
  hooks: z
    .object({
      Stop: z
        .array(
          z.object({ hooks: z.array(z.object({ command: z.string().optional(), timeout: z.number().optional() })) }),
        )
        .optional(),
    })
    .optional(),
});

/** Each key is the file's, else the configuration's. Protected paths add up. */
export function readCharter(files: { charter: string | null; hooks: string | null }, fallback: CharterKeys): Charter {
  const own = readFile(CHARTER_FILE, files.charter, parseCharter, CharterKeys);
  const gate = own.gate ?? fallback.gate;
  if (!gate) {
    throw new UsageError(
      `This project has no gate. Add \`gate: [npm test]\` or the like to ${CHARTER_FILE} on the base branch, or to the ` +
        'project in the configuration. To merge unchecked, say `gate: []`.',
    );
  }
  const [release, health] = [own.release ?? fallback.release ?? [], own.health ?? fallback.health ?? []];
  if (release.length > 0 && health.length === 0) {
    throw new UsageError(
      'This project has `release` and no `health`. Add a command that prints the commit that is live.',
    );
  }
  const settings = readFile(HOOKS_FILE, files.hooks, JSON.parse, ClaudeSettings);
  const hooks = settings.disableAllHooks ? [] : (settings.hooks?.Stop ?? []).flatMap((entry) => entry.hooks);
  return {
    setup: own.setup ?? fallback.setup ?? [],
    gate,
    teardown: own.teardown ?? fallback.teardown ?? [],
    release,
    health,
    rollback: own.rollback ?? fallback.rollback ?? [],
    protected: [...(own.protected ?? []), ...(fallback.protected ?? [])],
    stopHooks: hooks.flatMap(({ command, timeout }) => (command ? { command, timeout } : [])),
  };
}

/** A key may have one entry with no list around it, or none at all. */
function parseCharter(text: string): unknown {
  const document = readTypedYaml(text);
  // YAML would join such lines into one command, or a shell would hide a failure of all but the last.
  const unlisted = /^([\w-]+):(?: +[^\s[&].*| *)\n(?:[ \t]*(?:#.*)?\n)*[ \t]+[^\s[#&*-]/m.exec(
    text.replace(/\r\n?/g, '\n'),
  );
  if (unlisted) throw new Error(`${unlisted[1]}: start the line of each entry with \`- \``);
  const data = withKeys(Object.keys(CharterKeys.shape), document.toJS());
  if (!isMap(document.contents)) return data || null;
  return Object.fromEntries(
    Object.entries(Object(data)).map(([key, value]) => {
      const listed = key === 'protected' && typeof value === 'string' ? value.split(/,(?![^{]*})/) : [value].flat();
      const entries = listed.filter((entry) => entry !== null && entry !== '');
      // Only `gate: []` says that there is to be none.
      return [key, key === 'gate' && entries.length === 0 && !isEmptyList(value) ? undefined : entries];
    }),
  );
}

const isEmptyList = (value: unknown): boolean => Array.isArray(value) && value.length === 0;

/** Bytes that are not UTF-8 are read as U+FFFD, and UTF-16 is full of NUL. */
export function requireUtf8(name: string, text: string): string {
  if (/[\0\uFFFD]/.test(text))
    throw new PermanentError(`${name} on the base branch is not UTF-8. Save it as UTF-8 there.`);
  return text;
}

function readFile<T>(name: string, text: string | null, read: (text: string) => unknown, schema: z.ZodType<T>): T {
  requireUtf8(name, text ?? '');
  try {
    return schema.parse((text?.trim() ? read(text) : null) ?? {});
  } catch (error) {
    const problems = error instanceof z.ZodError ? schemaProblems(error).join('; ') : messageOf(error);
    throw new PermanentError(`${name} on the base branch is wrong: ${problems}\nCorrect it there, then retry.`);
  }
}
