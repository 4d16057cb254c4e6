// Other tests run the adapters from their source. Bundling can break a vendor's library, so here the built program uses each.
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { findTemporalProgram } from '../../workers/temporal/program.ts';
import { cloud, SERVICE_ACCOUNT, TEAM_PROFILE } from '../agents/cloud.ts';
import { startGithub } from '../github/connection.ts';
import { startGitlab } from '../gitlab/connection.ts';
import { FakeJira } from '../jira/fake.ts';
import { FakeLinear } from '../linear/fake.ts';
import { FakeSlack } from '../slack/fake.ts';
import { BUILT } from '../support/process-factory.ts';
import { Repository, scratch, writeFiles } from '../support/repository.ts';

it("the built program's doctor reaches trackers, code hosts, chat and clouds", async () => {
  const dir = scratch();
  const [linear, jira, slack, { url }] = await Promise.all([
    FakeLinear.start(),
    FakeJira.start(),
    FakeSlack.start(),
    cloud([]),
  ]);
  onTestFinished(() => Promise.all([linear.stop(), jira.stop()]));
  const github = await startGithub(new Repository(scratch()).origin);
  const gitlab = await startGitlab(new Repository(scratch()).origin);
  const roles = (provider: object, baseUrl: string) => ({ readiness: { kind: 'anthropic', provider, baseUrl } });
  const shared = { gate: [], sandbox: 'off', agent: { kind: 'command', command: ['true'] } };
  const projects = {
    one: {
      ...shared,
      ...{ repo: github.repo, tracker: linear.options, codeHost: { kind: 'github' }, chat: slack.options() },
      roles: roles({ kind: 'bedrock', region: 'eu-west-1' }, url),
    },
    two: {
      ...shared,
      ...{ repo: gitlab.repo, tracker: jira.options, codeHost: { kind: 'gitlab' } },
      roles: roles({ kind: 'vertex', region: 'europe-west1', project: 'shop' }, `${url}/v1`),
    },
  };
  writeFiles(dir, {
    'temporal.config.ts': `export default ${JSON.stringify({ stateDir: 'state', projects })};`,
    '.aws/credentials': TEAM_PROFILE,
    'google.json': SERVICE_ACCOUNT,
  });
  const env = {
    TEMPORAL_CLI_PATH: await findTemporalProgram({ env: process.env, progress: console.error }),
    ...{
      PATH: process.env.PATH,
      HOME: dir,
      AWS_PROFILE: 'team',
      GOOGLE_APPLICATION_CREDENTIALS: join(dir, 'google.json'),
    },
    ...{ ...linear.env(), ...jira.env, ...slack.env, ...github.env, ...gitlab.env },
  };

  const { stdout } = await execa(process.execPath, [BUILT, 'doctor', '--quick', '--json'], {
    cwd: dir,
    env,
    extendEnv: false,
    reject: false,
  });
  const lines = JSON.parse(stdout);
  expect(lines.filter(({ level }) => level === 'error')).toEqual([]);
  expect(lines.map(({ subject }) => subject)).toEqual(
    expect.arrayContaining([
      ...['one, Linear', 'one, GitHub code host', 'one, Slack clicks', 'one, anthropic agent'],
      ...['two, Jira', 'two, GitLab code host', 'two, anthropic agent'],
    ]),
  );
});
