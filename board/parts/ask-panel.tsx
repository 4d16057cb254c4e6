import { useState } from 'react';
import { messageOf } from '../../domain/faults.ts';
import type { CardView } from '../../domain/schemas/card-view.ts';
import { type Ask, type Choice, choicesFor } from '../../domain/work-item/ask.ts';
import { type Intent, intentOf } from '../../domain/work-item/reply.ts';
import { idOf } from '../state/live.ts';
import { Field, Form, useDraft } from './forms.tsx';
import { Changed, Prose } from './prose.tsx';
import { type Considered, ReplyDialog, replyTo } from './reply-dialog.tsx';
import { Age, Alert, AskBadge, Button, Line } from './small.tsx';

const LABELS = { feedback: 'Give feedback', retry: 'Retry', redraft: 'Redraft the contract', cancel: 'Cancel card' };

function labelOf(choice: Exclude<Choice, 'answer'>, { kind, reason, of }: Ask): string {
  if (choice !== 'approve') return LABELS[choice];
  if (kind !== 'park') return `Approve ${of ?? kind}`;
  if (of) return 'Accept them unchecked';
  if (reason === 'setup_changed') return 'Let it run with the secrets';
  return reason === 'human_step' ? 'It is done' : 'Waive the findings';
}

interface Props {
  card: CardView;
  /** Why the ask cannot be approved yet, such as a diff that is still on its way. */
  notYet?: string;
  onSettled?(ask: Ask): void;
}

/**
 * An ask and the controls that settle it. It replies only to the ask that the reader has seen: when another takes
 * its route, it shows what changed and waits to be told to go on.
 */
export function AskPanel({ card, notYet, onSettled }: Props) {
  const [seen, setSeen] = useState(card.ask);
  const [settled, setSettled] = useState<string | null>(null);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState('');
  const [dialog, setDialog] = useState<Considered | null>(null);
  const [answer, setAnswer] = useDraft(`answer ${idOf(card)}`);

  const { ask } = card;
  const open = seen && seen.id !== settled ? seen : null;
  if (ask && ask.id !== seen?.id && !open) setSeen(ask);
  if (!open) return null;

  async function send(to: Ask, intent: Intent): Promise<void> {
    await replyTo(card, intent, to.id);
    setSettled(to.id);
    setDialog(null);
    onSettled?.(to);
  }

  const choose = async (choice: Choice): Promise<void> => {
    if (choice === 'feedback' || choice === 'cancel') return setDialog(choice);
    if (busy || (choice === 'approve' && notYet)) return;
    setBusy(true);
    setError('');
    await send(open, intentOf(choice)).catch((fault: unknown) => setError(messageOf(fault)));
    setBusy(false);
  };

  function takeUp(): void {
    setSeen(ask);
    setError('');
  }

  const standing = ask?.id === open.id;
  return (
    <section className="ask" aria-label="Ask">
      {ask && (
        <p className="meta">
          <AskBadge ask={ask} />
          <span>
            waiting <Age since={card.askedAt ?? card.changedAt} />
          </span>
        </p>
      )}
      {error && (
        <Alert>
          <Line text={error} />
        </Alert>
      )}
      {standing && <Prose text={ask.text} />}
      {standing && ask.kind === 'question' && (
        <Form submit="Send answer" onSubmit={() => send(open, intentOf('answer', answer)).then(() => setAnswer(''))}>
          <Field label="Your answer" rows={3} value={answer} onChange={setAnswer} />
        </Form>
      )}
      {standing && (
        <div className="buttons">
          {choicesFor(ask).map(
            (choice, route) =>
              choice !== 'answer' && (
                <Button
                  key={choice}
                  className={route === 0 ? 'primary' : choice === 'cancel' ? 'quiet' : ''}
                  aria-disabled={busy || (choice === 'approve' && Boolean(notYet))}
                  title={choice === 'approve' ? notYet : undefined}
                  onClick={() => choose(choice)}
                >
                  {labelOf(choice, ask)}
                </Button>
              ),
          )}
          {ask.reason === 'budget' && <Button onClick={() => setDialog('cap')}>Raise the cap</Button>}
        </div>
      )}
      {!standing && !ask && (
        <Alert tone="plain">
          This ask no longer stands. <Line text={card.status} />
        </Alert>
      )}
      {!standing && ask && (
        <>
          <Alert tone="amber">The card asks something else than when you opened it.</Alert>
          {ask.kind === open.kind ? <Changed before={open.text} after={ask.text} /> : <Prose text={ask.text} />}
          <div className="buttons">
            <Button onClick={takeUp}>Go on to the new ask</Button>
          </div>
        </>
      )}
      {dialog && (
        <ReplyDialog card={card} kind={dialog} send={(intent) => send(open, intent)} onClose={() => setDialog(null)} />
      )}
    </section>
  );
}
