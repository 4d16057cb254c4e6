import { execa } from 'execa';
import { expect, it } from 'vitest';
import { terminalOf } from '../overview/terminal.ts';
import { serve } from '../support/api.ts';
import { BRIEF, BUILDERS, blueprint, planned, requirement } from '../support/plans.ts';
import { scratch, writeFiles } from '../support/repository.ts';
import { story, until } from '../support/story.ts';

it("whoever asks for a plan from their own machine needs a second person to approve its cards' merges", async () => {
  const s = await story({
    project: { autonomy: 'approve-merge', access: { selfApproval: false } },
    script: { ...BUILDERS, plan: () => blueprint([planned('till')], [requirement('test -f src/till.txt')]) },
  });
  const api = await serve(s);
  const terminal = terminalOf(s);
  const cwd = scratch();
  writeFiles(cwd, { 'brief.md': BRIEF });
  async function machineOf(name: string) {
    const { stdout: JIDOKA_TOKEN } = await terminal.jidoka('tokens', 'create', name);
    return (...words: string[]) => {
      const { command, args, env } = terminal.spawning(...words);
      return execa(command, args, {
        cwd,
        env: { ...env, HOME: cwd, JIDOKA_URL: api.url, JIDOKA_TOKEN },
        extendEnv: false,
        reject: false,
      });
    };
  }
  const [ana, ben] = [await machineOf('ana'), await machineOf('ben')];

  expect((await ana('plan', 'brief.md')).exitCode).toBe(0);
  expect((await ben('whoami')).stdout).toMatch(/^ben, identified by a personal token.*shop +read, reply, approve/s);
  const { key } = await until('the merge ask', async () =>
    (await s.client.cards()).find(({ ask }) => ask?.kind === 'merge'),
  );
  expect((await ana('approve', key)).stderr).toContain('Someone else has to approve');

  const pass = (await ben('open', '--print')).stdout.replace(`${api.url}/#sign-in=`, '');
  const { headers, body } = await api.call('/api/sign-in', { pass });
  const session = {
    authorization: '',
    cookie: headers.get('set-cookie')?.split(';')[0] ?? '',
    'x-jidoka-proof': body.proof,
  };
  await api.call(`/api/cards/${key}/replies`, { kind: 'approve', askId: (await s.card(key)).ask?.id }, session);
  expect((await s.details(key)).mergeApproval?.by).toMatchObject({ name: 'ben', via: 'board', identifiedBy: 'token' });
});
