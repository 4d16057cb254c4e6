import { setTimeout as sleep } from 'node:timers/promises';
import { SocketModeReceiver } from '@slack/bolt';
import type { WebClientOptions } from '@slack/web-api';
import { QUIET } from '../../adapters/chat/slack/api.ts';
import { messageOf } from '../../domain/faults.ts';
import type { Reporting } from './context.ts';

const FIRST_WAIT = 250;
const LONGEST_WAIT = 15_000;
/** A connection that ends sooner than this counts as a failure, so that one that keeps dropping is not hammered. */
const STEADY = 30_000;

/** A Socket Mode connection that is opened again for as long as it takes. */
export class KeptSocket {
  readonly receiver: SocketModeReceiver;
  private readonly stopping = new AbortController();

  constructor(
    clientOptions: WebClientOptions,
    appToken: string,
    private readonly reporting: Reporting,
  ) {
    this.receiver = new SocketModeReceiver({
      appToken,
      logger: QUIET,
      // The library's own reconnection gives up on a network fault, with a rejection that would end the process.
      autoReconnectEnabled: false,
      installerOptions: { clientOptions },
    });
  }

  start(): void {
    void this.keep();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.receiver.stop();
  }

  private async keep(): Promise<void> {
    const { signal } = this.stopping;
    const { log, mask } = this.reporting;
    let told = '';
    for (let failures = 0; !signal.aborted; failures++) {
      try {
        await this.receiver.start();
        if (told) {
          log.info('Slack: connected again.');
          failures = 0;
          told = '';
        }
        const since = Date.now();
        await new Promise((closed) => this.receiver.client.once('disconnected', closed));
        if (Date.now() - since > STEADY) failures = 0;
      } catch (error) {
        const why = mask(error ? messageOf(error) : 'The connection closed');
        if (why !== told && !signal.aborted)
          log.warn(`Slack: Jidoka cannot receive button clicks. ${why}. Jidoka keeps trying. See \`jidoka doctor\`.`);
        told = why;
      }
      await sleep(Math.min(FIRST_WAIT * 2 ** failures, LONGEST_WAIT), null, { signal }).catch(() => {});
    }
  }
}
