import { type App, isValidSlackRequest, type Receiver } from '@slack/bolt';

/** Bolt's way in for a server that is not Bolt's own. */
export class FetchReceiver implements Receiver {
  private app: App | undefined;

  constructor(private readonly signingSecret: string) {}

  init(app: App): void {
    this.app = app;
  }

  async start(): Promise<void> {}
  async stop(): Promise<void> {}

  signed(headers: Headers, body: string): boolean {
    return isValidSlackRequest({
      signingSecret: this.signingSecret,
      body,
      headers: {
        'x-slack-signature': headers.get('x-slack-signature') ?? '',
        'x-slack-request-timestamp': Number(headers.get('x-slack-request-timestamp')),
      },
    });
  }

  /** Answers at the acknowledgement, which Slack wants within three seconds. The work goes on after it. */
  async receive(text: string): Promise<Response> {
    const body = parse(text);
    if (!body || !this.app)
      return new Response('The request is not a Slack click, dialog or command.\n', { status: 400 });
    if (body.ssl_check) return new Response();
    const { app } = this;
    return new Promise((answer) => {
      const ack = async (reply?: object): Promise<void> => answer(reply ? Response.json(reply) : new Response());
      const unheard = (): void => answer(new Response('Jidoka does not handle that Slack request.\n', { status: 404 }));
      app.processEvent({ body, ack }).then(unheard, unheard);
    });
  }
}

/** A command comes as a form, and a click as JSON in a form's one field. */
function parse(text: string): Record<string, unknown> | null {
  const form = new URLSearchParams(text);
  const payload = form.get('payload');
  try {
    return payload === null ? Object.fromEntries(form) : Object(JSON.parse(payload));
  } catch {
    return null;
  }
}
