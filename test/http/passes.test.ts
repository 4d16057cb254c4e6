import { expect, it } from 'vitest';
import { issuePass, LIFETIME, readPass } from '../../api/http/credentials.ts';

const TOKEN = 'a-token-of-enough-length';

it('reads a pass back, to the millisecond of its issue', () => {
  const issuedAt = Date.now() - 1234;
  expect(readPass(TOKEN, 'link', issuePass(TOKEN, 'link', 'Zoë', issuedAt))).toMatchObject({ name: 'Zoë', issuedAt });
});

it.each([
  ['is a link', issuePass(TOKEN, 'link', 'ana')],
  ['was made with another token', issuePass(`${TOKEN}!`, 'session', 'ana')],
  ['has expired', issuePass(TOKEN, 'session', 'ana', Date.now() - LIFETIME.session - 1000)],
  ['has lost its signature', issuePass(TOKEN, 'session', 'ana').replace(/[^.]+$/, '')],
  ['is empty', ''],
])('takes no pass for a session that %s', (_, pass) => {
  expect(readPass(TOKEN, 'session', pass)).toBeNull();
});
