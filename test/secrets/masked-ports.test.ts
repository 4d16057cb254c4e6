import { expect, it } from 'vitest';
import { sourceOf, textHash } from '../../domain/work-item/state.ts';
import { maskedCodeHost, maskedTracker } from '../../workers/masked-ports.ts';

const mask = (text: string) => text.replaceAll('hunter2', '[masked]');
const [typed, shown] = ['hunter2', '[masked]'].map((word) => ({ kind: 'feedback', text: `Log in with ${word}` }));

it('a card has the same hash with its secret masked, so no machine takes masking for an edit', async () => {
  const card = { key: 'A', title: 'Rotate hunter2', body: 'Now.' };
  const plain = { ...card, title: 'Rotate it' };
  const tracker = maskedTracker(Object.freeze({ list: async () => [card, plain], read: async () => null }), mask);
  const [masked, untouched] = await tracker.list();
  expect([masked.title, textHash(sourceOf(masked))]).toEqual(['Rotate [masked]', textHash(card)]);
  expect(untouched).toBe(plain);
  expect(await tracker.read('B')).toBeNull();
});

it("a tracker's comments are masked", async () => {
  const replies = async () => ({ replies: [{ intent: typed }, { intent: null }], cursor: '7' });
  const { conversation } = maskedTracker({ conversation: { replies } }, mask);
  expect(await conversation.replies(null)).toEqual({ replies: [{ intent: shown }, { intent: null }], cursor: '7' });
});

it("a pull request's reviews and commands are masked", async () => {
  const pull = (intent) => ({ number: 1, reviews: [{ id: 'r', text: intent.text }], commands: [{ intent }] });
  const port = { pullRequests: { read: async () => pull(typed), readAll: async () => [pull(typed)] } };
  const { pullRequests } = maskedCodeHost(port, mask);
  expect([await pullRequests.read(1), ...(await pullRequests.readAll([1]))]).toEqual([pull(shown), pull(shown)]);
});
