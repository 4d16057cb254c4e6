import { judgedAgainst } from '../../domain/card/pull-request.ts';
import type { PullRequest } from '../../domain/ports/code-host.ts';
import type { StepContext } from '../workspace/context.ts';

/** The card's pull request as it is now, or null where it has none. */
export async function readPull({ project }: StepContext, number: number | null): Promise<PullRequest | null> {
  const pull = number === null ? null : await project.codeHost.pullRequests?.read(number);
  return pull ? judgedAgainst(pull, async () => (await project.mirror.fetchBase()).branch) : null;
}
