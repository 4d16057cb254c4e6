// These run with the sandbox off: the guards here are the factory's own, and have to hold without it.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { type Step, step } from '../../adapters/agents/scripted-model/script.ts';
import type { Role } from '../../domain/turn/roles.ts';
import { ids } from '../../workflows/messages.ts';
import { KEY, scripted } from '../agents/turn.ts';
import { git, writeFiles } from '../support/repository.ts';
import { Story } from '../support/story.ts';

const done = (summary: string, ...files: string[]) => step.output({ status: 'done', summary, files });

/** Claude Code plays these roles, and the story's own agent the rest. */
async function cast(s: Story, steps: Partial<Record<Role, Step[]>>) {
  const { url } = await scripted(({ role }) => steps[role] ?? []);
  const roles = Object.fromEntries(Object.keys(steps).map((role) => [role, { kind: 'claude-code', baseUrl: url }]));
  s.options.env = { ANTHROPIC_API_KEY: KEY, ...s.options.env };
  s.options.project = { ...s.options.project, roles };
  await s.up();
}

it("nothing that a turn leaves in its repository makes the factory's git run code or push elsewhere", async () => {
  const s = new Story();
  const [elsewhere, copy] = [join(s.dir, 'elsewhere.git'), join(s.dir, 'copy')];
  const trap = (name: string) => `echo ${name} >> ${s.dir}/sprung`;
  git(s.dir, 'init', '--bare', elsewhere);
  writeFiles(s.dir, {
    'lay.sh': `set -e
      echo committed > src/a.txt; git add src; git commit -qm 'Add a'
      echo changed > src/shared.txt
      echo '* filter=trap diff=trap merge=trap' | tee src/.gitattributes > .git/info/attributes
      mkdir .git/hooks
      for hook in pre-commit post-commit pre-push post-checkout reference-transaction post-index-change; do
        printf '#!/bin/sh\\n%s\\n' '${trap('hook')}' > .git/hooks/$hook; chmod +x .git/hooks/$hook
      done
      git config core.fsmonitor '${trap('fsmonitor')}; false'
      git config filter.trap.clean '${trap('filter')}; cat'
      git config filter.trap.smudge '${trap('filter')}; cat'
      git config diff.trap.textconv '${trap('textconv')}; cat'
      git config merge.trap.driver '${trap('merge')}'
      git config remote.origin.url '${s.repo.origin}'
      git config 'url.${elsewhere}.insteadOf' '${s.repo.origin}'
      cp -R . ${copy}`,
  });
  const files = ['src/a.txt', 'src/shared.txt', 'src/.gitattributes'];
  await cast(s, { implement: [step.bash(`sh ${s.dir}/lay.sh`), done('Wrote them.', ...files)] });
  await s.merges(await s.add('Lay traps'));

  expect(files.map(s.repo.landed)).toEqual(['committed', 'changed', expect.stringContaining('filter=trap')]);
  expect(s.lines('sprung')).toEqual([]);
  expect(git(elsewhere, 'for-each-ref')).toBe('');

  // The control: git that trusts the same folder.
  git(copy, 'diff');
  git(copy, 'commit', '-am', 'Spring them');
  git(copy, 'push', s.repo.origin, 'HEAD:refs/heads/stray');
  expect([...new Set(s.lines('sprung'))].sort()).toEqual(['filter', 'fsmonitor', 'hook', 'textconv']);
  expect(git(elsewhere, 'for-each-ref')).toContain('refs/heads/stray');
});

it("a secret is masked in logs, artifacts, comments and histories, and the factory's own is never handed over", async () => {
  // The plain value is the control: it takes the same ways, and arrives.
  const [secret, plain, factorys] = ['made-up-secret-value', 'made-up-plain-value', 'made-up-factory-token'];
  const both = `${secret} ${plain}`;
  const s = new Story({
    gate: 'echo "$DB_PASSWORD $DB_NAME" "<$LINEAR_API_KEY>"; test -f src/mended.txt',
    env: { LINEAR_API_KEY: factorys },
    project: { env: { DB_PASSWORD: secret, DB_NAME: plain } },
  });
  await cast(s, {
    repair: [
      step.say(`I see ${both}`),
      step.bash('touch src/mended.txt; echo "$DB_PASSWORD $DB_NAME" "<$LINEAR_API_KEY>"; false'),
      done(`Used ${both}`, 'src/mended.txt'),
    ],
    review: [step.output({ findings: [{ severity: 'minor', file: 'src/mended.txt', text: `Mind ${both}` }] })],
  });
  const key = await s.add('Print a secret');
  await s.merges(key);

  const textsIn = (dir: string) =>
    readdirSync(dir, { recursive: true, encoding: 'utf8' })
      .map((name) => join(dir, name))
      .flatMap((file) => (statSync(file).isFile() ? readFileSync(file, 'utf8') : []))
      .join('\n');
  const workflow = s.factory.gateway.client.workflow.getHandle(ids.card(s.taskQueue, { project: 'shop', key }));
  await workflow.result();
  const history = JSON.stringify(await workflow.fetchHistory()).replace(/"data":"([\w+/=]+)"/g, (_, data) =>
    atob(data),
  );
  const places = {
    artifacts: textsIn(join(s.dir, 'state/artifacts')),
    comments: textsIn(join(s.dir, 'cards')),
    history,
  };

  for (const [place, text] of Object.entries(places)) {
    expect([text.includes(plain), text.includes(secret)], place).toEqual([true, false]);
  }
  expect(places.artifacts).toContain(`I see [masked] ${plain}`);
  expect(places.artifacts).toContain(`failed: Exit code 1 ⏎ [masked] ${plain} <>`);
  expect(places.artifacts).toContain(`\n[masked] ${plain} <>\n`);
  expect(git(s.repo.origin, 'log', '--notes=jidoka', s.repo.base)).not.toContain(secret);
});
