import type { ModalView } from '@slack/web-api';
import * as z from 'zod';
import type { Target } from '../../adapters/chat/slack/messages.ts';
import { plain } from '../../adapters/chat/slack/text.ts';
import { type Intent, intentOf } from '../../domain/work-item/reply.ts';

export const DIALOG = 'jidoka:dialog';
export const FIELD = 'text';

const DIALOGS = {
  answer: { title: 'Answer', label: 'Your answer' },
  feedback: { title: 'Give feedback', label: 'What should change?' },
  raise: { title: 'Raise the cap', label: 'The most that this card may spend, in dollars' },
};
type Purpose = keyof typeof DIALOGS;

export const needsDialog = (press: string): press is Purpose => Object.hasOwn(DIALOGS, press);

export const TargetValue = z.object({
  project: z.string(),
  key: z.string(),
  askId: z.string(),
}) satisfies z.ZodType<Target>;

/** What a dialog carries from the click that opened it. */
export const Carried = z.object({
  purpose: z.enum(['answer', 'feedback', 'raise']),
  target: TargetValue,
  channel: z.string(),
  thread: z.string().optional(),
});
export type Carried = z.infer<typeof Carried>;

/** `shown` is the ask's text, as the clicked message had it. */
export function dialog(carried: Carried, shown: ModalView['blocks']): ModalView {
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
    ],
  };
}

/** What the person means, or what is wrong with what they typed. */
export function readDialog(purpose: Purpose, text: string): Intent | string {
  if (purpose !== 'raise') return text.trim() ? intentOf(purpose, text) : 'Write something.';
  const cardUsd = /^\$?\d+(\.\d+)?$/.test(text.trim()) ? Number(text.replace('$', '')) : 0;
  if (!(cardUsd > 0 && Number.isFinite(cardUsd))) return 'Give an amount in dollars, such as 100.';
  return { kind: 'control', action: 'retry', cardUsd };
}
