// A secret that a person pastes into a card, a comment or a review would go on to the model, the chat and the commit.
import type { CodeHost, PullRequest } from '../domain/ports/code-host.ts';
import type { Conversation, Tracker, TrackerCard, TrackerReply } from '../domain/ports/tracker.ts';
import { maskedIntent } from '../domain/work-item/reply.ts';
import { textHash } from '../domain/work-item/state.ts';

type Mask = (text: string) => string;

/** A port may be frozen, so it is inherited from and not changed. */
const overriding = <Port extends object>(port: Port, members: Partial<Port>): Port =>
  Object.create(port, Object.getOwnPropertyDescriptors(members));

function maskedCard(card: TrackerCard, mask: Mask): TrackerCard {
  const [title, body] = [mask(card.title), mask(card.body)];
  return title === card.title && body === card.body ? card : { ...card, title, body, writtenHash: textHash(card) };
}

function maskedCommand<Command extends Pick<TrackerReply, 'intent'>>(command: Command, mask: Mask): Command {
  return { ...command, intent: command.intent && maskedIntent(command.intent, mask) };
}

function maskedConversation(conversation: Conversation, mask: Mask): Conversation {
  return overriding(conversation, {
    async replies(since) {
      const { replies, cursor } = await conversation.replies(since);
      return { replies: replies.map((reply) => maskedCommand(reply, mask)), cursor };
    },
  });
}

export function maskedTracker(tracker: Tracker, mask: Mask): Tracker {
  return overriding(tracker, {
    list: async () => (await tracker.list()).map((card) => maskedCard(card, mask)),
    async read(key) {
      const card = await tracker.read(key);
      return card && maskedCard(card, mask);
    },
    // Before it is filed, since a tracker may make the key of the title.
    ensureCard: async (card) =>
      maskedCard(await tracker.ensureCard({ ...card, title: mask(card.title), body: mask(card.body) }), mask),
    // Whoever sent a reply may not have known the secret in it.
    ensureReport: (update) =>
      tracker.ensureReport({
        ...update,
        guidance: update.guidance.map((said) => ({ ...said, text: mask(said.text) })),
      }),
    conversation: tracker.conversation && maskedConversation(tracker.conversation, mask),
  });
}

function maskedPull(pull: PullRequest, mask: Mask): PullRequest {
  const { reviews, commands } = pull;
  return {
    ...pull,
    reviews: reviews.map((review) => ({ ...review, text: mask(review.text) })),
    ...(commands && { commands: commands.map((command) => maskedCommand(command, mask)) }),
  };
}

export function maskedCodeHost(codeHost: CodeHost, mask: Mask): CodeHost {
  const pulls = codeHost.pullRequests;
  if (!pulls) return codeHost;
  const pullRequests = overriding(pulls, {
    read: async (number) => maskedPull(await pulls.read(number), mask),
    readAll: async (numbers) => (await pulls.readAll(numbers)).map((pull) => maskedPull(pull, mask)),
  });
  return overriding(codeHost, { pullRequests });
}
