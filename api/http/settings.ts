import type { Sender } from '../../domain/work-item/reply.ts';

export interface ApiSettings {
  address: string;
  port: number;
  token: string;
  publicUrl?: string;
  userHeader?: string;
  /** Temporal's Web UI, for links and as the one other origin that may call the codec. */
  temporalUi: { url: string; namespace: string } | null;
  warn(message: string): void;
}

export interface Caller {
  /** Null for a bare token, whose holder may say who they are. */
  name: string | null;
  via: Sender['via'];
}

/** What the guards leave for the routes. */
export interface Guarded {
  Variables: { caller: Caller };
}
