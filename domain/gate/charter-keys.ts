// The keys of a charter, which a project's configuration may have too.
import * as z from 'zod';
import { CONVENTIONAL, SUBJECT_FIELDS } from '../card/commit-message.ts';
import { ImageKey } from './image.ts';
import { Services } from './services.ts';

const lines = (what: string) =>
  z.array(z.string(`expected ${what} as text. Put it in quotes`).trim().min(1), `expected a list, each entry ${what}`);

export const Preview = z.strictObject({
  start: z.string().trim().min(1).describe('A command that serves the app on `$PORT`, after set-up.'),
  pages: z
    .array(
      z
        .string()
        .regex(/^\/\S*$/, 'expected a path, such as "/cart"')
        .max(200),
    )
    .min(1)
    .max(10)
    .default(['/'])
    .describe('The paths of the pages to photograph.'),
  port: z.coerce
    .number<number>()
    .int()
    .min(1024)
    .max(65_535)
    .optional()
    .describe('For an app that does not take `$PORT`.'),
});
export type Preview = z.infer<typeof Preview>;

const CommitForm = z
  .string('expected `conventional` or a template. Put one that starts with a brace in quotes')
  .trim()
  .overwrite((form) => (/^conventional([ -]commits?)?$/i.test(form) ? CONVENTIONAL : form))
  .refine(
    (form) => {
      const fields = [...form.matchAll(/\{(\w*)\}/g)].map(([, name = '']) => name);
      return (
        form === CONVENTIONAL ||
        (fields.length > 0 && !form.includes('\n') && fields.every((name) => SUBJECT_FIELDS.includes(name)))
      );
    },
    `expected \`conventional\`, or one line with some of ${SUBJECT_FIELDS.map((name) => `{${name}}`).join(', ')}`,
  );

export const CharterKeys = z.strictObject({
  image: ImageKey.optional().describe(
    "The container image that set-up, turns and gates run in, or a Dockerfile to build it from. By default, the one in the repository's `devcontainer.json`. `false` means none.",
  ),
  setup: lines('a command')
    .optional()
    .describe('Commands that prepare a fresh checkout, for the agents and for each gate.'),
  gate: lines('a command').optional().describe('Commands that all have to pass before a merge. `[]` means none.'),
  preCommit: lines('a command')
    .optional()
    .describe('More commands of the gate, which run with the change staged, as a pre-commit hook does.'),
  commit: CommitForm.optional().describe(
    "The form of the landed commit's subject and the pull request's title: `conventional`, or a template such as `{key}: {title}`.",
  ),
  commitCheck: lines('a command')
    .optional()
    .describe("Commands that check the commit's message, whose file they get as `$1`."),
  signOff: z.boolean().optional().describe('Whether commits get a `Signed-off-by` line.'),
  teardown: lines('a command').optional().describe('Commands that run before a checkout is removed.'),
  protected: lines('a glob')
    .optional()
    .describe('Paths that a card may change only if its contract names the exact file.'),
  release: lines('a command').optional().describe('Commands that deploy a landed commit.'),
  health: lines('a command')
    .optional()
    .describe('Commands that pass when the product is healthy. One of them prints the commit that is live.'),
  rollback: lines('a command').optional().describe('Commands that deploy the last healthy commit again.'),
  services: Services.optional().describe(
    "[Servers](services.md) that each checkout gets for itself, such as `['postgres']`.",
  ),
  preview: Preview.optional().describe(
    'How to start the app, so that a merge ask shows it before and after the change.',
  ),
});
export type CharterKeys = z.infer<typeof CharterKeys>;
