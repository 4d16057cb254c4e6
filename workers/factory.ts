import { fullDisk } from '../adapters/local/disk/space.ts';
import { PermanentError } from '../domain/faults.ts';
import type { TemporalGateway } from '../workflows/gateway.ts';
import { startControl } from './control.ts';
import { startHost } from './host.ts';
import { logger } from './logger.ts';
import type { Wiring } from './projects.ts';
import { refuseRenames } from './renames.ts';
import { announceRestore } from './restored.ts';
import { installRuntime, sdkMetricsAddress } from './runtime.ts';
import { connectTo } from './temporal/connection.ts';
import { startEmbeddedServer } from './temporal/embedded.ts';
import { recordKeyInUse } from './temporal/keys.ts';
import { locateTemporal } from './temporal/location.ts';
import { ensureSearchAttributes } from './temporal/search-attributes.ts';
import { refuseNewerFactory, Upgrade } from './temporal/upgrade.ts';
import { type Running, workflowBundle } from './worker.ts';

/** `server` is the embedded one, which runs only where no other is named. */
export type Part = 'server' | 'control' | 'host';

export interface Factory extends Running {
  gateway: TemporalGateway;
  /** What its host lacked at the start, such as a probe. */
  warnings: string[];
  /** Where a part refuses the configuration, all go on with the old one. */
  reconfigure(wiring: Wiring): Promise<void>;
}

/** Starts these parts in one process. If one cannot start, those before it are stopped. */
export async function startFactory(wiring: Wiring, parts: Part[] = ['server', 'control', 'host']): Promise<Factory> {
  const { config } = wiring;
  const started: Running[] = [];
  async function stop(): Promise<void> {
    for (const part of started.splice(0).reverse()) await part.stop();
  }

  // A control worker alone writes nothing.
  const full = parts.some((part) => part !== 'control') && fullDisk(config);
  if (full) throw new PermanentError(full);
  installRuntime(config.metrics ? await sdkMetricsAddress() : null);
  try {
    if (parts.includes('server') && (await locateTemporal(config)).embedded) {
      const { stateDir, env } = config;
      const progress = (line: string): void => logger.info(line);
      started.push(await startEmbeddedServer({ stateDir, env, freePorts: config.api.port === 0, progress }));
      await recordKeyInUse(config);
    }
    const { gateway, close } = await connectTo(config);
    started.push({ stop: close, crashed: new Promise(() => {}) });
    const missing = await ensureSearchAttributes(gateway.client);
    if (missing) throw new PermanentError(missing.message);

    await refuseNewerFactory(gateway);
    if (parts.includes('control')) await refuseRenames(wiring, gateway);
    // Before the host starts, so that it takes no step of a run that is about to be ended.
    const upgrade =
      parts.includes('control') && new Upgrade(gateway, (await workflowBundle(wiring)).build, wiring.artifacts);
    if (upgrade) {
      started.push({ stop: () => upgrade.stop(), crashed: new Promise(() => {}) });
      await upgrade.start();
    }
    // The host starts first, so that no card looks for one in vain. It also stops first, while its turns can report.
    const host = parts.includes('host') ? await startHost(wiring, gateway) : null;
    if (host) started.push(host);
    const control = upgrade ? await startControl(wiring, gateway, upgrade) : null;
    if (control) started.splice(host ? -1 : started.length, 0, control);
    if (control) await announceRestore(wiring, gateway);
    let current = wiring;
    async function reconfigure(next: Wiring): Promise<void> {
      // The host is asked last, since it opens sandboxes. It changes first, so that a new project has a host.
      const [applyControl, applyHost] = [await control?.prepare(next), await host?.prepare(next)];
      current = next;
      await applyHost?.();
      await applyControl?.();
    }
    if (config.metrics) {
      const { startMetrics } = await import('./metrics.ts');
      started.push(await startMetrics(() => current, config.metrics, parts.includes('control') ? gateway : null));
    }
    const crashed = Promise.race(started.map((part) => part.crashed));
    return { gateway, warnings: host?.warnings ?? [], reconfigure, stop, crashed };
  } catch (error) {
    await stop();
    throw error;
  }
}
