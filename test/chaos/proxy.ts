import { once as event } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { type Act, type Barrier, once, playUpTo } from './barrier.ts';
import { DROPS, type Drop } from './plan.ts';
import type { Subjects } from './subjects.ts';

/** Stands between the factory and its code host and tracker. It holds a card's requests, and drops replies. */
export class VendorProxy {
  readonly armed = new Set<Drop>();
  readonly dropped = new Set<Drop>();
  url = '';
  private readonly server = createServer((asked, response) => {
    this.relay(asked, response).catch(() => response.destroy());
  });

  constructor(
    private readonly vendor: string,
    private readonly barrier: Barrier,
    private readonly subjects: Subjects,
    private readonly branchOf: (pullRequest: string) => string,
  ) {}

  async listen() {
    await event(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async relay(asked: IncomingMessage, response: ServerResponse) {
    const body = await buffer(asked);
    const name = nameOf(asked, body);
    const alive = () => !asked.socket.destroyed;

    const begin = once(async () => {
      if (!alive()) return null;
      const { method, headers } = asked;
      const onward = request(`${this.vendor}${asked.url}`, { method, headers, agent: false }).end(body);
      const [answer] = (await event(onward, 'response')) as [IncomingMessage];
      return { answer, bytes: await buffer(answer) };
    });
    let done = false;
    const end = once(async () => {
      const reply = await begin();
      done = reply !== null && alive();
      const drop = [...this.armed].find((armed) => DROPS[armed].test(name));
      if (!reply || !alive()) return;
      if (!drop) return void response.writeHead(reply.answer.statusCode ?? 500, reply.answer.headers).end(reply.bytes);
      this.armed.delete(drop);
      this.dropped.add(drop);
      response.destroy();
    });
    const place = this.placeOf(name, body);
    if (place) this.barrier.arrive({ ...place, alive, begin, end, done: () => done });
    else await playUpTo({ begin, end }, 'after');
  }

  private placeOf(name: string, body: Buffer): Pick<Act, 'name' | 'step'> | null {
    const { subjects } = this;
    const at = (step: string, text: string) => subjects.at(/(?:jidoka|work|issues)\/(\d+)/.exec(text)?.[1], step);
    if (/^POST .*\/issues$/.test(name)) return subjects.titled(JSON.parse(body.toString()).title, 'filing');
    if (/^PUSH .*-take$/.test(name)) return at('hand-over', name);
    if (DROPS['push work'].test(name)) return at('push', name);
    if (DROPS['open a pull request'].test(name)) return at('publish', JSON.parse(body.toString()).head);
    if (DROPS.merge.test(name)) return at('merge', this.branchOf(name.split('/').at(-2) ?? ''));
    if (DROPS['delete refs'].test(name)) return at('cleanup', name);
    return DROPS['close a card'].test(name) ? at('ending', name) : null;
  }
}

/** A request's method and path. A git push is named by its first ref instead. */
function nameOf({ method, url = '' }: IncomingMessage, body: Buffer): string {
  const [, to, ref] =
    (url.endsWith('receive-pack') && / (\w{40}) (refs\/[^\0\s]+)/.exec(body.toString('latin1'))) || [];
  if (ref) return `${/^0+$/.test(to) ? 'UNPUSH' : 'PUSH'} ${ref}`;
  return `${method} ${url.split('?')[0]}`;
}
