import type { JidokaClient } from '../../api/client.ts';
import { connectTo } from '../../workers/connect.ts';
import { askAtPrompt, atTerminal, attend } from '../attend.ts';
import { headline } from '../card-text.ts';
import { complain, type GlobalOptions, show } from '../output.ts';
import { clientOf, runningWiring } from '../session.ts';
import { askedToStop, runUntil, startParts } from './parts.ts';

type Options = GlobalOptions & { body?: string };

/** Uses the factory that is running. Where none is, it runs one for as long as the card takes. */
export async function run(title: string, options: Options): Promise<void> {
  const wiring = await runningWiring(options);
  const line = await connectTo(wiring).catch(() => null);
  try {
    const client = line && clientOf(wiring, line.gateway);
    if (client && (await client.hosts()).some(({ alive }) => alive)) return await carry(client, title, options);
  } finally {
    await line?.close();
  }
  const asked = askedToStop().then(() => {
    process.exitCode = 1;
  });
  const factory = await startParts(wiring);
  await runUntil(Promise.race([asked, carry(clientOf(wiring, factory.gateway), title, options)]), factory);
  if (process.exitCode) complain('Jidoka has stopped. A card that has not ended goes on at the next `jidoka up`.');
}

async function carry(client: JidokaClient, title: string, options: Options): Promise<void> {
  const filed = await client.add({ title, body: options.body, project: options.project });
  const attendant = atTerminal() && !options.json ? askAtPrompt : async () => null;
  const card = await attend(client, filed, attendant, options.json);
  if (card.stage !== 'done') process.exitCode = 1;
  show(options, card, headline);
}
