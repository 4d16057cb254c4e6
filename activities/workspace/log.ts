/** A longer line is written in pieces, and a secret that lies across two of them would not be masked. */
const LONGEST_LINE = 64 * 1024;

export interface StepLog {
  write(text: string): void;
  line(text: string): void;
  close(): Promise<void>;
}

/** A step's log, masked by whole lines. A log that cannot be stored never fails its step. */
export function maskedLog(log: Omit<StepLog, 'line'>, mask: (text: string) => string): StepLog {
  let unfinished = '';

  function write(text: string): void {
    unfinished += text;
    const end = unfinished.length > LONGEST_LINE ? unfinished.length : unfinished.lastIndexOf('\n') + 1;
    if (end > 0) log.write(mask(unfinished.slice(0, end)));
    unfinished = unfinished.slice(end);
  }

  return {
    write,
    line: (text) => write(`${unfinished ? '\n' : ''}${text}\n`),
    async close() {
      if (unfinished) write('\n');
      await log.close().catch(() => {});
    },
  };
}
