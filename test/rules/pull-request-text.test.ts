import { describe, expect, it } from 'vitest';
import { cardUrlIn, rewritten } from '../../adapters/code-hosts/pull-text.ts';
import { commandsIn } from '../../adapters/trackers/comments.ts';
import { parseComment } from '../../domain/text/commands.ts';

const URL = 'https://git.example.com/ana/my-shop/issues/7';
const version = (n: number) => ({ title: `Title ${n}`, template: `- [ ] Step ${n}`, body: () => `Body ${n}` });
const first = rewritten(null, { ...version(1), cardUrl: URL }, 'WIP: ');
const after = (edit: object) => rewritten({ ...first, ...edit }, version(2), 'WIP: ');

describe("a pull request's text", () => {
  it('is replaced where nobody has changed it, whatever the line ends', () => {
    const fresh = rewritten(null, { ...version(2), cardUrl: URL }, 'WIP: ');
    expect(after({})).toEqual(fresh);
    expect(after({ body: first.body.replaceAll('\n', '\r\n') })).toEqual(fresh);
    expect(after({ title: 'WIP: Title 1' }).title).toBe('WIP: Title 2');
    expect(cardUrlIn(fresh.body)).toBe(URL);
  });

  it("keeps a person's title, ticks and notes through every later update", () => {
    const edited = after({ title: '[WIP] not before Friday', body: `${first.body.replace('[ ]', '[x]')}\nMy note.` });
    const { title, body } = rewritten(edited, version(3), 'WIP: ');
    expect(title).toBe('[WIP] not before Friday');
    expect(body).toMatch(/^- \[x\] Step 1\n.*Body 3\n.*My note\.$/s);
    expect(body).not.toMatch(/Body [12]/);
  });

  it.each([
    ['on the line of the last marker', `${first.body} My note.`],
    ['in place of the last marker', first.body.replace('<!-- jidoka:end -->', 'My note.')],
  ])('keeps a note %s', (_, body) => {
    const text = rewritten(after({ body }), version(3), 'WIP: ').body;
    expect(text).toContain('My note.');
    expect(text).toContain('Body 3');
    expect(text).not.toContain('Body 2');
  });

  it('keeps a description that a person has written anew', () => {
    expect(rewritten(after({ body: 'Mine.' }), version(3), 'WIP: ').body).toMatch(/^Mine\.\n.*Body 3/s);
  });

  it('keeps the title and the template where none is given', () => {
    expect(rewritten(first, { body: () => 'Body 1' }, '')).toEqual(first);
  });
});

describe('a comment', () => {
  const heard = (body: string) => commandsIn([{ id: '1', author: 'ana', body, ownAccount: false, bot: false }]);

  it.each([
    ['/jidoka Approve.', { kind: 'approve' }],
    ['> Approve it?\r\n> /jidoka cancel\r\n\r\n/jidoka feedback: louder', { kind: 'feedback', text: 'louder' }],
  ])('%j is a command', (text, intent) => expect(parseComment(text)).toMatchObject({ intent }));

  it.each(['Looks good.\n\n/jidoka approve', '`/jidoka approve`', '@bob /jidoka approve', '/jidoka approve if green'])(
    '%j is unclear, and gets the help',
    (text) => expect(heard(text)).toMatchObject([{ intent: null }]),
  );

  it.each(['> /jidoka approve', 'Type `/jidoka approve` later.', 'So:\n```\n/jidoka approve\n```', '/jidokas'])(
    '%j is not for the factory',
    (text) => expect(heard(text)).toEqual([]),
  );
});
