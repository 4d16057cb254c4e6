import type { CardId } from '../../domain/work-item/names.ts';
import { type Intent, type Outcome, refused } from '../../domain/work-item/reply.ts';
import { sync } from './live.ts';
import { call, cardPath, newId, Refusal } from './server.ts';

/** The ids of replies whose answers were lost, so that sending one again has no second effect. */
const unanswered = new Map<string, string>();

export async function sendReply({ project, key }: CardId, intent: Intent, askId?: string): Promise<Outcome> {
  const name = JSON.stringify([project, key, intent, askId]);
  const id = unanswered.get(name) ?? newId();
  unanswered.set(name, id);
  const outcome = await call<Outcome>(cardPath({ project, key }, 'replies'), { ...intent, askId, id }).catch((error) =>
    error instanceof Refusal && error.status < 500 ? refused(error.message) : Promise.reject(error),
  );
  unanswered.delete(name);
  void sync();
  return outcome;
}
