// `/jidoka run`, and the form for a routine's inputs.
import type { App, SlashCommand } from '@slack/bolt';
import type { InputBlock, ModalView } from '@slack/web-api';
import * as z from 'zod';
import { plain } from '../../adapters/chat/slack/text.ts';
import type { RoutineInput } from '../../domain/schemas/upkeep-view.ts';
import { refusal } from '../../domain/text/asks.ts';
import { bullets, code, fenced, paragraphs } from '../../domain/text/markdown.ts';
import { type Declared, judgeInputs, LONGEST_INPUT } from '../../domain/upkeep/routine-inputs.ts';
import type { JidokaClient } from '../client.ts';
import { controlRoutine, type WantedRun } from '../routines.ts';
import { apology, mayApprove, type SlackContext, senderOf, tell } from './context.ts';

const FORM = 'jidoka:run';
const Carried = z.object({ project: z.string(), name: z.string(), channel: z.string() });

async function start(client: JidokaClient, wanted: WantedRun): Promise<string> {
  await controlRoutine(client, wanted, 'run');
  return `${wanted.name} has started. If it files a card, that gets a thread.`;
}

/** Lists the routines, runs one, or opens its form. */
export async function runCommand(
  slack: SlackContext,
  client: JidokaClient,
  { project, name }: { project: string; name: string },
  { command, trigger_id, channel_id: channel }: SlashCommand,
): Promise<string> {
  const routines = Object.entries(client.project(project).options.routines);
  const [, routine] = routines.find(([known]) => known === name) ?? [];
  if (!routine) {
    const uses = bullets(routines.map(([known]) => code(`${command} run ${known}`)));
    return uses ? paragraphs('Name a routine:', uses) : `${project} has no routines.`;
  }
  client.require('operate', project);
  const { inputs = {} } = routine;
  if (Object.keys(inputs).length === 0) return start(client, { project, name, id: `slack:${trigger_id}` });
  const view = formFor({ project, name, channel }, inputs);
  await slack.api.call('views.open', (web) => web.views.open({ trigger_id, view }));
  return `Fill in the form to run ${name}.`;
}

export function listenToForms(app: App, slack: SlackContext): void {
  app.view(FORM, async ({ ack, body: { user: member }, view }) => {
    const { project, name, channel } = Carried.parse(JSON.parse(view.private_metadata));
    const fields = Object.entries(view.state.values).map(([key, block]) => [key, block[key]] as const);
    const inputs = Object.fromEntries(
      fields.map(([key, field]) => [key, field?.selected_option?.value ?? field?.value ?? '']),
    );
    const client = slack.client.as(senderOf(member));
    const chosen = slack.projects.find((known) => known.name === project);
    const allowed = chosen && mayApprove(chosen, member);
    const declared = allowed && slack.client.project(project).options.routines[name]?.inputs;
    const wrong = declared
      ? [...judgeInputs(declared, inputs).problems].filter(([key]) => Object.hasOwn(inputs, key))
      : [];
    if (wrong.length > 0) return ack({ response_action: 'errors', errors: Object.fromEntries(wrong) });
    await ack();

    // The form has closed, so a refusal holds the only copy of what they wrote.
    const written = fenced(
      Object.entries(inputs)
        .map((pair) => pair.join(': '))
        .join('\n'),
    );
    const text = allowed
      ? await start(client, { project, name, inputs, id: `slack:${view.id}` }).catch((error) =>
          paragraphs(apology(slack, error), `You wrote:\n${written}`),
        )
      : refusal.stranger(senderOf(member).name);
    await tell(slack, { member, channel }, text);
  });
}

function formFor(carried: z.infer<typeof Carried>, inputs: Declared): ModalView {
  return {
    type: 'modal',
    callback_id: FORM,
    private_metadata: JSON.stringify(carried),
    title: plain(`Run ${carried.name}`, 24),
    submit: plain('Run', 24),
    close: plain('Back', 24),
    blocks: Object.entries(inputs).map(([name, input]) => fieldFor(name, input)),
  };
}

function fieldFor(name: string, input: RoutineInput): InputBlock {
  const usual = String(input.default ?? '');
  const choices = input.type === 'boolean' ? ['true', 'false'] : input.choices;
  const option = (value: string) => ({ text: plain(value, 75), value });
  return {
    type: 'input',
    block_id: name,
    label: plain(name, 150),
    optional: input.default !== undefined,
    ...(input.description && { hint: plain(input.description, 2000) }),
    element: choices
      ? {
          type: 'static_select',
          action_id: name,
          options: choices.map(option),
          ...(usual && { initial_option: option(usual) }),
        }
      : {
          type: 'plain_text_input',
          action_id: name,
          max_length: LONGEST_INPUT,
          ...(usual && { initial_value: usual }),
        },
  };
}
