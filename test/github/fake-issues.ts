import * as z from 'zod';
import { PAGING, pageOf, type Routes } from '../hosted/fake-routes.ts';
import { refuse } from '../hosted/fake-server.ts';
import { account, type Entry, fitting, type Ledger, now } from './fake-ledger.ts';

const optional = z.string().optional();

/** Issues, labels and comments. The methods are what people do, and `ana` acts unless another is named. */
export class FakeIssues {
  readonly labels = new Map<string, { id: number; name: string }>();

  constructor(private readonly ledger: Ledger) {}

  file({ title, body = '' }: { title: string; body?: string }, labels = ['jidoka'], by = 'ana'): number {
    const { number } = this.ledger.open(title, body, by);
    for (const name of labels) this.label(number, name, by);
    return number;
  }

  label(number: number, name: string, by = 'ana'): void {
    const issue = this.ledger.touch(number);
    if (!this.labels.has(name)) this.labels.set(name, { id: this.ledger.nextId(), name });
    if (issue.labels.includes(name)) return;
    issue.labels.push(name);
    this.#record(issue, 'labeled', by, name);
  }

  unlabel(number: number, name: string, by = 'ana'): void {
    const issue = this.ledger.touch(number);
    issue.labels = issue.labels.filter((label) => label !== name);
    this.#record(issue, 'unlabeled', by, name);
  }

  edit(number: number, { title, body }: { title?: string; body?: string }, by = 'ana'): void {
    const issue = this.ledger.touch(number);
    if (title !== undefined && title !== issue.title) this.#record(issue, 'renamed', by);
    if (body !== undefined && body !== issue.body) issue.editor = by;
    Object.assign(issue, { title: title ?? issue.title, body: body ?? issue.body });
  }

  setState(number: number, state: Entry['state'], reason: string | null = null): void {
    Object.assign(this.ledger.touch(number), { state, reason });
  }

  delete(number: number): void {
    this.ledger.find(number).deleted = true;
  }

  block(number: number, blocker: number): void {
    this.ledger.find(number).blockers.push(blocker);
  }

  comment(number: number, body: string, by = 'ana') {
    const comment = { id: this.ledger.nextId(), body: fitting(body), by, created_at: now(), updated_at: now() };
    this.ledger.touch(number).comments.push(comment);
    return comment;
  }

  all = (): Entry[] => this.ledger.all();
  get = (number: number | string): Entry => this.ledger.find(number);
  comments = (number: number | string): string[] => this.get(number).comments.map(({ body }) => body);

  serve(routes: Routes): void {
    const { ledger } = this;
    const filters = { state: z.enum(['open', 'closed', 'all']), labels: optional, since: optional, creator: optional };
    routes.on('GET /issues', { ...PAGING, ...filters }, ({ fields: { state, labels, since = '', creator }, asked }) => {
      const found = ledger
        .all()
        .filter((issue) => (state === 'all' || issue.state === state) && issue.updated_at >= since)
        .filter((issue) => (!labels || issue.labels.includes(labels)) && (!creator || issue.by === creator));
      return pageOf(asked, found.reverse().map(this.#json), 30);
    });
    routes.on('POST /issues', { title: z.string(), body: z.string(), labels: z.array(z.string()) }, (call) => {
      const number = this.file(call.fields, call.fields.labels, call.by);
      return { status: 201, body: this.#json(this.get(number)) };
    });
    routes.on('GET /issues/comments', { ...PAGING, since: z.string() }, ({ fields, asked }) => {
      const recent = ledger.all().flatMap(this.#commentsJson);
      return pageOf(
        asked,
        recent.filter(({ updated_at }) => updated_at >= fields.since).sort((a, b) => a.id - b.id),
        30,
      );
    });
    routes.on('PATCH /issues/comments/*', { body: z.string() }, ({ fields, parts }) => {
      const comment = ledger
        .all()
        .flatMap(({ comments }) => comments)
        .find(({ id }) => id === Number(parts[0]));
      Object.assign(comment ?? refuse(404, 'Not Found'), { body: fitting(fields.body), updated_at: now() });
      return { body: comment };
    });
    routes.on('GET /issues/*', {}, ({ parts }) => ({ body: this.#json(this.get(parts[0])) }));
    routes.on('PATCH /issues/*', { state: z.enum(['open', 'closed']), state_reason: optional }, ({ fields, parts }) => {
      this.setState(Number(parts[0]), fields.state, fields.state_reason);
      return { body: this.#json(this.get(parts[0])) };
    });
    routes.on('GET /issues/*/comments', PAGING, (call) =>
      pageOf(call.asked, this.#commentsJson(this.get(call.parts[0])), 30),
    );
    routes.on('POST /issues/*/comments', { body: z.string() }, ({ fields, parts, by }) => ({
      status: 201,
      body: this.comment(Number(parts[0]), fields.body, by),
    }));
    routes.on('GET /issues/*/events', PAGING, ({ parts, asked }) => pageOf(asked, this.get(parts[0]).events, 30));
    routes.on('GET /issues/*/dependencies/blocked_by', PAGING, ({ parts, asked }) =>
      pageOf(asked, this.get(parts[0]).blockers.map(this.get).map(this.#json), 30),
    );
    routes.on('POST /issues/*/labels', { labels: z.array(z.string()) }, ({ fields, parts, by }) => {
      for (const name of fields.labels) this.label(Number(parts[0]), name, by);
      return { body: this.#json(this.get(parts[0])).labels };
    });
    routes.on('DELETE /issues/*/labels/*', {}, ({ parts: [number, name], by }) => {
      if (!this.get(number).labels.includes(name)) refuse(404, 'Label does not exist');
      this.unlabel(Number(number), name, by);
      return { body: this.#json(this.get(number)).labels };
    });
    routes.on('GET /labels/*', {}, ({ parts }) => ({ body: this.labels.get(parts[0]) ?? refuse(404, 'Not Found') }));
    routes.on('DELETE /labels/*', {}, ({ parts: [name] }) => {
      if (!this.labels.delete(name)) refuse(404, 'Not Found');
      for (const entry of ledger.all()) entry.labels = entry.labels.filter((label) => label !== name);
      return { status: 204 };
    });
    const label = { name: z.string().max(50), color: z.string().regex(/^[\da-f]{6}$/), description: z.string() };
    routes.on('POST /labels', label, ({ fields: { name } }) => {
      if (this.labels.has(name)) refuse(422, 'Validation Failed');
      this.labels.set(name, { id: ledger.nextId(), name });
      return { status: 201, body: this.labels.get(name) };
    });
  }

  #record(issue: Entry, event: string, by: string, name?: string): void {
    issue.events.push({ id: this.ledger.nextId(), event, actor: account(by), label: name && { name } });
  }

  #json = (issue: Entry) => ({
    number: issue.number,
    title: issue.title,
    body: issue.body || null,
    html_url: this.ledger.pageOf(issue),
    state: issue.state,
    state_reason: issue.reason,
    user: account(issue.by),
    labels: issue.labels.map((name) => this.labels.get(name)),
    comments: issue.comments.length,
    updated_at: issue.updated_at,
    pull_request: issue.isPull ? { html_url: this.ledger.pageOf(issue) } : undefined,
    issue_dependencies_summary: {
      blocked_by: issue.blockers.filter((blocker) => this.get(blocker).state === 'open').length,
      total_blocked_by: issue.blockers.length,
    },
  });

  #commentsJson = (issue: Entry) =>
    issue.comments.map(({ by, ...comment }) => ({
      ...comment,
      user: account(by),
      html_url: `${this.ledger.pageOf(issue)}#issuecomment-${comment.id}`,
    }));
}
