import { randomUUID } from 'node:crypto';
import type { AdfNode } from '../../adapters/trackers/jira/adf.ts';
import { doc, node, shown, typed } from './fake-adf.ts';

/** An error that Jira itself would give. Any other is a fault in the adapter or a gap in the fake. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

function user(displayName: string, accountType = 'atlassian') {
  return { accountId: `712020:${randomUUID()}`, displayName, accountType, active: true };
}

function status(id: string, name: string, key: 'new' | 'indeterminate' | 'done') {
  return { id, name, statusCategory: { key } };
}

export type User = ReturnType<typeof user>;
export type Status = ReturnType<typeof status>;

export const STATUSES = {
  todo: status('10', 'To Do', 'new'),
  ready: status('11', 'Ready', 'new'),
  inProgress: status('12', 'In Progress', 'indeterminate'),
  inReview: status('13', 'In Review', 'indeterminate'),
  cancelled: status('14', 'Cancelled', 'done'),
  done: status('15', 'Done', 'done'),
};

export interface Transition {
  to: Status;
  /** From any status, where this is not given. */
  from?: Status;
  /** The ids of its screen's required fields. */
  requires?: string[];
  /** A validator's complaint. Validators cannot be seen from outside. */
  refusal?: string;
}

export interface Comment {
  id: string;
  author: User | null;
  updateAuthor: User | null;
  created: number;
  /** On Data Center, this and a description are wiki markup. */
  body: AdfNode | string;
  /** Whether a service desk would show it to the customer. */
  jsdPublic: boolean;
}

export interface Issue {
  id: string;
  key: string;
  formerKeys: string[];
  summary: string;
  description: AdfNode | string | null;
  attachment?: { id: string; filename: string; author: User; content: string }[];
  labels: string[];
  status: Status;
  resolution: string | null;
  priority: string | null;
  creator: User | null;
  created: number;
  updated: number;
  links: { type: string; end: 'inwardIssue' | 'outwardIssue'; id: string; key: string }[];
  properties: Record<string, unknown>;
  remoteLinks: Record<string, string>;
  changes: { author: User | null; created: number; items: { fieldId: string }[] }[];
  comments: Comment[];
}

export type Edit = Partial<Pick<Issue, 'summary' | 'description' | 'labels' | 'status' | 'resolution' | 'priority'>>;

/** What a fake Jira holds, and what people do there. Unless told otherwise, the project's member ana acts. */
export class FakeProject {
  edition: 'cloud' | 'data-center' = 'cloud';
  type: 'software' | 'service_desk' = 'software';
  readonly users = {
    ana: user('ana'),
    ben: user('ben'),
    /** Licensed, and cannot be assigned in this project. */
    outsider: user('outsider'),
    customer: user('customer', 'customer'),
    automation: user('Automation for Jira', 'app'),
    /** The owner of the API token. */
    factory: user('factory'),
  };
  assignable = [this.users.ana, this.users.ben, this.users.factory, this.users.automation];
  /** The permissions that the factory's account lacks. */
  denied: string[] = [];
  /** Whether it administers the project. Nobody else may switch off the notification of an issue's edit. */
  isAdministrator = false;
  transitions: Transition[] = Object.values(STATUSES).map((to) => ({ to }));
  /** The ids of fields that a new issue requires, beyond the usual. */
  requiredOnCreate: string[] = [];
  /** Statuses with `jira.issue.editable=false`. They take new comments, and no edit of the issue or of a comment. */
  readOnly: Status[] = [];
  /** Statuses with `jira.permission.comment.denied`. */
  withoutComments: Status[] = [];
  /** What the factory did that Jira mailed the watchers about. */
  readonly notifications: ('issue edited' | 'comment edited' | 'commented' | 'moved')[] = [];
  issues: Issue[] = [];
  /** What searches see while the index lags. */
  index: Issue[] | null = null;
  #numbers = 0;
  #comments = 0;
  #ahead = 0;
  #latest = 0;

  /** Jira's clock, which never gives the same time twice. */
  now(): number {
    this.#latest = Math.max(this.#latest + 1, Date.now() + this.#ahead);
    return this.#latest;
  }

  advance(ms: number): void {
    this.#ahead += ms;
  }

  /** Searches see nothing newer than this moment until `catchUp`. */
  lag(): void {
    this.index = structuredClone(this.issues);
  }

  catchUp(): void {
    this.index = null;
  }

  find(key: string): Issue | undefined {
    return this.issues.find((issue) => [issue.id, issue.key, ...issue.formerKeys].includes(key));
  }

  issue(key: string): Issue {
    const issue = this.find(key);
    if (!issue) throw new Error(`The fake has no issue ${key}`);
    return issue;
  }

  /** Creates an issue, with the factory's label unless `labels` says otherwise, and gives its key. */
  file(fields: Partial<Issue> & { summary: string }, creator: User | null = this.users.ana): string {
    const [number, now] = [++this.#numbers, this.now()];
    this.issues.push({
      id: String(10_000 + number),
      key: `SHOP-${number}`,
      formerKeys: [],
      description: null,
      labels: ['jidoka'],
      status: STATUSES.todo,
      resolution: null,
      priority: 'Medium',
      creator,
      created: now,
      updated: now,
      links: [],
      properties: {},
      remoteLinks: {},
      changes: [],
      comments: [],
      ...fields,
    });
    return `SHOP-${number}`;
  }

  edit(key: string, edit: Edit, author: User | null = this.users.ana): void {
    const issue = this.issue(key);
    const words = (value: unknown) => (Array.isArray(value) ? value.join(' ') : value && JSON.stringify(value));
    const items = Object.entries(edit).map(([field, value]) => ({
      field,
      fieldId: field,
      fromString: words(issue[field as keyof Edit]),
      toString: words(value),
      to: field === 'status' ? edit.status?.id : null,
    }));
    Object.assign(issue, edit, { updated: this.now() });
    issue.changes.push({ author, created: issue.updated, items });
  }

  /** What the usual automation rule does when a linked pull request is merged. */
  closeOnMerge(pullRequest: string): void {
    for (const { key } of this.issues.filter(({ remoteLinks }) => pullRequest in remoteLinks))
      this.edit(key, { status: STATUSES.done, resolution: 'Done' }, this.users.automation);
  }

  delete(key: string): void {
    this.issues = this.issues.filter((issue) => issue.key !== key);
  }

  /** "`from` blocks `to`", for the usual type. Each issue shows the other end. */
  link(from: string, to: string, type = 'Blocks'): void {
    const [source, target] = [this.issue(from), this.issue(to)];
    source.links.push({ type, end: 'outwardIssue', id: target.id, key: target.key });
    target.links.push({ type, end: 'inwardIssue', id: source.id, key: source.key });
  }

  comment(key: string, body: string | AdfNode, author: User | null = this.users.ana): Comment {
    const issue = this.issue(key);
    issue.updated = this.now();
    const comment = {
      id: String(20_000 + ++this.#comments),
      author,
      updateAuthor: author,
      created: issue.updated,
      body: typeof body === 'string' && this.edition === 'cloud' ? typed(body) : body,
      jsdPublic: true,
    };
    issue.comments.push(comment);
    return comment;
  }

  /** As the Reply button does, it starts with a mention of the one who is answered. */
  reply(key: string, to: User, ...words: (AdfNode | string)[]): Comment {
    const mention = { type: 'mention', attrs: { id: to.accountId, text: `@${to.displayName}`, accessLevel: '' } };
    return this.comment(key, doc(node('paragraph', mention, ' ', ...words)));
  }

  /** The text of each comment, oldest first. */
  commentsOn(key: string): string[] {
    return this.issue(key).comments.map(({ body }) => shown(body));
  }
}
