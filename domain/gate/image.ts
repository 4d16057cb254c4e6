// Which image a repository's commands run in: the one that its charter names, or else its devcontainer.json.
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { dirname, join } from 'pathe';
import * as z from 'zod';
import { schemaProblems } from '../schemas/problems.ts';
import { code } from '../text/markdown.ts';

/** In the order in which they count. */
export const DEVCONTAINER_FILES = ['.devcontainer/devcontainer.json', '.devcontainer.json'];

const Name = z.string().regex(/^\w[\w.:/@-]*$/, 'expected the name of an image, such as "node:22"');
const Strings = z.record(z.string().regex(/^[A-Za-z_]\w*$/), z.string());
const staysInside = (path: string): boolean => !/^(\/|\.\.(\/|$))/.test(join(path));
const Path = z.string().min(1).refine(staysInside, "expected a path from the repository's root");

const ImageBuild = z.strictObject({
  dockerfile: Path.describe("The Dockerfile's path in the repository."),
  context: Path.optional().describe("The folder that it copies from. By default, the Dockerfile's."),
  args: Strings.optional().describe("Values for the Dockerfile's `ARG` lines."),
  target: Name.optional().describe('The stage to build.'),
});
type ImageBuild = z.infer<typeof ImageBuild>;
export const ImageKey = z.union([Name, ImageBuild, z.literal(false)]);

export type ImageSource = {
  /** A devcontainer.json, or null for the charter's `image`. */
  namedIn: string | null;
  /** The commit that names it, whose files a Dockerfile is built with. */
  commit?: string;
} & (
  | { kind: 'named'; name: string; env: Record<string, string> }
  | { kind: 'built'; build: ImageBuild & { context: string }; env: Record<string, string> }
  /** It asks for more than an image, so it is left aside. */
  | { kind: 'unsupported'; why: string }
  | { kind: 'unreadable'; why: string }
);

const Devcontainer = z.object({
  image: Name.optional(),
  build: z.object({ dockerfile: z.string(), context: z.string(), args: Strings, target: Name }).partial().optional(),
  dockerFile: z.string().optional(),
  context: z.string().optional(),
  dockerComposeFile: z.unknown().optional(),
  features: z.record(z.string(), z.unknown()).default({}),
  containerEnv: Strings.default({}),
});

/** Features for a person at an editor. A gate does not miss them. */
const COMFORT = /(^|\/)(common-utils|git|git-lfs|github-cli|sshd|desktop-lite|zsh[\w-]*)([:@][^/]*)?$/;

export function imageSourceOf(
  key: z.infer<typeof ImageKey> | undefined,
  devcontainer?: { path: string; text: string },
): ImageSource | null {
  if (key === undefined) return devcontainer ? fromDevcontainer(devcontainer.path, devcontainer.text) : null;
  if (key === false) return null;
  if (typeof key === 'string') return { kind: 'named', name: key, env: {}, namedIn: null };
  const build = { ...key, dockerfile: join(key.dockerfile), context: join(key.context ?? dirname(key.dockerfile)) };
  return { kind: 'built', build, env: {}, namedIn: null };
}

function fromDevcontainer(namedIn: string, text: string): ImageSource {
  const errors: ParseError[] = [];
  // The factory's own variables may be credentials, so each counts as not set.
  const filled = text.replace(/^\uFEFF/, '').replace(/\$\{(?:localEnv|env):\w+(?::([^}"]*))?\}/g, '$1');
  const { data, error } = Devcontainer.safeParse(parse(filled, errors, { allowTrailingComma: true }));
  const [first] = errors;
  if (first) {
    const line = filled.slice(0, first.offset).split('\n').length;
    return { kind: 'unreadable', why: `${printParseErrorCode(first.error)} at line ${line}`, namedIn };
  }
  if (!data) return { kind: 'unreadable', why: schemaProblems(error).join('; '), namedIn };

  const unsupported = (why: string): ImageSource => ({ kind: 'unsupported', why, namedIn });
  const feature = Object.keys(data.features).find((name) => !COMFORT.test(name));
  if (data.dockerComposeFile) return unsupported('it names a Compose file');
  if (feature) return unsupported(`its image would lack the feature ${code(feature)}`);
  // The other variables stand for an editor's folders.
  const env = Object.fromEntries(Object.entries(data.containerEnv).filter(([, value]) => !value.includes('${')));
  const { dockerfile = data.dockerFile, context = data.context ?? '.', ...rest } = data.build ?? {};
  if (!dockerfile)
    return data.image ? { kind: 'named', name: data.image, env, namedIn } : unsupported('it names no image');
  const [file, folder] = [join(dirname(namedIn), dockerfile), join(dirname(namedIn), context)];
  if (![dockerfile, context].every((path) => !path.startsWith('/')) || ![file, folder].every(staysInside))
    return { kind: 'unreadable', why: 'its Dockerfile or context lies outside the repository', namedIn };
  return { kind: 'built', build: { ...rest, dockerfile: file, context: folder }, env, namedIn };
}

function instructionsOf(dockerfile: string): { verb: string; rest: string }[] {
  const joined = dockerfile.replace(/^\s*#.*\n/gm, '').replace(/\\[ \t]*\r?\n/g, ' ');
  return [...joined.matchAll(/^\s*(\w+)\s+(.*)$/gm)].map(([, verb = '', rest = '']) => ({
    verb: verb.toUpperCase(),
    rest,
  }));
}

/** Globs of what a Dockerfile reads of its context. In doubt, that is everything. */
export function copiedBy(dockerfile: string): string[] {
  if (/^#\s*escape\s*=/im.test(dockerfile)) return ['.'];
  return instructionsOf(dockerfile).flatMap(({ verb, rest }) => {
    if (verb === 'RUN') {
      const mounts = rest.match(/--mount=\S+/g) ?? [];
      return mounts.some((mount) => !/type=(cache|tmpfs|secret|ssh)|from=/.test(mount)) ? '.' : [];
    }
    if ((verb !== 'COPY' && verb !== 'ADD') || /(^|\s)--from=/.test(rest)) return [];
    const words = rest
      .trim()
      .split(/\s+/)
      .filter((word) => !word.startsWith('--'));
    return words.slice(0, -1).map((word) => (/["'$[\\]|\.\./.test(word) ? '.' : join(word)));
  });
}

/** The images that a Dockerfile starts from. */
export function parentsOf(dockerfile: string, args: Record<string, string> = {}): string[] {
  const values = new Map<string, string>();
  const stages = ['scratch'];
  return instructionsOf(dockerfile).flatMap(({ verb, rest }) => {
    const [, name = '', usual = ''] = /^(\w+)(?:=["']?([^"'\s]*))?/.exec(rest) ?? [];
    if (verb === 'ARG' && !values.has(name)) values.set(name, args[name] ?? usual);
    if (verb !== 'FROM') return [];
    const [from = '', , stage] = rest
      .replace(/--\S+\s+/g, '')
      .trim()
      .split(/\s+/);
    const image = from.replace(/\$\{(\w+)\}|\$(\w+)/g, (all, braced, bare) => values.get(braced ?? bare) ?? all);
    const isParent = !stages.includes(image.toLowerCase()) && Name.safeParse(image).success;
    if (stage) stages.push(stage.toLowerCase());
    return isParent ? image : [];
  });
}
