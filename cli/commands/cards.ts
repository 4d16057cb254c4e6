import { happenings } from '../../api/logs.ts';
import { readTextFile } from '../../config/load.ts';
import { UsageError } from '../../domain/faults.ts';
import { cardCommand } from '../../domain/text/commands.ts';
import { type AttachOptions, withAttached } from '../attach.ts';
import { happeningPrinter } from '../card-text.ts';
import { type GlobalOptions, print, show } from '../output.ts';
import { withCards } from '../session.ts';

export async function add(
  title: string,
  options: GlobalOptions & AttachOptions & { body?: string; report?: boolean },
): Promise<void> {
  const { body = '', report, project } = options;
  const card = await withCards(options, async (client) =>
    client.add({ title, body: await withAttached(client, body, options), report, project }),
  );
  show(options, card, ({ key }) => `Filed ${key}. Follow it with \`${cardCommand('logs', key, '-f')}\`.`);
}

export async function revert(key: string, options: GlobalOptions): Promise<void> {
  const card = await withCards(options, (client) => client.revert({ key, project: options.project }));
  show(options, card, () =>
    card.stage === 'done'
      ? `${card.key} has reverted ${key} already.`
      : `${card.key} reverts ${key}. Follow it with \`${cardCommand('logs', card.key, '-f')}\`.`,
  );
}

export async function plan(file: string, options: GlobalOptions & { title?: string }): Promise<void> {
  const brief = await readTextFile(file);
  const { title, project } = options;
  const card = await withCards(options, (client) => client.plan({ brief, title, project }));
  show(options, card, ({ key }) => `Filed the plan ${key}. See how it stands with \`${cardCommand('status', key)}\`.`);
}

export function logs(key: string, options: GlobalOptions & { follow?: boolean }): Promise<void> {
  const ref = { key, project: options.project };
  if (options.json && options.follow) throw new UsageError('--json prints one value, so it cannot --follow.');
  return withCards(options, async (client) => {
    if (options.json) return show(options, (await client.details(ref)).story, String);
    const printHappening = happeningPrinter();
    let standing = '';
    for await (const happening of happenings(client, ref, options)) {
      printHappening(happening);
      if (happening.kind === 'caughtUp') standing = `${happening.view.key}: ${happening.view.status}`;
    }
    print(standing);
  });
}

export async function diff(key: string, options: GlobalOptions): Promise<void> {
  const patch = await withCards(options, (client) => client.diff({ key, project: options.project }));
  show(options, patch, (text) => text.trimEnd());
}
