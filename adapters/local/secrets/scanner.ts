import { lintSource } from '@secretlint/core';
import { secretLintProfiler } from '@secretlint/profiler';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import type { SecretScanner } from '../../../domain/ports/host.ts';
import { hasSampleLogin } from './samples.ts';

// Its profiler has no switch. It keeps some sixty marks for each file for ever, and searches them all at each new one, so
// a host would stand still for a minute after a thousand files.
secretLintProfiler.mark = () => {};

/** One of the preset's rules obeys "secretlint-disable" comments, which an agent could write. */
const RULES = rules
  .filter(({ meta }) => !meta.id.includes('filter-comments'))
  .map((rule) => ({ id: rule.meta.id, rule }));

/** These rules count the secret's length from the start of its name, so their range ends in the middle of it. */
const CUT_SHORT = /^(AWS|Npmrc)/;

function endOfLine(content: string, from: number): number {
  const end = content.indexOf('\n', from);
  return end < 0 ? content.length : end;
}

/** Secretlint's recommended rules. They know credentials by their form, so a bare password passes. */
export function createSecretScanner(): SecretScanner {
  return {
    async scan(path, content) {
      const { messages } = await lintSource({
        source: { content, filePath: path, ext: /\.[^./]+$/.exec(path)?.[0], contentType: 'text' },
        options: { config: { rules: RULES as never }, noPhysicFilePath: true },
      });
      const found = messages.map(({ messageId, range, loc }) => ({
        kind: messageId,
        line: loc.start.line,
        text: content.slice(range[0], CUT_SHORT.test(messageId) ? endOfLine(content, range[1]) : range[1]),
      }));
      return found.filter(({ text }) => !hasSampleLogin(text));
    },
  };
}
