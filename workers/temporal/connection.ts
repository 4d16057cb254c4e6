import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  Connection,
  defaultGrpcRetryOptions,
  isGrpcServiceError,
  makeGrpcRetryInterceptor,
  type WorkflowClientInterceptor,
} from '@temporalio/client';
import type { LoadedConfig } from '../../config/load.ts';
import { messageOf } from '../../domain/faults.ts';
import { UNSTARTED_TASK } from '../../workflows/checkpoints.ts';
import { enclose } from '../../workflows/envelope.ts';
import { TemporalGateway } from '../../workflows/gateway.ts';
import { dataConverterFor } from './codec.ts';
import { writesOnlyWithRoom } from './full-disk.ts';
import { locateTemporal, reach, type TemporalLocation } from './location.ts';

/** A server on a machine that is busy with gates can take seconds to answer. */
const CONNECT_TIMEOUT = 10_000;

const ENVELOPES: WorkflowClientInterceptor = {
  signal: (input, next) => next({ ...input, args: enclose(input.signalName, input.args) }),
  signalWithStart: (input, next) => next({ ...input, signalArgs: enclose(input.signalName, input.signalArgs) }),
  startUpdate: (input, next) => next({ ...input, args: enclose(input.updateName, input.args) }),
};

/** The second query finds that task pending, and so Temporal sends the two together. */
const ASKS_AGAIN: WorkflowClientInterceptor = {
  query: (input, next) =>
    next(input).catch((error: unknown) => {
      if (!messageOf(error).includes(UNSTARTED_TASK)) throw error;
      return next(input);
    }),
};

export interface FactoryConnection {
  gateway: TemporalGateway;
  close(): Promise<void>;
}

/** Short commands load this file, so it must not import @temporalio/worker. */
export async function connectTo(settings: LoadedConfig): Promise<FactoryConnection> {
  const location = await locateTemporal(settings);
  const dataConverter = dataConverterFor(location.keys);
  const retries = stoppableRetries();
  const connection = await reach(location, (address) => connect(address, location, retries));
  const client = new Client({
    connection,
    namespace: location.namespace,
    dataConverter,
    interceptors: { workflow: [ENVELOPES, ASKS_AGAIN, ...(location.embedded ? [writesOnlyWithRoom(settings)] : [])] },
  });
  return {
    gateway: new TemporalGateway(client, settings.temporal.taskQueue),
    close: () => retries.stop().then(() => connection.close()),
  };
}

interface Retries {
  interceptor: ReturnType<typeof makeGrpcRetryInterceptor>;
  stop(): Promise<void>;
}

/** A retry that fires on a closed connection throws where nothing can catch it, so closing waits for the last one. */
function stoppableRetries(): Retries {
  const usual = defaultGrpcRetryOptions();
  let stopped = false;
  let lastAt = 0;
  return {
    interceptor: makeGrpcRetryInterceptor({
      retryableDecider: (attempt, status) => !stopped && usual.retryableDecider(attempt, status),
      delayFunction(attempt, status) {
        const delay = usual.delayFunction(attempt, status);
        lastAt = Math.max(lastAt, Date.now() + delay);
        return delay;
      },
    }),
    async stop() {
      stopped = true;
      if (lastAt > 0) await sleep(Math.max(0, lastAt - Date.now()) + 5);
    },
  };
}

/** What gRPC would set for a proxy. Left to itself it reads other variables, and only the process's own. */
function tunnelTo(address: string, proxy: TemporalLocation['proxy']): Record<string, string | number> {
  const server = /:\d+$/.test(address) ? address : `${address}:7233`;
  const login = proxy?.basicAuth;
  return {
    'grpc.enable_http_proxy': 0,
    ...(proxy && { 'grpc.http_connect_target': `dns:${server}`, 'grpc.default_authority': server }),
    ...(login && { 'grpc.http_connect_creds': `${login.username}:${login.password}` }),
  };
}

async function connect(address: string, location: TemporalLocation, retries: Retries): Promise<Connection> {
  const { credentials, proxy, namespace } = location;
  // One page of a history can be larger than gRPC's usual limit.
  const channelArgs = { 'grpc.max_receive_message_length': -1, ...tunnelTo(address, proxy) };
  const connection = Connection.lazy({
    ...credentials,
    address: proxy?.targetHost ?? address,
    channelArgs,
    interceptors: [retries.interceptor],
  });
  try {
    // One call proves the address, the credentials and the namespace.
    await connection.withDeadline(Date.now() + CONNECT_TIMEOUT, () =>
      connection.workflowService.describeNamespace({ namespace }),
    );
    return connection;
  } catch (error) {
    await connection.close();
    throw isGrpcServiceError(error) ? new Error(error.details.trim(), { cause: error }) : error;
  }
}
