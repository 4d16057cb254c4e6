import { dollars } from '../domain/budget/usage.ts';
import { PermanentError, UsageError } from '../domain/faults.ts';
import { refusal } from '../domain/text/asks.ts';
import type { DailyBudget } from '../domain/work-item/ask.ts';
import type { JidokaClient } from './client.ts';

interface Raise {
  project?: string;
  budget: DailyBudget;
  usd: number;
}

/** Raises one of a project's daily budgets until midnight UTC. The cards that it holds go on. */
export async function raiseBudget(client: JidokaClient, { project, budget, usd }: Raise): Promise<void> {
  const { name } = client.project(project);
  client.require('operate', name);
  const [view] = await client.projects(name);
  const least = Math.max(view?.budget[budget] ?? 0, budget === 'dayUsd' ? (view?.purse.spentUsd ?? 0) : 0);
  if (usd <= least) throw new UsageError(`That would leave nothing more to spend. Give more than ${dollars(least)}.`);
  if (!(await client.gateway.raiseBudget(name, budget, usd))) throw new PermanentError(refusal.neverRun(name));
}
