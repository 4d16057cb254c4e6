import type { CardClient } from '../../api/api-client.ts';
import { short } from '../../domain/card/work.ts';
import { messageOf } from '../../domain/faults.ts';
import { paragraphs } from '../../domain/text/markdown.ts';
import { planText } from '../../domain/text/plan.ts';
import { ENDED_SHOWN, hasEnded } from '../../domain/work-item/stage.ts';
import { runningConfig } from '../../workers/running-config.ts';
import { isRemote, ownServer, remote } from '../api-clients.ts';
import { cardsText, cardText, reportText } from '../card-text.ts';
import { complain, type GlobalOptions, print, show } from '../output.ts';

type Options = GlobalOptions & { all?: boolean };

/** A running server answers sooner than this process could load Temporal's client. If it fails, Temporal is asked. */
export async function status(key: string | undefined, options: Options): Promise<void> {
  const job = (client: CardClient): Promise<void> =>
    key === undefined ? showAll(client, options) : showOne(client, key, options);
  if (isRemote(options)) return job(await remote());
  const config = await runningConfig(complain, options.config);

  async function askTemporal(): Promise<void> {
    const [{ connected }, { wire }] = await Promise.all([import('../session.ts'), import('../../workers/projects.ts')]);
    return connected(await wire(config), job);
  }
  return ownServer(config).then((server) => (server ? job(server).catch(askTemporal) : askTemporal()), askTemporal);
}

async function showOne(client: CardClient, key: string, options: Options): Promise<void> {
  const card = await client.card({ key, project: options.project });
  if (card.kind === 'report' && card.stage === 'done' && !options.json) {
    // A workflow that was stopped from outside may have left none.
    return print(paragraphs(cardText(card), await client.report(card).then(reportText, messageOf)));
  }
  if (card.kind !== 'plan') return show(options, card, cardText);
  const plan = await client.planView(card);
  // An ask to approve the plan sets it out already.
  show(options, { ...card, report: plan }, () =>
    paragraphs(cardText(card), card.ask?.kind !== 'contract' && planText(plan)),
  );
}

async function showAll(client: CardClient, options: Options): Promise<void> {
  const { project } = options;
  const ended = options.all || options.json ? undefined : ENDED_SHOWN.status;
  const [cards, projects] = await Promise.all([client.cards(project, { ended }), client.projects(project)]);
  const notices = projects.flatMap(({ name, paused, redBase, alarms }) => [
    ...alarms.map((alarm) => `${name}: ${alarm}`),
    paused !== 'no' && `${name} is paused. To continue, run \`jidoka resume\`.`,
    redBase && `The base of ${name} is red at ${short(redBase.commit)}.`,
  ]);
  const isCut = ended !== undefined && cards.filter(({ stage }) => hasEnded(stage)).length >= ended;
  const older = isCut && 'Cards that ended earlier are left out. `jidoka status --all` lists them.';
  show(options, cards, () => paragraphs(cardsText(cards), older, ...notices));
}
