import type { Proposal } from '../../domain/detect/proposals.ts';
import { PermanentError } from '../../domain/faults.ts';
import { Commands } from '../../domain/schemas/outputs.ts';
import { fenced } from '../../domain/text/markdown.ts';
import { withoutSetUp } from '../gate/proof.ts';
import { checkoutFor } from '../workspace/checkouts.ts';
import type { LocalContext } from '../workspace/context.ts';
import { setUpFresh, tearDownCheckout } from '../workspace/set-up.ts';
import { askAgent, read } from './agent.ts';
import { render } from './prompt.ts';

/** One turn, in which an agent works out the set-up and the gate. `tried` says what the rules found, and how that went. */
export async function findGate(
  context: LocalContext,
  base: string,
  { capUsd, tried }: { capUsd: number; tried: string },
  spent: (usd: number) => void,
): Promise<Proposal> {
  const checkout = await checkoutFor(context, 'work');
  const { charter, at } = await withoutSetUp(context, base);
  await setUpFresh(context, checkout, charter, at);
  const turn = { role: 'setup', key: 'init', title: 'Find the set-up and the gate', body: '' } as const;
  const prompt = render('setup', { tried: tried && fenced(tried) });
  const { ending, usage } = await askAgent(context, { ...turn, prompt, capUsd }, () => {});
  spent(usage.costUsd);
  await tearDownCheckout(context, checkout);

  const said = read(Commands, ending);
  if (said.kind === 'fits') return { ...said.value, source: 'the agent' };
  const why =
    said.kind === 'failed' ? said.message : said.kind === 'accountStopped' ? said.stop.text : `It was ${said.kind}.`;
  throw new PermanentError(`The agent gave no commands. ${why}`);
}
