import type * as z from 'zod';
import { parsed } from '../../http/answer.ts';
import type { Http } from '../../http/client.ts';

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
export type Query = Record<string, string>;

/** A branch's name as a part of a path. */
export const encodePath = (name: string): string => name.split('/').map(encodeURIComponent).join('/');

/** The REST calls that forges share. Each vendor brings its way to send one, and to page through a list. */
export class Rest {
  constructor(
    readonly http: Http,
    private readonly send: (method: Method, path: string, body?: object) => Promise<unknown>,
    private readonly list: (path: string, filter: Query) => Promise<unknown[]>,
  ) {}

  get<T>(path: string, shape: z.ZodType<T>): Promise<T> {
    return parsed(shape, this.send('GET', path), this.http.service);
  }

  all<T>(path: string, item: z.ZodType<T>, filter: Query = {}): Promise<T[]> {
    return parsed(item.array(), this.list(path, filter), this.http.service);
  }

  create<T>(path: string, body: object, shape: z.ZodType<T>): Promise<T> {
    return parsed(shape, this.send('POST', path, body), this.http.service);
  }

  async write(method: Exclude<Method, 'GET'>, path: string, body?: object): Promise<void> {
    await this.send(method, path, body);
  }
}
