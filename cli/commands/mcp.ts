import { finished } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { createMcpServer } from '../../api/mcp/server.ts';
import type { GlobalOptions } from '../output.ts';
import { connected, runningWiring } from '../session.ts';

export async function mcp(options: GlobalOptions): Promise<void> {
  const wiring = await runningWiring(options);
  const calls = new Set<Promise<unknown>>();

  const server = createMcpServer({
    ...wiring.config.mcp,
    project: options.project,
    projects: wiring.projects.filter(({ name }) => !options.project || name === options.project),
    stillApproves: async () => (await runningWiring(options)).config.mcp.approve,
    withClient(job) {
      // An editor keeps this process for days, while the factory restarts and its access rules change. So each call begins anew.
      // The store stays, since it remembers the records that it has read.
      const call = runningWiring(options)
        .then((current) => connected({ ...current, artifacts: wiring.artifacts }, job, 'mcp'))
        .finally(() => calls.delete(call));
      calls.add(call);
      return call;
    },
  });
  await server.connect(new StdioServerTransport());
  await finished(process.stdin).catch(() => {});
  // Calls that came before the end of the input still get their answers.
  await nextTurn();
  await Promise.allSettled(calls);
  await nextTurn();
}
