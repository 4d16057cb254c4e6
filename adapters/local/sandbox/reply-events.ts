import type { IncomingHttpHeaders } from 'node:http';
import { StringDecoder } from 'node:string_decoder';

/**
 * A stage of a pipeline that hands `take` the JSON of each server-sent event, or of a whole body. An event is taken
 * before it is passed on, so that a reply has been counted by the time that the agent sends its next request.
 */
export function watchReply(headers: IncomingHttpHeaders, take: (event: unknown) => void) {
  const streamed = headers['content-type']?.startsWith('text/event-stream');

  function read(text: string): void {
    let event: unknown;
    try {
      event = JSON.parse(text);
    } catch {
      return;
    }
    take(event);
  }

  return async function* (source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    const decoder = new StringDecoder();
    const held: Buffer[] = [];
    let unfinished = '';
    for await (const chunk of source) {
      if (!streamed) {
        held.push(chunk);
        continue;
      }
      const lines = (unfinished + decoder.write(chunk)).split('\n');
      unfinished = lines.pop() ?? '';
      for (const line of lines) if (line.startsWith('data:')) read(line.slice('data:'.length));
      yield chunk;
    }
    if (streamed) return;
    const body = Buffer.concat(held);
    read(body.toString());
    yield body;
  };
}
