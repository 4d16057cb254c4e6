// A signal's or an update's name travels outside its encrypted arguments. So each is sent in an envelope that names it
// again, and a stranger cannot send a copy of someone's feedback as an approval.

interface Envelope {
  jidokaMessage: string;
  args: unknown[];
}

export const enclose = (name: string, args: unknown[]): [Envelope] => [{ jidokaMessage: name, args }];

/** Null when the message is refused. One with no envelope counts only where the server itself says who may send it. */
export function argumentsOf(name: string, sent: unknown[], keyRequired: boolean): unknown[] | null {
  const { jidokaMessage, args = [] }: Partial<Envelope> = Object(sent[0]);
  if (jidokaMessage === undefined) return keyRequired ? null : sent;
  return jidokaMessage === name ? args : null;
}
