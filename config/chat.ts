import * as z from 'zod';
import type { Chat } from '../domain/ports/chat.ts';
import { CHATS, choiceOf } from './kinds.ts';

const WEEKDAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday'] as const;

/** It corrects the case of letters, which Temporal minds and `Intl` does not. */
export const TimeZone = z.string().transform((timeZone, { issues }) => {
  try {
    const known = new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
    if (/^[A-Z]/.test(known)) return known.toLowerCase() === timeZone.toLowerCase() ? known : timeZone;
  } catch {}
  issues.push({ code: 'custom', input: timeZone, message: 'expected a time zone, such as "Europe/Lisbon"' });
  return z.NEVER;
});

/** Keys of a project. */
export const chatKeys = {
  chat: choiceOf<Chat>()(CHATS, 'ensureThread').optional().describe('Where each card has a thread, with its asks.'),
  digest: z
    .strictObject({
      at: z
        .string()
        .regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'expected a time of day, such as "08:30"')
        .default('09:00')
        .describe('The time of day.'),
      days: z
        .array(z.enum([...WEEKDAYS, 'saturday', 'sunday']))
        .min(1, 'expected at least one day. Remove `digest` to post none')
        .default([...WEEKDAYS])
        .describe('The days of the week.'),
      timeZone: TimeZone.default('UTC').describe('The time zone, such as `Europe/Lisbon`.'),
    })
    .optional()
    .describe("When the project's digest is posted to its chat. By default, never."),
};
