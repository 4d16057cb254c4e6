import ms from 'ms';
import * as z from 'zod';

const EXPECTED = 'expected a length of time, such as "500ms", "30s", "5m" or "1h"';

/** A length of time as people write it, such as `30s` or `1h`, read as milliseconds. */
export const Duration = z
  .string(EXPECTED)
  .regex(/^\d+(\.\d+)? ?(ms|s|m|h|d)$/i, EXPECTED)
  .transform((text) => Math.ceil(ms(text as ms.StringValue)))
  .pipe(z.number().positive('expected more than zero').max(ms('24d'), 'expected at most "24d"'));
