import { findTemporalProgram } from '../../workers/temporal/program.ts';
import { Story, type StoryOptions } from './story.ts';

/** A factory with a Temporal server of its own in its state folder. */
export async function standalone(options: StoryOptions = {}) {
  return new Story({
    env: { TEMPORAL_CLI_PATH: await findTemporalProgram({ env: process.env, progress: console.error }) },
    config: { temporal: { address: undefined, taskQueue: 'jidoka' }, host: { id: 'host' } },
    project: { autonomy: 'approve-merge', gate: ['true'] },
    ...options,
  });
}
