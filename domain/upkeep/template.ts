import Mustache from 'mustache';
import { messageOf } from '../faults.ts';
import { clip } from '../limits.ts';
import { fenced, oneLine } from '../text/markdown.ts';

const NAMES = ['date', 'output'];

export interface Template {
  title: string;
  body: string;
  timeZone: string;
}

export function templateProblem(text: string): string | null {
  try {
    const tag = Mustache.parse(text).find(
      ([type, name]) => type !== 'text' && (type !== 'name' || !NAMES.includes(name)),
    );
    return tag ? `${text.slice(tag[2], tag[3])} is not known. A template may use {{date}} and {{output}}` : null;
  } catch (error) {
    return `it is not a valid template: ${messageOf(error)}`;
  }
}

/** A command's `output` goes in as data. */
export function fill({ title, body, timeZone }: Template, at: number, output: string): { title: string; body: string } {
  const date = new Intl.DateTimeFormat('sv', { timeZone }).format(at);
  const render = (text: string, shown: string): string =>
    Mustache.render(text, { date, output: shown }, {}, { escape: String });
  return { title: clip(oneLine(render(title, output)), 200), body: render(body, `\n${fenced(output)}\n`) };
}
