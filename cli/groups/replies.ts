import { Option } from 'commander';
import { type Define, dollarAmount } from './define.ts';

const replies = () => import('../commands/replies.ts');
const askOption = (): Option => new Option('--ask <id>', 'refuse the reply unless this is still the ask');

export function replyCommands(command: Define): void {
  command('approve <key...>', 'approve a contract or a merge', replies, 'approve').addOption(askOption());
  command('answer <key> <text>', 'answer a question', replies, 'answer').addOption(askOption());
  command(
    'feedback <key> <text>',
    'revise the contract or the work, or follow up a merged card',
    replies,
    'feedback',
  ).addOption(askOption());
  command('retry <key>', 'try the parked step again', replies, 'retry')
    .option('--redraft', 'go back to the contract, and keep the branch')
    .addOption(new Option('--budget <usd>', "set this card's cap").argParser(dollarAmount).conflicts('redraft'));
  command('restart <key>', 'start the work over from the base', replies, 'restart');
  command('cancel <key>', 'drop the card', replies, 'cancel');
  command('pause [key]', 'finish running steps and start no more', replies, 'pause').option(
    '--now',
    'interrupt running steps',
  );
  command('resume [key]', 'go on after a pause', replies, 'resume');
}
