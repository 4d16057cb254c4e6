import type { Ending } from '../../../domain/work-item/stage.ts';
import type { JiraOptions } from '../options.ts';

export const ENDINGS: Ending[] = ['done', 'dropped'];

export function endingLabel({ label }: JiraOptions, ending: Ending): string {
  return `${label}-${ending}`;
}

/** The user's query as one clause. A filter that is copied from Jira ends in an order, which no clause may hold. */
export function intakeClause(jql: string): string {
  const clause = jql.replace(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(\border\s+by\b.*)/gis, (text, order) =>
    order ? '' : text,
  );
  return `(${clause.trim()})`;
}

function inProject({ project, jql }: JiraOptions, labels: string[]): string {
  const labelled = `labels in (${labels.map((label) => `"${label}"`).join(', ')})`;
  return `project = "${project}" AND ${jql ? `(${labelled} OR ${intakeClause(jql)})` : labelled}`;
}

/** Open issues that someone has handed over, whoever it was. */
export function offeredQuery(options: JiraOptions): string {
  return `${inProject(options, [options.label])} AND statusCategory != Done ORDER BY key ASC`;
}

/** Issues that are cards or have been, and that match `clause`. */
export function cardsQuery(options: JiraOptions, clause: string): string {
  const labels = [options.label, ...ENDINGS.map((ending) => endingLabel(options, ending))];
  return `${inProject(options, labels)} AND ${clause} ORDER BY key ASC`;
}
