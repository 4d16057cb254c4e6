// Bedrock's and Vertex AI's ways of asking for a reply, in front of the scripted model. Each refuses what it does not know.
import { createHash, createHmac, generateKeyPairSync, verify } from 'node:crypto';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { EventStreamCodec } from '@smithy/core/event-streams';
import { onTestFinished } from 'vitest';
import { sendJson } from '../../adapters/agents/scripted-model/messages.ts';
import type { Step } from '../../adapters/agents/scripted-model/script.ts';
import { listenOnLoopback } from '../../adapters/http/loopback.ts';
import { scripted } from './turn.ts';

export const AWS = {
  AWS_ACCESS_KEY_ID: 'AKIDDUMMY',
  AWS_SECRET_ACCESS_KEY: 'dummy-secret',
  AWS_SESSION_TOKEN: 'dummy-session',
};
export const TEAM_PROFILE =
  '[team]\naws_access_key_id=AKIDDUMMY\naws_secret_access_key=dummy-secret\naws_session_token=dummy-session\n';
export const BEARER = 'dummy-bearer';

const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
export const SERVICE_ACCOUNT = JSON.stringify({
  type: 'service_account',
  project_id: 'shop',
  client_email: 'dummy@shop.invalid',
  private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
});

const sha256 = (data: string): string => createHash('sha256').update(data).digest('hex');
const hmac = (key: Buffer, data: string): Buffer => createHmac('sha256', key).update(data).digest();

/** Signature Version 4, worked out here and not by the library that signs. */
function signedForAmazon({ headers, url = '' }: IncomingMessage, body: string): boolean {
  const form =
    /^AWS4-HMAC-SHA256 Credential=AKIDDUMMY\/(\d{8}\/eu-west-1\/bedrock\/aws4_request), SignedHeaders=(.+), Signature=(\w+)$/;
  const [, scope = '', names = '', signature] = form.exec(headers.authorization ?? '') ?? [];
  const signed = names.split(';').map((name) => `${name}:${headers[name]}\n`);
  const canonical = [
    'POST',
    url.split('/').map(encodeURIComponent).join('/'),
    '',
    signed.join(''),
    names,
    sha256(body),
  ];
  const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical.join('\n'))].join('\n');
  const key = Buffer.from(`AWS4${AWS.AWS_SECRET_ACCESS_KEY}`);
  const expected = [...scope.split('/'), toSign].reduce(hmac, key).toString('hex');
  return signature === expected && headers['x-amz-security-token'] === AWS.AWS_SESSION_TOKEN;
}

function signedForGoogle({ authorization = '' }: IncomingHttpHeaders): boolean {
  const [head, claims = '', signature = ''] = authorization.replace('Bearer ', '').split('.');
  const scoped = Buffer.from(claims, 'base64url').includes('auth/cloud-platform');
  return scoped && verify('sha256', Buffer.from(`${head}.${claims}`), publicKey, Buffer.from(signature, 'base64url'));
}

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (words) => Buffer.from(words),
);
const string = (value: string) => ({ type: 'string', value }) as const;

function inAmazonsFrames(events: string): Buffer {
  const headers = {
    ':event-type': string('chunk'),
    ':content-type': string('application/json'),
    ':message-type': string('event'),
  };
  const frames = [...events.matchAll(/^data: (.*)$/gm)].map(([, json = '']) =>
    codec.encode({ headers, body: Buffer.from(JSON.stringify({ bytes: Buffer.from(json).toString('base64') })) }),
  );
  return Buffer.concat(frames);
}

const BEDROCK = /^\/model\/([^/]+)\/invoke(-with-response-stream)?$/;
const VERTEX =
  /^\/v1\/projects\/shop\/locations\/europe-west1\/publishers\/anthropic\/models\/([^/:]+):(?:rawPredict|(streamRawPredict))(\?.*)?$/;

export async function cloud(steps: Step[]) {
  const model = await scripted(steps);
  const asked: { id: string; headers: IncomingHttpHeaders }[] = [];

  async function answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = '', headers } = incoming;
    const raw = await text(incoming);
    if (url === '/token') return sendJson(response, 200, { access_token: BEARER, expires_in: 3600 });
    const amazon = BEDROCK.test(url);
    const [, id, streamed] = (amazon ? BEDROCK : VERTEX).exec(url) ?? [];
    if (!id) return sendJson(response, 404, { message: `There is no ${url}.` });
    if (
      headers.authorization !== `Bearer ${BEARER}` &&
      !(amazon ? signedForAmazon(incoming, raw) : signedForGoogle(headers))
    ) {
      return sendJson(response, amazon ? 403 : 401, {
        message: 'The security token included in the request is invalid.',
      });
    }
    const body = JSON.parse(raw);
    const version = amazon ? 'bedrock-2023-05-31' : 'vertex-2023-10-16';
    const extra = body.model ?? body.cache_control ?? (amazon ? body.stream : undefined);
    if (!body.messages || body.anthropic_version !== version || extra !== undefined) {
      return sendJson(response, 400, { message: 'Malformed input request.' });
    }
    asked.push({ id: decodeURIComponent(id), headers });
    const plain = { ...body, model: /claude-[a-z]+-\d(-\d\b)?/.exec(id)?.[0], stream: Boolean(streamed) };
    const reply = await fetch(`${model.url}/v1/messages`, { method: 'POST', body: JSON.stringify(plain) });
    const framed = amazon && streamed && reply.ok;
    const type = framed ? 'application/vnd.amazon.eventstream' : (reply.headers.get('content-type') ?? '');
    const said = await reply.text();
    const bytes = framed ? inAmazonsFrames(said) : Buffer.from(said);
    // A frame may come in parts.
    response.writeHead(reply.status, { 'content-type': type }).write(bytes.subarray(0, 30));
    response.end(bytes.subarray(30));
  }

  const { url, close } = await listenOnLoopback(createServer(answer));
  onTestFinished(close);
  return { url, asked, requests: model.requests };
}
