const ZERO_WIDTH_SPACE = '\u200b';

const CLOSING_WORD =
  /\b(clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|complet(?:e[sd]?|ing)|reopen(?:s|ed)?)(?=:?\s+(?:[\w./-]*[#!]\d|[a-z]+-\d|https?:))/gi;

/** Text for a commit message or a title: it reads the same, mentions nobody and closes no issue. */
export function inertText(text: string): string {
  return text
    .replace(CLOSING_WORD, (word) => `${word.slice(0, 1)}${ZERO_WIDTH_SPACE}${word.slice(1)}`)
    .replace(/(?<![A-Za-z0-9])@(?=\w)/g, `@${ZERO_WIDTH_SPACE}`);
}

/** The same for a comment or a description, which also gets no HTML, no hidden marker and no remote image. */
export function inertMarkdown(text: string): string {
  return inertText(text)
    .replace(/<(?=[a-z!/?])/gi, `<${ZERO_WIDTH_SPACE}`)
    .replace(/&(?=#|commat;)/gi, `&${ZERO_WIDTH_SPACE}`)
    .replaceAll('![', `!${ZERO_WIDTH_SPACE}[`);
}

/** Text for a terminal: no escape sequence, and nothing that moves the cursor or reorders a line. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '');
}
