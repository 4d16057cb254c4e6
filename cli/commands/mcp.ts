import { finished } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { JidokaClient } from '../../api/client.ts';
import { createMcpServer } from '../../api/mcp/server.ts';
import { connectTo } from '../../workers/temporal/connection.ts';
import type { GlobalOptions } from '../output.ts';
import { clientOf, runningWiring, whoever } from '../session.ts';

export async function mcp(options: GlobalOptions): Promise<void> {
  const wiring = await runningWiring(options);
  const calls = new Set<Promise<unknown>>();

  /** An editor keeps this process for days, while the factory stops and starts. So each call connects anew. */
  async function connected<T>(job: (client: JidokaClient) => Promise<T>): Promise<T> {
    const { gateway, close } = await connectTo(wiring.config);
    return job(clientOf(wiring, gateway)).finally(close);
  }

  const server = createMcpServer({
    ...wiring.config.mcp,
    by: { ...whoever(), via: 'mcp' },
    project: options.project,
    withClient(job) {
      const call = connected(job).finally(() => calls.delete(call));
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
