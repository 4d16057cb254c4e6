// Every call to an adapter ends, also where a user's own never answers.
import { durationText } from '../domain/text/markdown.ts';

/** The parts of a port that have calls of their own. */
const PARTS = ['conversation', 'pullRequests'];

/** The call itself may go on, since ports take no signal. Each is safe to repeat. */
export function within<T>(limit: number, what: string, call: PromiseLike<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const late = (): void => reject(new Error(`${what} gave no answer in ${durationText(limit)}. See \`timeouts\`.`));
    // A longer timer would fire at once.
    const timer = setTimeout(late, Math.min(limit, 2 ** 31 - 1));
    Promise.resolve(call)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** The port, with a limit on each call. */
export function withTimeout<Port extends object>(port: Port, limit: number, owner: string): Port {
  const parts = new Map<unknown, object>();
  for (const name of PARTS) if (Object(port)[name]) parts.set(name, withTimeout(Object(port)[name], limit, owner));
  // The target only inherits from the port, since a proxy may not change what a frozen one holds.
  return new Proxy<Port>(Object.create(port), {
    get(target, name) {
      const member: unknown = parts.get(name) ?? Reflect.get(target, name, port);
      if (typeof member !== 'function') return member;
      return (...args: unknown[]) => {
        const result = member.apply(port, args);
        if (typeof result?.then !== 'function') return result;
        const answer = within<object>(limit, `The ${owner}'s \`${String(name)}\``, result);
        return name === 'append' ? answer.then((log) => withTimeout(log, limit, owner)) : answer;
      };
    },
  });
}
