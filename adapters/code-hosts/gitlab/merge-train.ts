import * as z from 'zod';
import { unless } from '../../http/answer.ts';
import { hasQueued, queueNotes } from '../queue-notes.ts';
import { type Gitlab, parsed } from './api.ts';
import { postNote, readDiscussions } from './discussions.ts';
import { type Pull, readPull } from './merge-request.ts';

/** Also true while it is set to join once its pipeline has passed. */
export async function isOnTrain({ api, project }: Gitlab, pull: Pull): Promise<boolean> {
  return (
    pull.mergesItself ||
    (await unless(
      [404],
      parsed(api.MergeTrains.showStatus(project, pull.number), z.object({ status: z.string() })),
    )) !== null
  );
}

export async function hasJoined(gitlab: Gitlab, pull: Pull): Promise<boolean> {
  return hasQueued(
    (await readDiscussions(gitlab, pull.number)).flatMap(({ notes }) => notes),
    pull.head,
  );
}

export async function ensureJoinNoted(gitlab: Gitlab, pull: Pull): Promise<void> {
  if (await hasJoined(gitlab, pull)) return;
  await postNote(gitlab, pull.number, ...queueNotes.entered(pull.head, 'merge train'));
}

export async function joinTrain({ api, project }: Gitlab, pull: Pull, squash: boolean): Promise<void> {
  await api.MergeTrains.addMergeRequest(project, pull.number, { sha: pull.head, squash });
}

/** False when GitLab has kept it on the train. */
export async function ensureOffTrain(gitlab: Gitlab, pull: Pull): Promise<boolean> {
  if (!pull.mergesItself) return true;
  // A refusal comes as 201 too, and may only mean that it has left in the meantime. So the merge request is the witness.
  await unless([406], gitlab.api.MergeRequests.cancelOnPipelineSuccess(gitlab.project, pull.number));
  const now = await readPull(gitlab, pull.number);
  if (now?.state !== 'open') return true;
  if (now.mergesItself) return false;
  await postNote(gitlab, pull.number, ...queueNotes.left(pull.head, 'merge train'));
  return true;
}
