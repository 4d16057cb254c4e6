import { pino } from 'pino';
import { printable } from '../domain/text/markdown.ts';

/** JSON lines for a collector, or plain lines for a person. Both go to standard error. */
function write(line: string): void {
  if (process.env.JIDOKA_LOG_FORMAT === 'json') process.stderr.write(line);
  else {
    const { level, msg } = JSON.parse(line);
    process.stderr.write(`${level}: ${printable(String(msg))}\n`);
  }
}

export const logger = pino(
  {
    level: process.env.JIDOKA_LOG_LEVEL ?? 'info',
    formatters: { level: (level) => ({ level }) },
    timestamp: pino.stdTimeFunctions.isoTime,
  },
  { write },
);
