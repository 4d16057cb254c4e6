// The cards, plans and routine runs that a scene follows. The tracker knows each by its title, which is its name.
import type { FakeGithub } from '../github/fake.ts';
import type { Kind } from './scenes.ts';

export interface Subject {
  name: string;
  kind: Kind;
  /** What a person has done last, where the steps after it repeat earlier ones. */
  phase?: 'feedback' | 'resume';
}

const PART = ' part';
/** The title of a plan's one card. */
export const partOf = (plan: string) => `${plan}${PART}`;

export class Subjects {
  readonly all = new Map<string, Subject>();

  constructor(private readonly github: FakeGithub) {}

  titleOf = (key: string) => this.github.issues.get(key).title;
  of = (title: string) => this.all.get(title.replace(PART, ''));

  /** The keys of the tracker's cards with this title. More than one is a fault. */
  keysOf = (title: string) =>
    this.github.issues.all().flatMap((issue) => (issue.title === title && !issue.isPull ? `${issue.number}` : []));

  /** The key of the card that a commit of the base has landed. */
  landedBy = (commit: string) =>
    /^Jidoka-Card: shop\/(\d+)/m.exec(this.github.git.run('log', '-1', '--format=%B', commit))?.[1];

  /** Whose step this is, and what the scenes call it. */
  at = (key: string | undefined, step: string) => this.titled(key ? this.titleOf(key) : '', step);

  titled(title: string, step: string) {
    const { name = '', phase } = this.of(title) ?? {};
    return { name, step: title.endsWith(PART) ? `${step} of its card` : phase ? `${step} after ${phase}` : step };
  }
}
