import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import type { Tokens } from '../../../domain/budget/usage.ts';
import type { ModelRequest } from './request.ts';
import type { HttpErrorDetails } from './script.ts';

export type ReplyBlock =
  { type: 'text'; text: string } | { type: 'tool_use'; id: string; name: string; input: unknown };

export interface Reply {
  content: ReplyBlock[];
  stopReason: 'end_turn' | 'tool_use' | 'refusal' | 'max_tokens';
}

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '')}`;
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export function sendError(response: ServerResponse, status: number, details: HttpErrorDetails): void {
  const error = { type: ERROR_TYPES[status] ?? 'api_error', message: details.message ?? 'A scripted error.' };
  sendJson(response, status, { type: 'error', error }, details.headers);
}

export function sendReply(response: ServerResponse, request: ModelRequest, reply: Reply, tokens: Tokens): void {
  const usage = {
    input_tokens: tokens.input,
    output_tokens: tokens.output,
    cache_read_input_tokens: tokens.cacheRead,
    cache_creation_input_tokens: tokens.cacheWrite,
  };
  const head = { id: newId('msg'), type: 'message', role: 'assistant', model: request.model };
  const stop = { stop_reason: reply.stopReason, stop_sequence: null };
  if (!request.stream) {
    sendJson(response, 200, { ...head, ...stop, content: reply.content, usage });
    return;
  }

  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const send = (type: string, fields: object = {}): void => {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  };
  send('message_start', {
    message: { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } },
  });
  for (const [index, block] of reply.content.entries()) {
    const [empty, delta] =
      block.type === 'text'
        ? [{ text: '' }, { type: 'text_delta', text: block.text }]
        : [{ input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) }];
    send('content_block_start', { index, content_block: { ...block, ...empty } });
    send('content_block_delta', { index, delta });
    send('content_block_stop', { index });
  }
  send('message_delta', { delta: stop, usage: { output_tokens: tokens.output } });
  send('message_stop');
  response.end();
}
