import { randomUUID } from 'node:crypto';
import { createGiteaCodeHost } from '../../adapters/code-hosts/gitea/code-host.ts';
import { createGiteaTracker } from '../../adapters/code-hosts/gitea/tracker.ts';
import { GiteaCodeHostOptions, GiteaTrackerOptions } from '../../adapters/code-hosts/options.ts';
import type { GiteaServer } from './server.ts';

/** One of `ana`'s repositories on a real Gitea. The factory's account administers it, and `sam` can only read. */
export class GiteaRepository {
  readonly name = `shop-${randomUUID().slice(0, 8)}`;
  readonly repo: string;
  readonly env: Record<string, string>;

  private constructor(readonly server: GiteaServer) {
    this.repo = `${server.url}/ana/${this.name}.git`;
    this.env = { GITEA_TOKEN: server.factoryToken, GITEA_WEBHOOK_SECRET: 'a-webhook-secret' };
  }

  /** `withCode` gives it a first commit on `main`. */
  static async create(server: GiteaServer, withCode: boolean): Promise<GiteaRepository> {
    const created = new GiteaRepository(server);
    await server.api('POST /user/repos', { name: created.name, auto_init: withCode, readme: 'Default' });
    await created.api('PUT /collaborators/factory', { permission: 'admin' });
    return created;
  }

  /** `route` starts at the repository. */
  api<T = unknown>(route: string, body?: object, as?: string): Promise<T> {
    return this.server.api(route.replace(' ', ` /repos/ana/${this.name}`), body, as);
  }

  tracker(options: object = {}, env = this.env) {
    return createGiteaTracker(GiteaTrackerOptions.parse({ kind: 'gitea', ...options }), { dir: '.', env }, this.repo);
  }

  codeHost(options: object = {}, env = this.env) {
    return createGiteaCodeHost(GiteaCodeHostOptions.parse({ kind: 'gitea', ...options }), { dir: '.', env }, this.repo);
  }

  async labelId(name: string): Promise<number> {
    const labels = await this.api<{ id: number; name: string }[]>('GET /labels');
    const known = labels.find((label) => label.name === name);
    return (known ?? (await this.api<{ id: number }>('POST /labels', { name, color: '#cccccc' }))).id;
  }

  async label(key: string, name = 'jidoka', as?: string): Promise<void> {
    await this.api(`POST /issues/${key}/labels`, { labels: [await this.labelId(name)] }, as);
  }

  async open(card: { title: string; body: string }, as?: string): Promise<string> {
    return String((await this.api<{ number: number }>('POST /issues', card, as)).number);
  }

  async file(card: { title: string; body: string }, as?: string): Promise<string> {
    const key = await this.open(card, as);
    await this.label(key, 'jidoka', as);
    return key;
  }

  async comment(key: string, body: string, as?: string): Promise<void> {
    await this.api(`POST /issues/${key}/comments`, { body }, as);
  }

  async comments(key: string): Promise<string[]> {
    return (await this.api<{ body: string }[]>(`GET /issues/${key}/comments`)).map(({ body }) => body);
  }
}
