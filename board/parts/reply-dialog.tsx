import { useState } from 'react';
import { dollars } from '../../domain/budget/usage.ts';
import type { CardView } from '../../domain/schemas/card-view.ts';
import { type Intent, intentOf } from '../../domain/work-item/reply.ts';
import { idOf } from '../state/live.ts';
import { notify } from '../state/notices.ts';
import { sendReply } from '../state/replies.ts';
import { Dialog, Field, useDraft } from './forms.tsx';

/** The replies that take some text, or a second thought. */
export type Considered = 'feedback' | 'cancel' | 'restart' | 'cap';

/** Throws the card's refusal. */
export async function replyTo(card: CardView, intent: Intent, askId?: string): Promise<void> {
  const { status, text } = await sendReply(card, intent, askId);
  if (status === 'refused') throw new Error(text);
  notify(`${card.key}: ${text}`);
}

interface Props {
  card: CardView;
  kind: Considered;
  send(intent: Intent): Promise<void>;
  onClose(): void;
}

export function ReplyDialog({ card, kind, send, onClose }: Props) {
  const [text, setText] = useDraft(`feedback ${idOf(card)}`);
  const [cap, setCap] = useState('');

  if (kind === 'feedback') {
    const submit = () => send(intentOf(kind, text)).then(() => setText(''));
    return (
      <Dialog title={`Feedback on ${card.key}`} submit="Send feedback" onSubmit={submit} onClose={onClose}>
        <Field label="What should change?" rows={6} value={text} onChange={setText} />
        {card.mergedCommit && <p className="faint">This card is merged, so your feedback files a follow-up.</p>}
      </Dialog>
    );
  }
  if (kind === 'cap') {
    const submit = () => send({ kind: 'control', action: 'retry', cardUsd: Number(cap) });
    return (
      <Dialog title={`Raise the cap of ${card.key}`} submit="Set the cap and retry" onSubmit={submit} onClose={onClose}>
        <label className="field">
          New cap in dollars. It has spent {dollars(card.costUsd)}.
          <input type="number" required min="0.01" step="any" value={cap} onChange={(e) => setCap(e.target.value)} />
        </label>
      </Dialog>
    );
  }
  const [verb, effect] =
    kind === 'cancel'
      ? ['Cancel', 'It is dropped, and nothing of it is merged.']
      : ['Restart', 'Its work is thrown away, and it starts again from the base under the same contract.'];
  const submit = () => send({ kind: 'control', action: kind });
  return (
    <Dialog title={`${verb} ${card.key}?`} submit={`${verb} the card`} danger onSubmit={submit} onClose={onClose}>
      <p>{effect}</p>
    </Dialog>
  );
}
