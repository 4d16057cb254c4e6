import type { App, BlockButtonAction } from '@slack/bolt';
import type { KnownBlock } from '@slack/web-api';
import { noteMessage, type Target } from '../../adapters/chat/slack/messages.ts';
import { fenced, paragraphs } from '../../domain/text/markdown.ts';
import { refusal } from '../../domain/text/refusals.ts';
import type { Choice } from '../../domain/work-item/ask.ts';
import { type Intent, intentOf } from '../../domain/work-item/reply.ts';
import { apology, type Member, mayApprove, type SlackContext, senderOf } from './context.ts';
import { Carried, DIALOG, dialog, FIELD, needsDialog, readDialog, TargetValue } from './dialogs.ts';

const AT_ONCE: Choice[] = ['approve', 'retry', 'redraft', 'cancel'];

/** Who clicked, and where they are told what came of it. */
interface Clicker {
  member: Member;
  channel: string;
  thread?: string;
}

/** Turns clicks and dialogs into replies. The card edits the message itself, as it does when settled elsewhere. */
export function listenToClicks(app: App, slack: SlackContext): void {
  async function tell({ member, channel, thread }: Clicker, markdown: string): Promise<void> {
    await slack.api.call('chat.postEphemeral', (web) =>
      web.chat.postEphemeral({ channel, user: member.id, thread_ts: thread, ...noteMessage(markdown), parse: 'none' }),
    );
  }

  /** Why this member may not reply to this card, if they may not. */
  function barred(member: Member, target: Target): string | null {
    const project = slack.projects.find(({ name }) => name === target.project);
    if (!project) return `This factory has no project ${target.project} in Slack, so nothing was done.`;
    return mayApprove(project, member) ? null : refusal.stranger(senderOf(member).name);
  }

  async function reply(clicker: Clicker, target: Target, intent: Intent, id: string): Promise<void> {
    const { status, text } = await slack.client
      .reply(target, intent, { by: senderOf(clicker.member), askId: target.askId, id })
      .catch((error) => ({ status: 'refused', text: apology(slack, error) }));
    // The dialog has closed, so this is the only copy of what they wrote.
    const written = 'text' in intent && `You wrote:\n${fenced(intent.text)}`;
    if (status === 'refused') await tell(clicker, paragraphs(`Refused. ${text}`, written));
    else if (status === 'queued') await tell(clicker, paragraphs(`Queued. ${text}`, written));
    else if (written) await tell(clicker, text);
  }

  app.action<BlockButtonAction>(/^jidoka:/, async ({ ack, action, body }) => {
    await ack();
    const target = TargetValue.parse(JSON.parse(action.value ?? '{}'));
    const press = action.action_id.slice('jidoka:'.length);
    const member = { id: body.user.id, name: body.user.username };
    const place = { channel: String(body.channel?.id), thread: body.message?.thread_ts };
    const clicker = { member, ...place };
    const why = barred(member, target);
    if (why) return tell(clicker, why);

    const choice = AT_ONCE.find((known) => known === press);
    if (choice) return reply(clicker, target, intentOf(choice), `slack:${member.id}:${action.action_ts}`);
    if (!needsDialog(press)) return;
    // A trigger lasts three seconds, so the dialog opens before the card is asked anything.
    const blocks: KnownBlock[] = body.message?.blocks ?? [];
    const view = dialog(
      { purpose: press, target, ...place },
      blocks.filter(({ type }) => type === 'rich_text'),
    );
    await slack.api
      .call('views.open', (web) => web.views.open({ trigger_id: body.trigger_id, view }))
      .catch((error) => tell(clicker, `The dialog did not open. Click again. ${apology(slack, error)}`));
  });

  app.view(DIALOG, async ({ ack, body, view }) => {
    const { purpose, target, ...place } = Carried.parse(JSON.parse(view.private_metadata));
    const member = { id: body.user.id, name: body.user.name };
    const intent = barred(member, target) ?? readDialog(purpose, view.state.values[FIELD]?.[FIELD]?.value ?? '');
    if (typeof intent === 'string') return ack({ response_action: 'errors', errors: { [FIELD]: intent } });
    await ack();
    await reply({ member, ...place }, target, intent, `slack:${view.id}`);
  });
}
