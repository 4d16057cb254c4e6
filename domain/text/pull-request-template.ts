// Fills a repository's pull request template with what the factory knows. It ticks no box, since those are people's promises.
import { literalMarkdown } from './literal.ts';
import { bullets, commandText, paragraphs } from './markdown.ts';

export interface TemplateAnswers {
  summary: string;
  /** Those of the gate that has passed. */
  commands: string[];
  /** The card's address, or its key. */
  card: string;
}

const TEMPLATE =
  /^(?:(?:\.github|\.gitea|\.forgejo|docs)\/)?pull_request_template(?:\.md|\.txt)?$|^\.gitlab\/merge_request_templates\/default\.md$/i;

export const templateAmong = (paths: string[]): string | undefined => paths.find((path) => TEMPLATE.test(path));

const QUESTIONS: [topic: keyof TemplateAnswers | null, heading: RegExp][] = [
  [null, /checklist|type of|kind of|screenshot|breaking/i],
  ['commands', /\btest|verif|validat|\bqa\b/i],
  ['card', /\bissues?\b|ticket|related|\blinks?\b|references/i],
  ['summary', /summary|descri|\bwhat\b|\bchanges?\b|overview|purpose|motivation|\bwhy\b/i],
];
/** A place for an issue's number that nobody has filled in. */
const BLANK_REFERENCE = /^.{0,4}\b(?:close|fixe|resolve)s?\b.{0,4}#(?!\d).*$/gim;

export function filledTemplate(template: string, { summary, commands, card }: TemplateAnswers): string {
  const answers = new Map([
    ['summary', literalMarkdown(summary)],
    [
      'commands',
      commands.length > 0 && paragraphs('These passed in a fresh clone:', bullets(commands.map(commandText))),
    ],
    ['card', literalMarkdown(card)],
  ]);
  const text = template
    .replace(/\r\n?/g, '\n')
    .replace(/^\uFEFF?(---\n.*?\n---\n)?/s, '')
    .replace(/<!--.*?(-->|$)/gs, '')
    .replace(BLANK_REFERENCE, '')
    .replace(/^\*\*([^*\n]+)\*\*:?[ \t]*$/gm, '### $1');
  const sections = text.split(/^(?=#{1,6} )/m).map((section) => {
    const [, heading = '', rest = ''] = /^(#[^\n]*\n?)?(.*)$/s.exec(section) ?? [];
    const topic = QUESTIONS.find(([, words]) => words.test(heading))?.[0] ?? '';
    const answer = answers.get(topic);
    answers.delete(topic);
    return paragraphs(heading.trim(), answer, rest.trim().replace(/\n{3,}/g, '\n\n'));
  });
  return paragraphs(answers.get('summary'), ...sections);
}
