import * as z from 'zod';

export const CommandOptions = z.strictObject({
  kind: z.literal('command').describe('Any program that speaks the command protocol.'),
  command: z
    .array(z.string(), 'expected the program and its arguments as a list, such as ["node", "./agent.mjs"]')
    .refine((words) => Boolean(words[0]), 'expected a program, such as ["node", "./agent.mjs"]')
    .describe(
      "The program and its arguments, run without a shell. Those that start with `./` or `../` start at the configuration file's folder.",
    ),
  vendor: z
    .string()
    .trim()
    .min(1)
    .optional()
    .describe('Whose model it runs, such as `openai`, for `independentReview`.'),
});
export type CommandOptions = z.infer<typeof CommandOptions>;
