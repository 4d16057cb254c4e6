// The small process that starts git for a worker. It ends when that worker does.
import { messageOf } from '../../../domain/faults.ts';
import { type Execution, execute } from './execute.ts';

process.on('message', async ({ id, execution }: { id: number; execution: Execution }) => {
  const answer = await execute(execution).then(
    (output) => ({ output }),
    (error) => ({ error: messageOf(error) }),
  );
  process.send?.({ id, ...answer }, () => {});
});
