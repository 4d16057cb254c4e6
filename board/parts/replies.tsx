// The replies that take some text or a second thought, and how any reply is sent.
import { useState } from 'react';
import { dollars } from '../../domain/budget/usage.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { type Intent, intentOf } from '../../domain/work-item/reply.ts';
import { coolDown } from '../state/cool-down.ts';
import { createStore, notify } from '../state/page.ts';
import { sendReply } from '../state/server.ts';
import { useAttachments } from './attach.tsx';
import { Dialog, Field, Form, useDraft } from './forms.tsx';

export type Considered = 'feedback' | 'cancel' | 'restart' | 'cap';

/** The ask that this tab last replied to, from whichever form. */
export const repliedTo = createStore<string | null>(null);

/** Throws the card's refusal. */
export async function replyTo(card: CardView, intent: Intent, askId?: string): Promise<void> {
  const { status, text } = await sendReply(card, intent, askId);
  if (status === 'refused') throw new Error(text);
  if (askId) {
    repliedTo.set(askId);
    coolDown();
  }
  notify(`${card.key}: ${text}`);
}

/** Feedback files a follow-up, which is paid for, only from a form that said so when it opened. */
export function useFeedback({ mergedCommit, stage }: CardView): {
  followsUp: boolean;
  feedbackOf(text: string): Intent;
} {
  const [followsUp] = useState(Boolean(mergedCommit) || stage === 'done');
  return { followsUp, feedbackOf: (text) => ({ kind: 'feedback', text, unlessMerged: !followsUp }) };
}

interface Props {
  card: CardView;
  send(intent: Intent): Promise<void>;
  onClose(): void;
}

export function AnswerForm({ card, askId, send }: Omit<Props, 'onClose'> & { askId: string }) {
  const [answer, setAnswer] = useDraft(`answer ${card.life} ${askId}`);
  const [files, withFiles] = useAttachments(card.project);
  const submit = async () => send(intentOf('answer', await withFiles(answer))).then(() => setAnswer(''));
  return (
    <Form submit="Send answer" onSubmit={submit}>
      <Field label="Your answer" rows={3} value={answer} onChange={setAnswer} />
      {files}
    </Form>
  );
}

/** What was typed for a question that has gone meanwhile. */
export function UnsentAnswer({ card, askId }: { card: CardView; askId: string }) {
  const [answer, setAnswer] = useDraft(`answer ${card.life} ${askId}`);
  const [wasTyped] = useState(answer !== '');
  return wasTyped && <Field label="Your answer, which was not sent" rows={3} value={answer} onChange={setAnswer} />;
}

export function ReplyDialog({ kind, ...props }: Props & { kind: Considered }) {
  if (kind === 'feedback') return <FeedbackDialog {...props} />;
  return kind === 'cap' ? <CapDialog {...props} /> : <EndDialog kind={kind} {...props} />;
}

function FeedbackDialog({ card, send, onClose }: Props) {
  const [text, setText] = useDraft(`feedback ${card.life}`);
  const [files, withFiles] = useAttachments(card.project);
  const { followsUp, feedbackOf } = useFeedback(card);
  const isReport = card.kind === 'report';
  const submit = async () => send(feedbackOf(await withFiles(text))).then(() => setText(''));
  return (
    <Dialog
      title={`Feedback on ${card.key}`}
      submit={followsUp ? (isReport ? 'Have it revised' : 'File a follow-up') : 'Send feedback'}
      onSubmit={submit}
      onClose={onClose}
    >
      <Field label="What should change?" rows={6} value={text} onChange={setText} />
      {files}
      {followsUp && (
        <p className="faint">
          {isReport
            ? 'A new card writes the next revision.'
            : `This ${card.kind} is merged, so your feedback becomes a new card.`}
        </p>
      )}
    </Dialog>
  );
}

function CapDialog({ card, send, onClose }: Props) {
  const [cap, setCap] = useState('');
  const submit = () => send({ kind: 'control', action: 'retry', cardUsd: Number(cap) });
  return (
    <Dialog title={`Raise the cap of ${card.key}`} submit="Set the cap and retry" onSubmit={submit} onClose={onClose}>
      <label className="field">
        New cap in dollars. It has spent {dollars(card.totalUsd)}.
        <input type="number" required min="0.01" step="any" value={cap} onChange={(e) => setCap(e.target.value)} />
      </label>
    </Dialog>
  );
}

function effectOf(kind: 'cancel' | 'restart', card: CardView): string {
  if (kind === 'restart') return 'Its work is thrown away, and it starts again from the base under the same contract.';
  if (card.kind === 'plan') return 'It is dropped with its open cards. Those of its cards that are merged stay merged.';
  return `It is dropped, and ${card.kind === 'report' ? 'no report is kept' : 'nothing of it is merged'}.`;
}

function EndDialog({ card, kind, send, onClose }: Props & { kind: 'cancel' | 'restart' }) {
  const verb = kind === 'cancel' ? 'Cancel' : 'Restart';
  const submit = () => send({ kind: 'control', action: kind });
  return (
    <Dialog
      title={`${verb} ${card.key}?`}
      submit={`${verb} the ${card.kind}`}
      danger
      onSubmit={submit}
      onClose={onClose}
    >
      <p>{effectOf(kind, card)}</p>
    </Dialog>
  );
}
