import { createHash } from 'node:crypto';
import { AwsV4Signer } from 'aws4fetch';
import { XMLParser } from 'fast-xml-parser';
import * as z from 'zod';
import type { Surroundings } from '../../../domain/ports/adapter.ts';
import { attempt } from '../../attempts.ts';
import { type Answer, allPages, Refusal, unless } from '../../http/answer.ts';
import { Http } from '../../http/client.ts';
import { optionalSecret, readToken } from '../../http/credential.ts';
import type { S3Options } from '../options.ts';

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

export interface Slice {
  bytes: Buffer;
  /** Of the whole object. Zero when the slice begins past its end. */
  size: number;
  changedAt?: number;
}

/**
 * The four calls of the S3 API that artifacts need, signed by aws4fetch. No whole client suits: s3mini takes no
 * session token, s3-lite-client takes no `fetch` and so no proxy or timeout, and Amazon's is 26 packages
 * and 12 MB with an HTTP stack of its own.
 */
export class Bucket {
  readonly url: string;
  private readonly http: Http;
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
    const { accessKeyEnv, secretKeyEnv } = options;
    const service = {
      name: 'The artifact bucket',
      root: this.url,
      setting: '`artifacts.endpoint`',
      credential: { fix: `Check that ${accessKeyEnv} and ${secretKeyEnv} may get, put, list and delete objects` },
      // Each call is safe to repeat, and S3 asks for just that when it is too busy.
      retryPauses: [100, 400, 1500],
      rateLimit: () => undefined,
      fault: (answer: Answer) => ([200, 204, 206].includes(answer.status) ? undefined : this.fault(answer)),
    };
    this.http = new Http(service, surroundings.env);
  }

  async put(key: string, body: Buffer): Promise<void> {
    const headers = { 'content-type': key.endsWith('.json') ? 'application/json' : 'text/plain; charset=utf-8' };
    await this.send('PUT', this.pathOf(key), headers, body);
  }

  async delete(key: string): Promise<void> {
    await this.send('DELETE', this.pathOf(key));
  }

  /** Null when there is no such object. */
  async get(key: string, offset: number, length: number): Promise<Slice | null> {
    const last = Number.isFinite(length) ? offset + Math.max(length, 1) - 1 : '';
    const range = offset === 0 && last === '' ? {} : { range: `bytes=${offset}-${last}` };
    const inRange = unless([416], this.send('GET', this.pathOf(key), range));
    const answer = await unless(
      ['NoSuchKey'],
      inRange.then((found) => found ?? ('past the end' as const)),
    );
    if (answer === 'past the end') return { bytes: Buffer.alloc(0), size: 0 };
    if (!answer) return null;
    const { status, headers, body } = answer;
    // Some servers answer for a folder as if it were an empty object.
    if (/directory/.test(headers.get('content-type') ?? '') || headers.get('etag') === '""') return null;
    const changedAt = Date.parse(headers.get('last-modified') ?? '') || undefined;
    if (status === 200) return { bytes: body.subarray(offset, offset + length), size: body.length, changedAt };
    return { bytes: body.subarray(0, length), size: Number(headers.get('content-range')?.split('/')[1]), changedAt };
  }

  keys(prefix: string): Promise<string[]> {
    return allPages(async (token?: string) => {
      const next = token ? `&continuation-token=${encodeURIComponent(token)}` : '';
      const answer = await this.send('GET', `/?list-type=2&prefix=${encodeURIComponent(this.prefix + prefix)}${next}`);
      const page = xmlIn(Page, answer)?.ListBucketResult;
      const more = page?.IsTruncated === 'true';
      if (!page || (more && !page.NextContinuationToken)) throw this.fault(answer);
      return [page.Contents.map(({ Key }) => Key.slice(this.prefix.length)), more && page.NextContinuationToken];
    });
  }

  private pathOf(key: string): string {
    return `/${(this.prefix + key).split('/').map(encodeURIComponent).join('/')}`;
  }

  private async send(method: string, path: string, own: object = {}, body?: Buffer): Promise<Answer> {
    const { options, surroundings, region } = this;
    const { url, headers } = await new AwsV4Signer({
      method,
      url: this.url + path,
      headers: {
        ...own,
        'x-amz-content-sha256': createHash('sha256')
          .update(body ?? '')
          .digest('hex'),
      },
      service: 's3',
      region,
      accessKeyId: readToken(surroundings, options.accessKeyEnv, "the id of the bucket's access key"),
      secretAccessKey: readToken(surroundings, options.secretKeyEnv, "the bucket's secret key"),
      sessionToken: optionalSecret(surroundings, options.sessionTokenEnv) ?? undefined,
    }).sign();
    return this.http.send(url.href, { method, headers, body });
  }

  private fault(answer: Answer): Error {
    const { status, headers } = answer;
    const { Code = '', Message = '' } = xmlIn(Fault, answer)?.Error ?? {};
    const said = `${this.url} answered ${status}${Code ? ` ${Code}: ${Message}` : '.'}`;
    if (status >= 500 || [408, 409, 429].includes(status) || Code === 'RequestTimeout') return new Error(said);
    const region = headers.get('x-amz-bucket-region');
    let fix = 'Check `artifacts.endpoint` and `artifacts.bucket`';
    if (Code === 'NoSuchBucket') fix = 'Create the bucket, or correct `artifacts.bucket`';
    else if (region && region !== this.region) fix = `Set \`artifacts.region\` to ${region}`;
    else if (status === 403) fix = this.http.service.credential.fix;
    return new Refusal(`${said}\n${fix}, then run \`jidoka doctor\`.`, status, Code);
  }
}

const xmlIn = <T>(shape: z.ZodType<T>, { body }: Answer) => attempt(() => shape.parse(xml.parse(body.toString())));
