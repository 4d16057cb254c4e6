import { isMap } from 'yaml';
import * as z from 'zod';
import { messageOf, PermanentError, UsageError } from '../faults.ts';
import { schemaProblems } from '../schemas/problems.ts';
import { readTypedYaml, withKeys } from '../typed-yaml.ts';
import { CharterKeys, Preview } from './charter-keys.ts';
import { type ImageSource, imageSourceOf } from './image.ts';

export const CHARTER_FILE = 'jidoka.yaml';
export const HOOKS_FILE = '.claude/settings.json';

export interface StopHook {
  command: string;
  /** In seconds. */
  timeout?: number;
}

/** The rules of a repository, as its base commit has them. */
export type Charter = Required<Omit<CharterKeys, 'commit' | 'image' | 'preview'>> & {
  commit?: string;
  preview?: Preview;
  stopHooks: StopHook[];
  image?: ImageSource;
};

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

interface CharterFiles {
  charter: string | null;
  hooks: string | null;
  devcontainer?: { path: string; text: string };
}

export const charterKeysIn = (text: string | null): CharterKeys =>
  readFile(CHARTER_FILE, text, parseCharter, CharterKeys);

/** Each key is the file's, else the configuration's. Protected paths add up. */
export function readCharter(files: CharterFiles, fallback: CharterKeys): Charter {
  const own = charterKeysIn(files.charter);
  const gate = own.gate ?? fallback.gate;
  if (!gate) {
    throw new UsageError(
      `This project has no gate. Add \`gate: [npm test]\` or the like to ${CHARTER_FILE} on the base branch, or to the ` +
        'project in the configuration. To merge without checks, set `gate: []`.',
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
  const image = imageSourceOf(own.image ?? fallback.image, files.devcontainer) ?? undefined;
  const dockerfile = image?.kind === 'built' ? [image.build.dockerfile] : [];
  return {
    image,
    setup: own.setup ?? fallback.setup ?? [],
    gate,
    preCommit: own.preCommit ?? fallback.preCommit ?? [],
    commit: own.commit ?? fallback.commit,
    commitCheck: own.commitCheck ?? fallback.commitCheck ?? [],
    signOff: own.signOff ?? fallback.signOff ?? false,
    teardown: own.teardown ?? fallback.teardown ?? [],
    release,
    health,
    rollback: own.rollback ?? fallback.rollback ?? [],
    services: own.services ?? fallback.services ?? {},
    preview: own.preview ?? fallback.preview,
    protected: [...(own.protected ?? []), ...(fallback.protected ?? []), ...dockerfile],
    stopHooks: hooks.flatMap(({ command, timeout }) => (command ? { command, timeout } : [])),
  };
}

/** YAML joins lines and splits at commas, where a shell would not. */
function misreadCommand(typed: string, next: string, key: string): string | null {
  const [first, ...more] = typed.split('\n').map((line) => line.trim());
  const goesOn = (line: string, index: number): boolean =>
    /^(-\S|&&|\|)/.test(line) || /(&&|\|)$/.test([first, ...more][index] ?? '');
  if (typed.includes('\\\n') || !more.every(goesOn))
    return 'YAML joins the lines into one command. Start each entry with `- `,';
  if (typed.includes(' ') && /^,[^\s\]]/.test(next)) return 'YAML ends the command at its comma';
  // A service's arguments and its variables, such as JAVA_OPTS, are no commands.
  const isCommand = key !== 'args' && !/^[A-Z\d]+(_[A-Z\d]+)+$/.test(key);
  return isCommand && typed.startsWith('-') ? 'No command starts with a dash' : null;
}

/** A key may have one entry with no list around it, or none at all. */
function parseCharter(text: string): unknown {
  const document = readTypedYaml(text.replace(/^(\w+:)(?=\S)/gm, '$1 '), misreadCommand);
  const data = withKeys(Object.keys(CharterKeys.shape), document.toJS());
  if (!isMap(document.contents)) return data;
  return Object.fromEntries(
    Object.entries(Object(data)).map(([key, value]) => {
      if (key === 'image') return [key, /^(false|no|none|off)$/i.test(String(value)) ? false : value || undefined];
      if (key === 'services') return [key, value];
      if (key === 'commit') return [key, value || undefined];
      if (key === 'signOff') return [key, z.stringbool().safeParse(String(value)).data ?? (value || undefined)];
      if (key === 'preview') return [key, previewIn(value)];
      const listed = [value].flat().filter((entry) => entry !== null && entry !== '');
      const entries = key === 'protected' ? listed.flatMap(globsIn) : listed;
      // `set -e` passes over a command that starts with `!`.
      if (entries.some((entry) => /^\s*! [^|&\n]*\n\s*[^\s#]/m.test(String(entry)))) {
        throw new Error(`${key}: a line with \`!\` fails a script only at its end. Make it an entry of its own`);
      }
      // Only `gate: []` says that there is to be none.
      return [key, key === 'gate' && entries.length === 0 && !isEmptyList(value) ? undefined : entries];
    }),
  );
}

/** It may be its command alone, and its pages may stand on one line. */
function previewIn(value: unknown): unknown {
  if (!value || typeof value === 'string') return value ? { start: value } : undefined;
  const { pages, ...rest } = Object(withKeys(Object.keys(Preview.shape), value));
  return { ...rest, pages: typeof pages === 'string' ? pages.split(/,?\s+|,(?=\/)/) : (pages ?? undefined) };
}

/** Several on one line would be one glob that protects nothing. A path may hold a space. */
function globsIn(entry: unknown): unknown[] {
  if (typeof entry !== 'string') return [entry];
  return entry.split(/,(?![^{]*})/).flatMap((part) => {
    const words = part.trim().split(/\s+/);
    return words.every((word) => /[*/.]/.test(word)) ? words : part;
  });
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
