import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { GROUPINGS } from '../domain/overview/costs.ts';

// Each command loads its own code only when it runs, so that a short one starts quickly.
const access = () => import('./commands/access.ts');
const backtest = () => import('./commands/backtest.ts');
const backup = () => import('./commands/backup.ts');
const cards = () => import('./commands/cards.ts');
const clean = () => import('./commands/clean.ts');
const contract = () => import('./commands/contract.ts');
const demo = () => import('./demo/demo.ts');
const doctor = () => import('./doctor/doctor.ts');
const facts = () => import('./commands/facts.ts');
const hosts = () => import('./commands/hosts.ts');
const init = () => import('./commands/init.ts');
const mcp = () => import('./commands/mcp.ts');
const open = () => import('./commands/open.ts');
const overview = () => import('./commands/overview.ts');
const parts = () => import('./commands/parts.ts');
const receipt = () => import('./commands/receipt.ts');
const replies = () => import('./commands/replies.ts');
const report = () => import('./commands/report.ts');
const slack = () => import('./commands/slack-manifest.ts');
const status = () => import('./commands/status.ts');
const take = () => import('./commands/take.ts');
const upkeep = () => import('./commands/upkeep.ts');

type Load<Name extends string> = () => Promise<Record<Name, (...args: never[]) => Promise<void>>>;

const askOption = (): Option => new Option('--ask <id>', 'reply only if this is still the id of the open ask');

const attachOption = (): Option =>
  new Option('--attach <file>', 'a screenshot or another file for the agents. It may be repeated').argParser(
    (file, earlier: string[] = []) => [...earlier, file],
  );

function dollarAmount(text: string): number {
  const usd = Number(text.replace(/^\$/, ''));
  if (!(usd > 0 && Number.isFinite(usd))) throw new InvalidArgumentError('Give an amount in dollars, such as 100.');
  return usd;
}

function revisionNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give the number of a revision, such as 2.');
  return Number(text);
}

function dayCount(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a number of days, such as 7.');
  return Number(text);
}

export function createProgram(): Command {
  const { version, description } = createRequire(import.meta.url)('jidoka/package.json');
  const program = new Command('jidoka')
    .description(description)
    .version(version)
    .option('--config <file>', 'the configuration (default: temporal.config.ts)')
    .option('--project <name>', 'the project, where there are several')
    .option('--json', 'print one JSON value')
    .configureHelp({ showGlobalOptions: true })
    .showSuggestionAfterError()
    .exitOverride();

  /** The module's export `name` gets the command's arguments, then all options. */
  function command<Name extends string>(usage: string, load: Load<Name>, name: Name): Command {
    const added = program.command(usage);
    return added.action(async (...given: unknown[]) => {
      await (await load())[name](...([...given.slice(0, -2), added.optsWithGlobals()] as never[]));
    });
  }

  program.commandsGroup('Set up:');
  command('init', init, 'init')
    .description('find and test the commands that check this repository, and write a configuration')
    .option(
      '--tracker <kind>',
      'where cards live: files, github, gitea, gitlab, linear:TEAM or jira:URL (a project or issue address)',
    )
    .option('--from <file>', "convert Symphony's WORKFLOW.md, and list what is not carried over")
    .option('--code-host <kind>', 'where changes are merged: git, github, gitea or gitlab (default: by the remote)')
    .option('--slack <channel>', 'also ask for approvals in the Slack channel with this id')
    .option('--slack-approver <member...>', 'the Slack member ids of those who may approve')
    .option(
      '--agent [usd]',
      'if Jidoka finds no gate that works, let the agent find one (default cap: $5)',
      dollarAmount,
    )
    .option('--quick', 'write the likeliest commands without running them');
  command('doctor', doctor, 'doctor')
    .description(
      'check every connection and tool, run set-up and the gate on the base, and say how to fix each problem',
    )
    .option('--quick', 'skip running set-up and the gate')
    .option('--probe', "also run each agent's program against a scripted model, to check what Jidoka relies on")
    .addOption(
      new Option(
        '--live',
        'instead, run a throwaway card through your tracker, code host and chat, on a scratch branch',
      ).conflicts(['quick', 'probe']),
    )
    .option('--yes', 'with --live: do not ask first, and wait for no person');
  command('demo', demo, 'demo')
    .description('run the whole pipeline on a sample repository, offline')
    .option('--auto', 'give the approvals and answers without asking')
    .option('--brief', 'plan, build and release a small web site, from an empty repository');
  command('slack-manifest', slack, 'manifest')
    .description('print the manifest for creating the Slack app')
    .option('--url <address>', "the factory's public address, to receive button clicks over HTTP");

  program.commandsGroup('Run:');
  command('up', parts, 'up').description('run everything in one process');
  command('worker', parts, 'worker')
    .description('run one kind of worker')
    .addOption(new Option('--role <role>', 'the kind').choices(['control', 'host']).makeOptionMandatory());
  command('serve', parts, 'serve').description('run the API, the webhooks and the board, and no worker');
  command('open [key]', open, 'open')
    .description('open the board, signed in')
    .option('--print', 'print the one-time link, and start no browser');
  command('run <title>', parts, 'run')
    .description('run one card in the foreground, and ask for approvals at the prompt')
    .option('--body <text>', "the card's text");
  command('hosts', hosts, 'hosts').description('list the hosts');
  command('drain <host>', hosts, 'drain')
    .description("move a host's cards elsewhere as their steps finish")
    .option('--undo', 'let it take cards again');
  command('backup <file>', backup, 'backup').description("write the embedded factory's whole state to a file");
  command('restore <file>', backup, 'restore').description("replace the factory's state with a backup's");
  command('clean', clean, 'clean')
    .description('free the disk space that no open card needs. Records and receipts stay')
    .option('--dry-run', 'only show what it would free')
    .option(
      '--days <count>',
      'keep the logs and attachments of cards that ended within this many days (default: 30)',
      dayCount,
    );
  command('mcp', mcp, 'mcp').description("run an MCP server for your editor's agent, on standard input and output");

  program.commandsGroup('Cards:');
  command('add <title>', cards, 'add')
    .description('file a card and start it')
    .option('--body <text>', "the card's text")
    .option('--report', 'ask a question: the card ends in a report, and changes no code')
    .addOption(attachOption());
  command('plan <brief>', cards, 'plan')
    .description('plan and build the outcome that a file describes')
    .option('--title <text>', "the plan's title (default: the file's first line)");
  command('status [key]', status, 'status')
    .description('show the status of one card or plan, or list the open ones and those that ended last')
    .option('--all', 'list every card that Temporal retains, as --json does');
  command('logs <key>', cards, 'logs')
    .description('show what happened to a card, with the output of each step')
    .option('-f, --follow', 'keep printing until the card ends');
  command('contract <key>', contract, 'contract')
    .description("print a card's contract, or replace it with no agent turn")
    .option('--from <file>', 'replace it with this JSON or YAML; `-` reads standard input')
    .addOption(new Option('--edit', 'open it in $EDITOR').conflicts('from'))
    .option('--revision <number>', 'with --from, refuse unless the contract is still at this revision', revisionNumber);
  command('report [key]', report, 'report')
    .description("print a card's report, or list them all")
    .option('--search <words>', 'list only the reports that have each of these words')
    .addOption(new Option('--to <kind>', 'file a card or a plan that acts on the report').choices(['card', 'plan']))
    .option('--title <text>', 'with --to, its title')
    .option('--body <text>', 'with --to, what to do (default: what the report recommends)');
  command('revert <key>', cards, 'revert').description('file and start a card that undoes a merged one');
  command('diff <key>', cards, 'diff').description("print a card's diff, as far as it is written");

  program.commandsGroup('Replies:');
  command('approve <key...>', replies, 'approve').description('approve a contract or a merge').addOption(askOption());
  command('answer <key> <text>', replies, 'answer')
    .description('answer a question')
    .addOption(askOption())
    .addOption(attachOption());
  command('feedback <key> <text>', replies, 'feedback')
    .description('steer the running turn, revise the contract, the work or a report, or follow up a merged card')
    .addOption(askOption())
    .addOption(attachOption());
  command('retry <key>', replies, 'retry')
    .description('try the parked step again')
    .option('--redraft', 'draft the contract again, and keep the branch')
    .addOption(
      new Option('--budget <usd>', "set this card's spending cap").argParser(dollarAmount).conflicts('redraft'),
    );
  command('restart <key>', replies, 'restart').description('start the work over from the base');
  command('cancel <key>', replies, 'cancel').description('drop the card');
  command('pause [key]', replies, 'pause')
    .description('finish running steps and start no more')
    .option('--now', 'interrupt running steps');
  command('take <key>', take, 'take').description("stop a card's agent, and get its work on a branch");
  command('resume [key]', replies, 'resume').description('continue after a pause, or hand back a card that you took');

  program.commandsGroup('Facts:');
  command('remember <text>', facts, 'remember')
    .description("state a fact for the project's agents")
    .option(
      '--paths <glob>',
      'the paths that it concerns; may be repeated. It ends when they change',
      (glob, globs: string[] = []) => [...globs, glob],
    )
    .option('--until <time>', 'end it at a time such as 30d or 2027-03-01 instead');
  command('facts [action] [id]', facts, 'facts').description(
    "list the facts that stand, or `confirm` an agent's claim",
  );
  command('forget <id>', facts, 'forget').description('end a fact');

  program.commandsGroup('Access:');
  command('whoami', access, 'whoami').description('show who Jidoka takes you for, and what you may do');
  command('tokens [action] [name]', access, 'tokens')
    .description('list personal tokens, `create` one for a name, or `revoke` one by its id')
    .option('--label <text>', 'what the new token is for')
    .option('--days <count>', 'how long it lasts (default: 90)');

  program.commandsGroup('Overview:');
  command('digest', overview, 'digest')
    .description('show what needs you, and what is running')
    .option('--since <time>', 'show what happened since a time such as 12h or 2026-03-01');
  command('costs', overview, 'costs')
    .description('show spending, and how often cards merge without rework')
    .addOption(
      new Option('--by <grouping>', 'group the rows by day, card, role, model or project')
        .choices(GROUPINGS)
        .default('day'),
    )
    .option('--since <time>', 'count from a time such as 7d or 2026-03-01')
    .option('--csv', 'print the rows as CSV');

  program.commandsGroup('Upkeep:');
  command('routines [action] [name]', upkeep, 'routines')
    .description(
      'list the routines, or pause, resume or run one. `try` shows what one would have filed for past events',
    )
    .option('--days <count>', 'with try: how far to look back', dayCount, 14)
    .option(
      '--input <name=value>',
      'with run: one of its inputs. It may be repeated',
      (pair, earlier: string[] = []) => [...earlier, pair],
    );
  command('backtest', backtest, 'backtest')
    .description("score the factory on the repository's own past commits, or go on with a backtest that was stopped")
    .option('--commits <count>', 'how many commits to run (default: 10)')
    .option('--candidates <names>', 'which to run, with commas between (default: `current` and all candidates)')
    .option('--again', 'also run the cards whose results are known')
    .option('--yes', 'run it without asking');
  command('learn', upkeep, 'learn')
    .description('propose rules from past failures, and try them on past cards')
    .option('--list', 'only list what has been proposed');
  command('eval <first> <second>', upkeep, 'evaluate')
    .description('compare two candidates on past cards. `current` is the project as it is')
    .option('--cards <count>', 'how many cards to run again', '6')
    .option('--yes', 'run it without asking');
  command('calibration', upkeep, 'calibration')
    .description("show how well each reviewer agrees with people's decisions")
    .option('--undo <key>', 'undo the swap of a shadow and a reviewer that this card made');

  program.commandsGroup('Audit:');
  command('receipt <commit>', receipt, 'receipt')
    .description("show a commit's receipt, or check those of a range FROM..TO")
    .option('--verify', 'check it against git, and exit 1 unless it is valid')
    .option(
      '--key <key>',
      'accept only this signer, or the signers listed in this file; may be repeated',
      (key, keys: string[] = []) => [...keys, key],
    )
    .option('--strict', 'count a warning as a failure')
    .option('--remote <name>', 'where to fetch the receipts from (default: origin)')
    .option('--no-fetch', 'read only the receipts that this clone has');
  command('receipt-key', receipt, 'receiptKey').description("print the public key of this factory's receipts");
  command('findings [ruling] [id] [reason...]', overview, 'findings')
    .description("list merged cards' open findings, or close one as done, wont-fix or file")
    .option('--all', 'list closed ones too')
    .option('--card <key>', "list only this card's");
  return program;
}
