import { Option } from 'commander';
import { GROUPINGS } from '../../domain/reports/costs.ts';
import type { Define } from './define.ts';

export function overviewCommands(command: Define): void {
  command('digest', 'what needs you, and what is going on', () => import('../commands/digest.ts'), 'digest').option(
    '--since <time>',
    'what happened instead, since a time such as 12h or 2026-03-01',
  );
  command('costs', 'what the turns cost, and how smoothly cards merge', () => import('../commands/costs.ts'), 'costs')
    .addOption(new Option('--by <grouping>', 'what a row stands for').choices(GROUPINGS).default('day'))
    .option('--since <time>', 'count from a time such as 7d or 2026-03-01')
    .option('--csv', 'print the rows as CSV');
}
