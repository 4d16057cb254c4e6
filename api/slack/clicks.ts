import type { App, BlockButtonAction, UploadedFile } from '@slack/bolt';
import type { KnownBlock, ModalView } from '@slack/web-api';
import * as z from 'zod';
import type { Target } from '../../adapters/chat/slack/messages.ts';
import { plain } from '../../adapters/chat/slack/text.ts';
import { refusal } from '../../domain/text/asks.ts';
import { fenced, paragraphs } from '../../domain/text/markdown.ts';
import type { Choice } from '../../domain/work-item/ask.ts';
import { type Intent, intentOf } from '../../domain/work-item/reply.ts';
import { apology, type Member, mayApprove, type Recipient, type SlackContext, senderOf, tell } from './context.ts';

const AT_ONCE: Choice[] = ['approve', 'retry', 'redraft', 'cancel'];

/** Turns clicks and dialogs into replies. The card edits the message itself, as it does when settled elsewhere. */
export function listenToClicks(app: App, slack: SlackContext): void {
  /** Why this member may not reply to this card, if they may not. */
  function barred(member: Member, target: Target): string | null {
    const project = slack.projects.find(({ name }) => name === target.project);
    if (!project) return `This factory has no project ${target.project} in Slack, so nothing was done.`;
    return mayApprove(project, member) ? null : refusal.stranger(senderOf(member).name);
  }

  async function reply(
    clicker: Recipient,
    target: Target,
    intent: Intent,
    id: string,
    files: UploadedFile[] = [],
  ): Promise<void> {
    const client = slack.client.as(senderOf(clicker.member));
    async function withFiles(): Promise<Intent> {
      if (!('text' in intent)) return intent;
      const store = async ({ name, url_private }: UploadedFile): Promise<string> =>
        (await client.attach({ ...(await slack.api.download(url_private)), name }, target.project)).line;
      return { ...intent, text: paragraphs(intent.text, ...(await Promise.all(files.map(store)))) };
    }
    const { status, text } = await withFiles()
      .then((whole) => client.reply(target, whole, { askId: target.askId, id, tellInChat: true }))
      .catch((error) => ({ status: 'refused', text: apology(slack, error) }));
    // The dialog has closed, so this is the only copy of what they wrote.
    const written = 'text' in intent && `You wrote:\n${fenced(intent.text)}`;
    if (status === 'refused') await tell(slack, clicker, paragraphs(`Refused. ${text}`, written));
    else if (status === 'queued') await tell(slack, clicker, paragraphs(`Queued. ${text}`, written));
    else if (written) await tell(slack, clicker, text);
  }

  app.action<BlockButtonAction>(/^jidoka:/, async ({ ack, action, body }) => {
    await ack();
    const target = TargetValue.parse(JSON.parse(action.value ?? '{}'));
    const press = action.action_id.slice('jidoka:'.length);
    const member = { id: body.user.id, name: body.user.username };
    const origin = { channel: String(body.channel?.id), thread: body.message?.thread_ts };
    const clicker = { member, ...origin };
    const why = barred(member, target);
    if (why) return tell(slack, clicker, why);

    const choice = AT_ONCE.find((known) => known === press);
    if (choice) return reply(clicker, target, intentOf(choice), `slack:${member.id}:${action.action_ts}`);
    if (!needsDialog(press)) return;
    // A trigger lasts three seconds, so the dialog opens before the card is asked anything.
    const blocks: KnownBlock[] = body.message?.blocks ?? [];
    const view = dialog(
      { purpose: press, target, ...origin },
      blocks.filter(({ type }) => type === 'rich_text'),
      press !== 'raise' && (await slack.api.readsFiles().catch(() => false)),
    );
    await slack.api
      .call('views.open', (web) => web.views.open({ trigger_id: body.trigger_id, view }))
      .catch((error) => tell(slack, clicker, `The dialog did not open. Click again. ${apology(slack, error)}`));
  });

  app.view(DIALOG, async ({ ack, body, view }) => {
    const { purpose, target, ...origin } = Carried.parse(JSON.parse(view.private_metadata));
    const member = { id: body.user.id, name: body.user.name };
    const intent = barred(member, target) ?? readDialog(purpose, view.state.values[FIELD]?.[FIELD]?.value ?? '');
    if (typeof intent === 'string') return ack({ response_action: 'errors', errors: { [FIELD]: intent } });
    await ack();
    await reply(
      { member, ...origin },
      target,
      intent,
      `slack:${view.id}`,
      view.state.values[FILES]?.[FILES]?.files ?? [],
    );
  });
}

const DIALOG = 'jidoka:dialog';
const FIELD = 'text';
const FILES = 'files';
const FILES_BLOCK: KnownBlock = {
  type: 'input',
  block_id: FILES,
  optional: true,
  label: plain('Screenshots or files', 150),
  element: { type: 'file_input', action_id: FILES },
};

const DIALOGS = {
  answer: { title: 'Answer', label: 'Your answer' },
  feedback: { title: 'Give feedback', label: 'What should change?' },
  raise: { title: 'Raise the cap', label: 'The most that this card may spend, in dollars' },
};
type Purpose = keyof typeof DIALOGS;

const needsDialog = (press: string): press is Purpose => Object.hasOwn(DIALOGS, press);

const TargetValue = z.object({
  project: z.string(),
  key: z.string(),
  askId: z.string(),
}) satisfies z.ZodType<Target>;

/** What a dialog carries from the click that opened it. */
const Carried = z.object({
  purpose: z.enum(['answer', 'feedback', 'raise']),
  target: TargetValue,
  channel: z.string(),
  thread: z.string().optional(),
});
type Carried = z.infer<typeof Carried>;

/** `shown` is the ask's text, as the clicked message had it. */
export function dialog(carried: Carried, shown: ModalView['blocks'], takesFiles = false): ModalView {
  const { title, label } = DIALOGS[carried.purpose];
  return {
    type: 'modal',
    callback_id: DIALOG,
    private_metadata: JSON.stringify(carried),
    title: plain(title, 24),
    submit: plain('Send', 24),
    close: plain('Back', 24),
    blocks: [
      { type: 'header', text: plain(carried.target.key, 150) },
      ...shown,
      {
        type: 'input',
        block_id: FIELD,
        label: plain(label, 150),
        element: {
          type: 'plain_text_input',
          action_id: FIELD,
          multiline: carried.purpose !== 'raise',
          focus_on_load: true,
        },
      },
      ...(takesFiles ? [FILES_BLOCK] : []),
    ],
  };
}

/** What the person means, or what is wrong with what they typed. */
function readDialog(purpose: Purpose, text: string): Intent | string {
  if (purpose !== 'raise') return text.trim() ? intentOf(purpose, text) : 'Write something.';
  const cardUsd = /^\$?\d+(\.\d+)?$/.test(text.trim()) ? Number(text.replace('$', '')) : 0;
  if (!(cardUsd > 0 && Number.isFinite(cardUsd))) return 'Give an amount in dollars, such as 100.';
  return { kind: 'control', action: 'retry', cardUsd };
}
