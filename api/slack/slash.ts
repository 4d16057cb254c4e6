import type { App, SlashCommand } from '@slack/bolt';
import { digestMessage, type Message, noteMessage } from '../../adapters/chat/slack/messages.ts';
import { unescaped } from '../../adapters/chat/slack/text.ts';
import { dollars } from '../../domain/budget/usage.ts';
import { UsageError } from '../../domain/faults.ts';
import { refusal } from '../../domain/text/asks.ts';
import { bullets, code, paragraphs } from '../../domain/text/markdown.ts';
import { askTitle } from '../../domain/text/status-update.ts';
import type { Intent } from '../../domain/work-item/reply.ts';
import type { JidokaClient } from '../client.ts';
import { digestOf } from '../overview.ts';
import { apology, type Member, mayApprove, type SlackContext, type SlackProject, senderOf } from './context.ts';
import { listenToForms, runCommand } from './routines.ts';

const LINE = /^(\S*)\s*(?:(?:--|—)project[ =](\S+)\s*)?(.*)$/s;
const VERBS = ['status', 'add', 'feedback', 'run', 'pause', 'resume'] as const;

function help(name: string): string {
  const uses = [
    ['status', 'show what needs you, and what is running'],
    ['status KEY', 'what one card waits for'],
    ['add TITLE', 'file a card. Further lines are its text'],
    ['add --report TITLE', 'ask a question, which ends in a report'],
    ['feedback KEY TEXT', 'tell a card what to change, also while its agent works'],
    ['run [ROUTINE]', 'list the routines, or run one'],
    ['pause [KEY]', 'finish running steps and start no more'],
    ['resume [KEY]', 'continue after a pause'],
  ];
  return paragraphs(
    bullets(uses.map(([use, does]) => `${code(`${name} ${use}`)}: ${does}`)),
    `The project is this channel's. To name another, put ${code('--project NAME')} after the first word. ` +
      "To approve or answer, use the buttons in a card's thread.",
  );
}

/** Any name is taken, so that a second factory in the workspace can have a command of its own. */
export function listenToCommands(app: App, slack: SlackContext): void {
  listenToForms(app, slack);
  app.command(/./, async ({ ack, command, respond }) => {
    await ack();
    const answer = await obey(slack, command).catch((error) => apology(slack, error));
    await respond({ response_type: 'ephemeral', ...(typeof answer === 'string' ? noteMessage(answer) : answer) });
  });
}

/** Only approvers and the project's own channel learn anything of a project, even its name. */
function projectFor(slack: SlackContext, member: Member, channel: string, named?: string): SlackProject {
  const client = slack.client.as(senderOf(member));
  // This throws for someone who may read no project at all.
  const readable = client.chosen().map(({ name }) => name);
  const projects = slack.projects.filter(({ name }) => readable.includes(name));
  const here = projects.filter(({ options }) => options.channel === channel);
  const open = projects.filter((project) => here.includes(project) || mayApprove(project, member));
  const [project, ...others] = named ? open.filter(({ name }) => name === named) : here.length > 0 ? here : open;
  if (project && others.length === 0) return project;
  if (open.length === 0)
    throw new UsageError("This is not a project's channel, and you are not an approver of any project.");
  const names = open.map(({ name }) => name).sort();
  throw new UsageError(`Name one of ${names.join(', ')}: put ${code('--project NAME')} after the first word.`);
}

async function obey(slack: SlackContext, command: SlashCommand): Promise<Message | string> {
  const [, word = '', named, rest = ''] = LINE.exec(unescaped(command.text).trim()) ?? [];
  const verb = VERBS.find((known) => known === word.toLowerCase());
  if (!verb) return help(command.command);
  const member = { id: command.user_id, name: command.user_name };
  const client = slack.client.as(senderOf(member));
  const chosen = projectFor(slack, member, command.channel_id, named);
  const project = chosen.name;
  if (verb === 'status')
    return rest ? statusOf(client, project, rest) : digestMessage(await digestOf(client, { project }));
  if (!mayApprove(chosen, member)) return refusal.stranger(senderOf(member).name);

  if (verb === 'run') return runCommand(slack, client, { project, name: rest }, command);
  const id = `slack:${command.trigger_id}`;
  if (verb === 'add') {
    const [flag = ''] = /^(?:--|—)report\b */.exec(rest) ?? [];
    const [title = '', ...lines] = rest.slice(flag.length).split(/\r?\n/);
    if (!title) return `A card needs a title: ${code(`${command.command} add TITLE`)}`;
    const card = await client.add({ title, body: lines.join('\n').trim(), report: flag !== '', project, id });
    return `Filed ${card.key}. Its thread is on its way.`;
  }
  async function reply(key: string, intent: Intent): Promise<string> {
    const { status, text } = await client.reply({ project, key }, intent, { id, tellInChat: true });
    return `${key}: ${status === 'accepted' ? '' : `${status}. `}${text}`;
  }
  if (verb === 'feedback') {
    const [, key, text] = /^(\S+)\s+(.+)$/s.exec(rest) ?? [];
    if (!key || !text)
      return `Name the card, and say what should change: ${code(`${command.command} feedback KEY TEXT`)}`;
    return reply(key, { kind: 'feedback', text });
  }
  if (rest) return reply(rest, { kind: 'control', action: verb });
  await client.pause(verb === 'pause' ? 'soon' : 'no', project);
  slack.log.info(`${project} was ${verb}d by ${senderOf(member).name} (slack).`);
  if (verb === 'resume') return `${project} is resumed.`;
  const steps = (await client.cards(project, { ended: 0 })).flatMap(({ working, key, status }) =>
    working ? `${key}: ${status}` : [],
  );
  return paragraphs(
    `${project} is paused.`,
    steps.length > 0 ? `These steps finish first:\n${bullets(steps)}` : 'No step is running.',
  );
}

async function statusOf(client: JidokaClient, project: string, key: string): Promise<string> {
  const { title, stage, status, costUsd, pullRequest, ask } = await client.card({ project, key });
  return paragraphs(
    `${key}: ${title}`,
    `${code(stage)} ${status} Cost so far: ${dollars(costUsd)}.`,
    pullRequest && `Pull request: ${pullRequest}`,
    ask && paragraphs(askTitle(ask), ask.text, "The buttons are in the card's thread."),
  );
}
