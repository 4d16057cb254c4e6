import { type ReactNode, useRef, useState } from 'react';
import { messageOf } from '../../domain/faults.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { plural } from '../../domain/text/markdown.ts';
import { APPROVAL_LABELS, type Ask, type Choice, choicesFor } from '../../domain/work-item/ask.ts';
import { type Intent, intentOf } from '../../domain/work-item/reply.ts';
import { EditContractButton } from '../card/edit-contract.tsx';
import { MergeAsk } from '../card/evidence.tsx';
import { RaiseBudget } from '../costs/raise.tsx';
import { coolDown, coolingDown } from '../state/cool-down.ts';
import { routeTo } from '../state/page.ts';
import { isWritten, useReview } from '../state/review.ts';
import { useMay, useMayChoose } from '../state/rights.ts';
import { useShortcut } from './forms.tsx';
import { Changed, Prose } from './prose.tsx';
import { AnswerForm, type Considered, ReplyDialog, repliedTo, replyTo, UnsentAnswer } from './replies.tsx';
import { Age, Alert, AskBadge, Badge, Button, Line, Link } from './small.tsx';

const LABELS = { feedback: 'Give feedback', retry: 'Retry', redraft: 'Redraft the contract' };

function labelOf(choice: Exclude<Choice, 'answer'>, { kind, reason, of }: Ask): string {
  if (choice === 'cancel') return `Cancel ${of ?? 'card'}`;
  if (choice !== 'approve') return LABELS[choice];
  if (!reason) return `Approve ${of ?? kind}`;
  return of ? 'Accept them unchecked' : (APPROVAL_LABELS[reason] ?? 'Approve');
}

export const isOfTheContract = ({ kind, reason }: Ask): boolean =>
  kind === 'contract' || reason === 'plan_wrong' || reason === 'out_of_scope';

interface Props {
  card: CardView;
  /** What the ask is about, such as its diff, is not on the page, so it cannot be approved. */
  notYet?: boolean;
  /** Set where that is more than a moment's wait. */
  whyNot?: string;
  onSettled?(ask: Ask): void;
}

/**
 * An ask and the controls that settle it. It replies only to the ask that the reader has seen: when another takes
 * its place, it shows what changed and waits to be told to go on.
 */
export function AskPanel({ card, notYet, whyNot, onSettled }: Props) {
  const [seen, setSeen] = useState(card.ask);
  const [settled, setSettled] = useState<string | null>(null);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState('');
  const [dialog, setDialog] = useState<Considered | null>(null);

  const { ask } = card;
  const endedByReader = repliedTo.use((id) => id === seen?.id && id !== ask?.id);
  const open = seen && seen.id !== settled && !endedByReader ? seen : null;
  if (ask && ask.id !== seen?.id && !open) setSeen(ask);
  const standing = open !== null && ask?.id === open.id;

  const panel = useRef<HTMLElement>(null);
  const cooling = coolingDown.use();
  const mayChoose = useMayChoose();
  const mayRaise = useMay('operate', card.project);
  const offered = standing ? choicesFor(open) : [];
  const choices = offered.filter((choice) => mayChoose(card, choice));
  useShortcut('a', () => panel.current?.querySelector<HTMLElement>('textarea, :scope > .buttons button')?.focus());
  useShortcut('f', () => choices.includes('feedback') && setDialog('feedback'));
  if (!open) return null;

  async function send(to: Ask, intent: Intent): Promise<void> {
    await replyTo(card, intent, to.id);
    setSettled(to.id);
    setDialog(null);
    onSettled?.(to);
  }

  const choose = async (choice: Choice): Promise<void> => {
    if (cooling) return coolDown();
    if (choice === 'feedback' || choice === 'cancel') return setDialog(choice);
    if (busy || (choice === 'approve' && notYet)) return;
    setBusy(true);
    setError('');
    await send(open, intentOf(choice)).catch((fault: unknown) => setError(messageOf(fault)));
    setBusy(false);
  };

  const button = (choice: Choice): ReactNode =>
    choice !== 'answer' && (
      <Button
        key={choice}
        className={choice === offered[0] ? 'primary' : choice === 'cancel' ? 'quiet' : ''}
        aria-disabled={busy || cooling || (choice === 'approve' && notYet)}
        onClick={() => choose(choice)}
      >
        {labelOf(choice, ask ?? open)}
      </Button>
    );

  function takeUp(): void {
    coolDown();
    setSeen(ask);
    setError('');
  }

  return (
    <section ref={panel} className="ask" aria-label="Ask">
      {ask && (
        <p className="meta">
          <AskBadge ask={ask} />
          {card.paused && <Badge tone="amber">Paused</Badge>}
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
      {standing && (ask.kind === 'merge' ? <MergeAsk card={card} /> : <Prose text={ask.text} />)}
      {standing && card.paused && (
        <p className="faint">It is paused. It takes your reply, and goes on once it is resumed.</p>
      )}
      {standing && <UnsentComments card={card} />}
      {choices.includes('answer') && (
        <AnswerForm key={open.id} card={card} askId={open.id} send={(intent) => send(open, intent)} />
      )}
      {choices[0] !== offered[0] && <NotYours card={card} />}
      {standing && choices.length > 0 && (
        <div className="buttons">
          {choices.filter((choice) => choice !== 'cancel').map(button)}
          {isOfTheContract(ask) && <EditContractButton card={card} />}
          {ask.daily && <RaiseBudget project={card.project} budget={ask.daily} />}
          {ask.reason === 'budget' && !ask.daily && mayRaise && (
            <Button onClick={() => setDialog('cap')}>Raise the cap</Button>
          )}
          {choices.includes('cancel') && button('cancel')}
          {whyNot && choices.includes('approve') && <p className="faint why">{whyNot}</p>}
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
      {!standing && <UnsentAnswer key={open.id} card={card} askId={open.id} />}
      {dialog && (
        <ReplyDialog card={card} kind={dialog} send={(intent) => send(open, intent)} onClose={() => setDialog(null)} />
      )}
    </section>
  );
}

/** Stands in for the buttons that are left out. */
function NotYours({ card }: { card: CardView }) {
  const isOwn = useMay('approve', card.project);
  return (
    <p className="faint">
      {isOwn
        ? 'You asked for this or worked on it, so someone else has to approve it.'
        : `Your rights in ${card.project} do not let you settle this.`}
    </p>
  );
}

function UnsentComments({ card }: { card: CardView }) {
  const count = useReview(card.life, 'comments').filter(isWritten).length;
  if (count === 0) return null;
  return (
    <Alert tone="amber">
      <Link to={routeTo(card, 'diff')}>The diff</Link> has {plural(count, 'comment')} of yours that the agent has not
      been sent.
    </Alert>
  );
}
