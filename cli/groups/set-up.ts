import { type Define, dollarAmount } from './define.ts';

export function setUpCommands(command: Define): void {
  command(
    'init',
    'find and prove the commands that check this repository, and write a configuration',
    () => import('../commands/init.ts'),
    'init',
  )
    .option(
      '--tracker <kind>',
      'where cards live: files, github, gitea, linear:TEAM or jira:URL (a project or issue address)',
    )
    .option('--code-host <kind>', 'where changes are merged: git, github, gitea or gitlab (default: by the remote)')
    .option('--slack <channel>', 'also ask for approvals in the Slack channel with this id')
    .option('--slack-approver <member...>', 'the Slack member ids of those who may approve')
    .option(
      '--agent [usd]',
      'where rules find no gate that works, let the agent find one (default cap: $5)',
      dollarAmount,
    )
    .option('--quick', 'write the likeliest commands, and run none');
  command(
    'doctor',
    'check every connection and tool, run set-up and the gate on the base, and name each fix',
    () => import('../commands/doctor.ts'),
    'doctor',
  )
    .option('--quick', 'leave out the run of set-up and the gate')
    .option('--probe', "also run each agent's program against a scripted model, to check what Jidoka relies on");
  command('demo', 'the whole pipeline on a sample repository, offline', () => import('../demo/demo.ts'), 'demo')
    .option('--auto', 'give the approvals and answers without asking')
    .option('--brief', 'plan, build and release a small web site, from an empty repository');
  command(
    'slack-manifest',
    'print the Slack app to paste',
    () => import('../commands/slack-manifest.ts'),
    'manifest',
  ).option('--url <address>', "the factory's public address, to take clicks over HTTP");
}
