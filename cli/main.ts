#!/usr/bin/env node
import { CommanderError } from 'commander';
import { messageOf, UsageError } from '../domain/faults.ts';
import { complain, show } from './output.ts';
import { createProgram } from './program.ts';

// `jidoka logs | head` closes the pipe, and that is no fault.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await createProgram().parseAsync();
} catch (error) {
  // Commander has printed its own message already.
  const commander = error instanceof CommanderError;
  if (!commander) complain(messageOf(error));
  else if (error.code === 'commander.unknownOption') complain('If that is a key or a text, put `--` before it.');
  process.exitCode = commander && error.exitCode === 0 ? 0 : commander || error instanceof UsageError ? 2 : 1;
  if (process.exitCode !== 0 && process.argv.includes('--json'))
    show({ json: true }, { error: messageOf(error) }, String);
}
// An SDK may keep a socket or a timer for a while after its work is done.
process.stdout.write('', () => process.stderr.write('', () => process.exit()));
