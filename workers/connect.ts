import { TemporalGateway } from '../workflows/gateway.ts';
import type { Wiring } from './projects.ts';
import { connectClient } from './temporal/connection.ts';
import { temporalSettings } from './temporal/location.ts';

export interface Line {
  gateway: TemporalGateway;
  uiUrl: string | null;
  close(): Promise<void>;
}

/** A line to a factory that runs elsewhere. It loads no worker. */
export async function connectTo({ config }: Wiring): Promise<Line> {
  const { client, uiUrl, close } = await connectClient(temporalSettings(config));
  return { gateway: new TemporalGateway(client, config.temporal.taskQueue), uiUrl, close };
}
