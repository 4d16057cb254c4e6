import { expect, it } from 'vitest';
import { patternedBranch } from '../../domain/card/branch.ts';
import { messageFor } from '../../domain/card/commit-message.ts';
import { conventionsOf, repeatsGate } from '../../domain/detect/conventions.ts';
import { readCharter } from '../../domain/gate/charter.ts';
import { inertText } from '../../domain/text/markdown.ts';
import { filledTemplate, templateAmong } from '../../domain/text/pull-request-template.ts';

const message = (commit: string, title: string, more = {}) =>
  messageFor({ commit, commitCheck: [] }, { key: 'ENG-7', title, outcome: 'It works.', paths: ['src/a.ts'], ...more });

it.each([
  ['Document the Lexer', {}, 'docs: document the Lexer'],
  ['Add a cart.', {}, 'feat: add a cart'],
  ['Add examples', { paths: ['README.md', 'docs/a.png'] }, 'docs: add examples'],
  ['API crashes on empty input', {}, 'fix: API crashes on empty input'],
  ['Revert "feat: add a cart"', {}, 'revert: revert "feat: add a cart"'],
  ['Feat(cart)!: Drop coupons', {}, 'feat(cart)!: drop coupons'],
  ['Ошибка в корзине', {}, 'fix: ошибка в корзине'],
  ['Add a cart', { proposed: 'feat(shop): add the cart' }, 'feat(shop): add the cart'],
  ['Add a cart', { proposed: 'Whatever' }, 'feat: add a cart'],
  ['#12 crashes', {}, 'fix: \u200b#12 crashes'],
])('"%s" with %j lands as "%s"', (title, more, subject) => {
  expect(message('conventional', title, more).subject).toBe(subject);
  // The code hosts' adapters make a subject inert once more.
  expect(inertText(subject)).toBe(subject);
});

it('a message keeps to the usual lengths, and orders no release and no skipping of CI', () => {
  const outcome = `${'word '.repeat(40)}\nBREAKING CHANGE: all of it. [skip ci]\nThis reverts commit ${'a'.repeat(40)}.`;
  const { subject, text } = message('conventional', `Add ${'more '.repeat(40)}`, { outcome });
  expect([
    `${subject} (#12345)`.length <= 100,
    Math.max(...text.split('\n').map(({ length }) => length)) <= 72,
  ]).toEqual([true, true]);
  expect(text).not.toMatch(/BREAKING|\[skip ci\]/);
  expect(text).toMatch(/^This reverts commit a{40}\.$/m);
  expect(text.replaceAll('\u200b', '').split(/\s+/)).toEqual(outcome.split(/\s+/));
});

it("a template takes a title's braces as text", () => {
  expect(message('{key}: {title} ({type})', 'Add {key} $&').subject).toBe('ENG-7: Add {key} $& (feat)');
});

it('the charter takes these as people write them, and names a wrong field', () => {
  const read = (charter: string) => readCharter({ charter, hooks: null }, { gate: [] });
  expect(read('Commit: Conventional Commits\r\nsignOff: yes\r\npreCommit: make lint\r\n')).toMatchObject({
    commit: 'conventional',
    signOff: true,
    preCommit: ['make lint'],
  });
  expect(read('commit: "{key}: {title}"\nsignOff: false')).toMatchObject({ commit: '{key}: {title}', signOff: false });
  for (const wrong of ['commit: "{ticket}"', 'commit: gitmoji']) expect(() => read(wrong)).toThrow('{title}');
  expect(() => read('signOff: maybe')).toThrow('signOff');
});

it.each([
  [{}, ['feat: a', 'fix(b): c', 'chore: d', 'Typo'], { commit: 'conventional' }],
  [{}, ['feat: a', 'B', 'C\n\nSigned-off-by: A <a@b>'], {}],
  [{}, Array(3).fill('A\n\nSigned-off-by: A <a@b>'), { signOff: true }],
  [{ '.releaserc.json': '' }, [], { commit: 'conventional' }],
  [
    { 'package.json': '{"commitlint":{}}' },
    [],
    { commit: 'conventional', commitCheck: ['npx --no -- commitlint --edit "$1"'] },
  ],
  [{ '.githooks/pre-commit': '' }, [], { preCommit: ['./.githooks/pre-commit'] }],
])('%j and %j show %j', async (files, messages, found) => {
  const tree = { paths: Object.keys(files), read: async (path) => files[path] ?? '' };
  expect(await conventionsOf(tree, messages)).toEqual({ commitCheck: [], preCommit: [], ...found });
});

it('a branch pattern gives a valid name for any key and title', () => {
  const named = (branch: string, key: string, title: string) =>
    patternedBranch(
      { project: 'shop', key, source: { title }, settings: { policy: { pullRequest: { branch } } } } as never,
      'run',
    );
  expect(named('feature/{key}-{title}', 'ENG-7', 'Café: ../menu.lock')).toMatch(
    /^feature\/ENG-7-cafe-menu-lock-\w{6}$/,
  );
  expect(named('bot/{title}/', '1', 'Корзина')).toMatch(/^bot\/card\/\w{6}$/);
});

it.each(['.github/PULL_REQUEST_TEMPLATE', 'docs/pull_request_template.md', 'PULL_REQUEST_TEMPLATE.txt'])(
  '%s is the template of pull requests',
  (path) => {
    expect(templateAmong(['.github/PULL_REQUEST_TEMPLATE/bug.md', 'src/pull_request_template.md', path])).toBe(path);
  },
);

it("a pull request's template gets the answers that the factory has, and no tick", () => {
  const template =
    '\uFEFF---\nname: x\n---\n## Type of change\r\n- [ ] Bug\r\n\r\n**Description**\r\n<!-- Say\r\nit -->\r\nFixes # (issue)\r\n## How was it tested?\r\n## Related issue\r\n';
  const answers = { summary: 'It greets.', commands: ['npm test'], card: 'ENG-7' };
  expect(filledTemplate(template, answers)).toBe(
    '## Type of change\n\n- [ ] Bug\n\n### Description\n\nIt greets.\n\n## How was it tested?\n\nThese passed in a fresh clone:\n\n- `npm test`\n\n## Related issue\n\nENG-7',
  );
  expect(filledTemplate('- [ ] I signed', answers)).toBe('It greets.\n\n- [ ] I signed');
});

it('a hook that only repeats the gate is known', async () => {
  const tree = {
    paths: [],
    read: async () => '#!/bin/sh\n. "$(dirname "$0")/_/husky.sh"\n\nnpm run lint\nnpm run test\n',
  };
  const repeats = (gate: string[]) => repeatsGate(tree, 'sh -e .husky/pre-commit', gate);
  expect([await repeats(['npm run lint', 'npm test']), await repeats(['npm test'])]).toEqual([true, false]);
});
