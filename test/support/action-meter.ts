import { once } from 'node:events';
import {
  type ClientHttp2Session,
  connect,
  createServer,
  type Http2Session,
  type IncomingHttpHeaders,
  type ServerHttp2Stream,
} from 'node:http2';
import type { AddressInfo } from 'node:net';
import { gunzipSync } from 'node:zlib';
import proto from '@temporalio/proto';

const { RespondWorkflowTaskCompletedRequest } = proto.temporal.api.workflowservice.v1;

// What Temporal Cloud bills, from https://docs.temporal.io/cloud/actions. A schedule's runs are not seen here.
const BILLED_CALLS =
  /^(Start|Signal|SignalWithStart|Query|Update|Reset)Workflow|^RecordActivityTaskHeartbeat|^ExecuteMulti/;
const BILLED_COMMANDS =
  /^(scheduleActivity|startTimer|startChild|signalExternal|upsertWorkflowSearch|continueAsNew|recordMarker)/;

type Tally = Record<string, number>;

export const total = (tally: Tally) => Object.values(tally).reduce((a, b) => a + b, 0);

/** A gRPC proxy in front of a Temporal server, which counts the requests that pass. */
export class ActionMeter {
  billed: Tally = {};
  free: Tally = {};
  address = '';
  private readonly server = createServer();
  private readonly sessions = new Set<Http2Session>();

  static async before(temporal: string) {
    const meter = new ActionMeter();
    meter.server.on('session', (session) => {
      meter.sessions.add(session.on('error', () => {}));
      let upstream: ClientHttp2Session | undefined;
      session.on('close', () => upstream?.destroy());
      session.on('stream', (stream, headers) => {
        // The server closes each connection after five minutes.
        if (!upstream || upstream.closed || upstream.destroyed)
          upstream = connect(`http://${temporal}`).on('error', () => {});
        meter.sessions.add(upstream);
        meter.relay(stream, headers, upstream);
      });
    });
    await once(meter.server.listen(0, '127.0.0.1'), 'listening');
    meter.address = `127.0.0.1:${(meter.server.address() as AddressInfo).port}`;
    return meter;
  }

  reset() {
    [this.billed, this.free] = [{}, {}];
  }

  close() {
    for (const session of this.sessions) session.destroy();
    this.server.close();
  }

  private relay(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, upstream: ClientHttp2Session) {
    stream.on('error', () => {});
    const request = upstream.request(headers).on('error', () => stream.destroy());
    const chunks: Buffer[] = [];
    let trailers = {};
    stream.on('data', (chunk: Buffer) => chunks.push(chunk)).pipe(request);
    stream.on('end', () => this.count(String(headers[':path']).split('/')[2], Buffer.concat(chunks)));
    stream.on('close', () => request.destroy());
    stream.on('wantTrailers', () => stream.sendTrailers(trailers));
    request.on('trailers', (given) => {
      trailers = given;
    });
    request.on('response', (answer) => {
      if (stream.destroyed) return;
      const endStream = 'grpc-status' in answer;
      stream.respond(answer, { endStream, waitForTrailers: !endStream });
      if (!endStream) request.pipe(stream);
    });
  }

  private count(method: string, frame: Buffer) {
    const add = (tally: Tally, name: string) => Object.assign(tally, { [name]: (tally[name] ?? 0) + 1 });
    add(BILLED_CALLS.test(method) ? this.billed : this.free, method);
    if (method !== 'RespondWorkflowTaskCompleted' || frame.length === 0) return;
    // A frame is a flag for compression, a length of four bytes, and the message.
    const message = frame[0] ? gunzipSync(frame.subarray(5)) : frame.subarray(5);
    for (const { attributes = '' } of RespondWorkflowTaskCompletedRequest.decode(message).commands)
      if (BILLED_COMMANDS.test(attributes)) add(this.billed, attributes.replace('CommandAttributes', ''));
  }
}
