import { resolve } from 'node:path';
import { loadConfig } from '../../config/load.ts';
import { paragraphs } from '../../domain/text/markdown.ts';
import * as backups from '../../workers/backup.ts';
import { runningConfig } from '../../workers/running-config.ts';
import { complain, type GlobalOptions, show } from '../output.ts';

export async function backup(name: string, options: GlobalOptions): Promise<void> {
  const [config, file] = [await runningConfig(complain, options.config), resolve(name)];
  const { madeAt } = await backups.backUp(config, file);
  show(options, { file, madeAt }, () =>
    paragraphs(
      `Wrote ${file}. It holds the factory's keys, so keep it as you would a password.`,
      config.artifacts.kind === 'folder' ? '' : 'The artifacts are not in it. Back up their store with its own tools.',
    ),
  );
}

export async function restore(name: string, options: GlobalOptions): Promise<void> {
  const config = await loadConfig(options.config);
  const { madeAt, replaced } = await backups.restore(config, resolve(name));
  show(options, { madeAt, replaced }, () =>
    paragraphs(
      `Restored the factory as it was at ${madeAt}. What it has spent, learned and been told since is forgotten. To start it, run \`jidoka up\`.`,
      Object.values(config.projects).some(({ tracker }) => tracker.kind === 'files') &&
        'Card files are not in a backup. Make sure that they are in place first, since a card without its file is dropped.',
      replaced ? `The state that it replaced is in ${replaced}. Delete that when you no longer need it.` : '',
    ),
  );
}
