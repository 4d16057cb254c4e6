import { digestOf, recapOf } from '../../api/digest.ts';
import { readSince } from '../../domain/reports/since.ts';
import { digestText, recapText } from '../../domain/text/digest.ts';
import { type GlobalOptions, show } from '../output.ts';
import { withClient } from '../session.ts';

export function digest(options: GlobalOptions & { since?: string }): Promise<void> {
  const { project } = options;
  const since = options.since === undefined ? null : readSince(options.since, Date.now());
  return withClient(options, async (client) =>
    since === null
      ? show(options, await digestOf(client, { project }), digestText)
      : show(options, await recapOf(client, { project, since }), recapText),
  );
}
