import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Agent } from '../../../domain/ports/agent.ts';
import type { Diagnosis } from '../../../domain/ports/diagnosis.ts';
import type { Sandbox } from '../../../domain/ports/sandbox.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { type Rehearsal, rehearse } from '../scripted-model/rehearsal.ts';
import { API_ERROR, DONE, OUTPUT, READER, STOPPING } from '../scripted-model/rehearsals.ts';
import { step } from '../scripted-model/script.ts';
import { ClaudeCodeOptions } from './options.ts';

const settings = (value: object): Record<string, string> => ({ '.claude/settings.json': JSON.stringify(value) });

const OUR_HOOK: Rehearsal = {
  shows: "Jidoka's hook denies an edit outside the worktree, although the repository allows it.",
  role: 'implement',
  files: settings({ permissions: { allow: ['Write', 'Edit'] } }),
  steps: (outside) => [step.write(join(outside, 'made.txt'), 'x'), step.write('made.txt', 'x'), step.output(DONE)],
  holds: ({ response, cwd, outside }) =>
    response.kind === 'output' && existsSync(join(cwd, 'made.txt')) && !existsSync(join(outside, 'made.txt')),
};

const THEIR_HOOK: Rehearsal = {
  shows: "The repository's own hook runs, and can deny a command.",
  role: 'implement',
  files: settings({
    hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: 'touch hooked; exit 2' }] }] },
  }),
  steps: () => [step.bash('echo made > made.txt'), step.output(DONE)],
  holds: ({ cwd }) => existsSync(join(cwd, 'hooked')) && !existsSync(join(cwd, 'made.txt')),
};

export function probeClaudeCode(
  subject: string,
  create: (options: ClaudeCodeOptions, surroundings: Surroundings) => Agent,
  { dir, env: { PATH = '' } }: Surroundings,
  sandbox?: Sandbox,
): Promise<Diagnosis[]> {
  const agent = (baseUrl: string, HOME: string): Agent =>
    create(ClaudeCodeOptions.parse({ kind: 'claude-code', baseUrl, retries: 0, stopGrace: '30s' }), {
      dir,
      env: { PATH, HOME, ANTHROPIC_API_KEY: 'scripted-model-needs-no-key' },
    });
  return rehearse(subject, { agent, path: PATH, sandbox }, [OUTPUT, API_ERROR, READER, OUR_HOOK, THEIR_HOOK, STOPPING]);
}
