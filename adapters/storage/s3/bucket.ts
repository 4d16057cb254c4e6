import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsV4Signer } from 'aws4fetch';
import { XMLParser } from 'fast-xml-parser';
import * as z from 'zod';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import type { Surroundings } from '../../../domain/ports/surroundings.ts';
import { optionalSecret, readToken } from '../../http/secret.ts';
import type { S3Options } from './options.ts';

const PAUSES = [100, 400, 1500];
const TIMEOUT = 60_000;

const xml = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  htmlEntities: true,
  isArray: (tag) => tag === 'Contents',
});
const Fault = z.object({ Error: z.object({ Code: z.string(), Message: z.string().optional() }) });
const Page = z.object({
  ListBucketResult: z.object({
    Contents: z.array(z.object({ Key: z.string() })).default([]),
    IsTruncated: z.string().optional(),
    NextContinuationToken: z.string().optional(),
  }),
});

interface Answer {
  status: number;
  headers: Headers;
  body: Buffer;
}

export interface Slice {
  bytes: Buffer;
  /** Of the whole object. Zero when the slice begins past its end. */
  size: number;
}

/** The three calls of the S3 API that artifacts need. Each is safe to repeat, so passing faults are tried again. */
export class Bucket {
  readonly url: string;
  private readonly region: string;
  private readonly prefix: string;

  constructor(
    private readonly options: S3Options,
    private readonly surroundings: Surroundings,
  ) {
    const { bucket, endpoint, prefix } = options;
    this.region = options.region ?? optionalSecret(surroundings, 'AWS_REGION') ?? 'us-east-1';
    this.prefix = prefix ? prefix.replace(/\/?$/, '/') : '';
    const amazon = `s3.${this.region}.amazonaws.com`;
    // Amazon's certificate does not cover a host name that is made from a bucket with a dot.
    if (endpoint || bucket.includes('.'))
      this.url = `${endpoint?.replace(/\/+$/, '') ?? `https://${amazon}`}/${bucket}`;
    else this.url = `https://${bucket}.${amazon}`;
  }

  async put(key: string, body: Buffer): Promise<void> {
    const headers = { 'content-type': key.endsWith('.json') ? 'application/json' : 'text/plain; charset=utf-8' };
    const answer = await this.send('PUT', this.pathOf(key), headers, body);
    if (answer.status !== 200) throw this.refusal(answer);
  }

  /** Null when there is no such object. */
  async get(key: string, offset: number, length: number): Promise<Slice | null> {
    const last = Number.isFinite(length) ? offset + Math.max(length, 1) - 1 : '';
    const range: Record<string, string> = offset === 0 && last === '' ? {} : { range: `bytes=${offset}-${last}` };
    const answer = await this.send('GET', this.pathOf(key), range);
    const { status, headers, body } = answer;
    if (status === 404 && faultIn(answer)?.Code === 'NoSuchKey') return null;
    if (status === 416) return { bytes: Buffer.alloc(0), size: 0 };
    // Some servers answer for a folder as if it were an empty object.
    if (/directory/.test(headers.get('content-type') ?? '') || headers.get('etag') === '""') return null;
    if (status === 200) return { bytes: body.subarray(offset, offset + length), size: body.length };
    if (status !== 206) throw this.refusal(answer);
    return { bytes: body.subarray(0, length), size: Number(headers.get('content-range')?.split('/')[1]) };
  }

  async keys(prefix: string): Promise<string[]> {
    const keys: string[] = [];
    for (let next = ''; ; ) {
      const answer = await this.send(
        'GET',
        `/?list-type=2&prefix=${encodeURIComponent(this.prefix + prefix)}${next}`,
        {},
      );
      const page = answer.status === 200 && xmlIn(Page, answer)?.ListBucketResult;
      if (!page) throw this.refusal(answer);
      keys.push(...page.Contents.map(({ Key }) => Key.slice(this.prefix.length)));
      if (page.IsTruncated !== 'true') return keys;
      if (!page.NextContinuationToken)
        throw new PermanentError(`${this.url} cut a listing short and cannot go on with it.`);
      next = `&continuation-token=${encodeURIComponent(page.NextContinuationToken)}`;
    }
  }

  private pathOf(key: string): string {
    return `/${(this.prefix + key).split('/').map(encodeURIComponent).join('/')}`;
  }

  private async send(method: string, path: string, headers: Record<string, string>, body?: Buffer): Promise<Answer> {
    const { options, surroundings, region } = this;
    const credentials = {
      accessKeyId: readToken(surroundings, options.accessKeyEnv, "the id of the bucket's access key"),
      secretAccessKey: readToken(surroundings, options.secretKeyEnv, "the bucket's secret key"),
      sessionToken: optionalSecret(surroundings, options.sessionTokenEnv) ?? undefined,
    };
    const hash = createHash('sha256')
      .update(body ?? '')
      .digest('hex');
    const all = { ...headers, 'x-amz-content-sha256': hash };

    for (let attempt = 0; ; attempt++) {
      const pause = PAUSES[attempt];
      try {
        const request = { method, url: this.url + path, headers: all, service: 's3', region };
        const signed = await new AwsV4Signer({ ...request, ...credentials }).sign();
        const signal = AbortSignal.timeout(TIMEOUT);
        const response = await fetch(signed.url, { method, headers: signed.headers, body, redirect: 'manual', signal });
        const answer = {
          status: response.status,
          headers: response.headers,
          body: Buffer.from(await response.arrayBuffer()),
        };
        if (!isPassing(answer) || pause === undefined) return answer;
      } catch (error) {
        const why = messageOf(Object(error).cause ?? error);
        if (pause === undefined) throw new Error(`Could not reach the artifacts at ${this.url}: ${why}`);
      }
      await sleep(pause);
    }
  }

  private refusal(answer: Answer): Error {
    const { accessKeyEnv, secretKeyEnv } = this.options;
    const fault = faultIn(answer);
    const said = `${this.url} answered ${answer.status}${fault ? ` ${fault.Code}: ${fault.Message ?? ''}` : '.'}`;
    if (isPassing(answer)) return new Error(said);
    const region = answer.headers.get('x-amz-bucket-region');
    let fix = 'Check `artifacts.endpoint` and `artifacts.bucket`';
    if (fault?.Code === 'NoSuchBucket') fix = 'Create the bucket, or correct `artifacts.bucket`';
    else if (region && region !== this.region) fix = `Set \`artifacts.region\` to ${region}`;
    else if (answer.status === 403)
      fix = `Check that ${accessKeyEnv} and ${secretKeyEnv} may get, put and list objects`;
    return new PermanentError(`${said}\n${fix}, then run \`jidoka doctor\`.`);
  }
}

const faultIn = (answer: Answer): z.infer<typeof Fault>['Error'] | undefined => xmlIn(Fault, answer)?.Error;

function isPassing(answer: Answer): boolean {
  const { status } = answer;
  return (
    status >= 500 || [408, 409, 429].includes(status) || (status === 400 && faultIn(answer)?.Code === 'RequestTimeout')
  );
}

function xmlIn<T>(schema: z.ZodType<T>, { body }: Answer): T | undefined {
  try {
    return schema.parse(xml.parse(body.toString()));
  } catch {
    return undefined;
  }
}
