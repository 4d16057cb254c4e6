import { randomInt } from 'node:crypto';
import { judgeChecks, namedChecks } from '../../domain/gate/hosted-checks.ts';
import { hashOf } from '../../domain/hash.ts';
import { tail } from '../../domain/limits.ts';
import type { PullRequests } from '../../domain/ports/code-host.ts';
import type { Listed } from '../../domain/ports/gateway.ts';
import type { Watch } from '../../domain/reports/views.ts';
import type { WatchOrder } from '../types.ts';
import { type Control, forEach } from './control.ts';

/** A card that waits for hosted checks. */
type Awaiting = Pick<Listed, 'view'> & NonNullable<Watch['checks']>;

/** Tells each card what has become of its pull request, and of the checks that it waits for. */
export async function watchPulls(
  control: Control,
  order: WatchOrder,
  pulls: PullRequests,
  running: Listed[],
): Promise<void> {
  const watched = running.filter(({ watch, view }) => watch.pull && !view.mergedCommit);
  if (watched.length === 0) return;
  const read = await pulls.readAll(watched.flatMap(({ watch }) => watch.pull?.number ?? []));
  const byNumber = new Map(read.map((pull) => [pull.number, pull]));

  const awaited = watched.flatMap(({ view, watch: { pull, checks } }) =>
    checks && byNumber.get(pull?.number ?? 0)?.state === 'open' ? { view, ...checks } : [],
  );

  await forEach(
    [
      ...watched.map(({ view, watch }) => async () => {
        const pull = byNumber.get(watch.pull?.number ?? 0);
        if (pull && hashOf(pull, 16) !== watch.pull?.seen) await control.gateway.inform(view, [{ kind: 'pull', pull }]);
      }),
      () => watchChecks(control, order, pulls, awaited),
    ],
    (job) => job(),
  );
}

async function watchChecks(
  control: Control,
  { project, settings: { policy } }: WatchOrder,
  pulls: PullRequests,
  awaited: Awaiting[],
): Promise<void> {
  if (awaited.length === 0) return;
  const named = await namedChecks(pulls, policy, await control.project(project).baseBranch());

  /** Gives whether there was anything to tell. */
  async function tell({ view, head, since }: Awaiting): Promise<boolean> {
    const verdict = judgeChecks(await pulls.checks(head), named, Date.now() >= since + policy.timeouts.grace);
    if (verdict.kind === 'pending') return false;
    const failure =
      verdict.kind === 'red'
        ? { name: verdict.name, tail: tail(control.mask(await pulls.failureLog(head, verdict.name))) }
        : null;
    await control.gateway.inform(view, [{ kind: 'checks', head, failure }]);
    return true;
  }

  await forEach(
    awaited.filter(({ view }) => !view.ask),
    tell,
  );
  // Cards that wait for a person must not add to an idle poll. One is drawn, and the next only when that had news.
  const parked = awaited.filter(({ view }) => view.ask);
  while (parked.length > 0) {
    const [drawn] = parked.splice(randomInt(parked.length), 1);
    if (!drawn || !(await tell(drawn))) return;
  }
}
