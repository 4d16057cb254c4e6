import type { Chat } from '../../domain/ports/chat.ts';
import { digestFrom, type Standing } from '../../domain/reports/digest.ts';
import { withHeartbeat } from '../heartbeat.ts';
import type { DigestActivities } from '../types.ts';

export interface DigestPorts {
  standing(project: string): Promise<Standing>;
  chat(project: string): Promise<Chat | null>;
  mask(text: string): string;
}

export function createDigestActivities({ standing, chat, mask }: DigestPorts): DigestActivities {
  return {
    postDigest: (project, occasion) =>
      withHeartbeat(mask, async () =>
        (await chat(project))?.ensureDigest?.(digestFrom(await standing(project), Date.now()), occasion),
      ),
  };
}
