type Activities<T> = { [Name in keyof T]: (...args: never[]) => Promise<unknown> };

interface Version<T> {
  activities: T;
  /** Frees what they hold. */
  close?(): Promise<unknown>;
}

/** Activities that can be replaced in a running worker. One that has begun ends on the version that it began with. */
export class Replaceable<T extends Activities<T>> {
  readonly activities: T;
  private current: Version<T> & { running: Set<Promise<unknown>> };

  constructor(first: Version<T>) {
    this.current = { ...first, running: new Set() };
    const forward = (name: keyof T) => {
      return (...args: never[]): Promise<unknown> => {
        const { activities, running } = this.current;
        const result = activities[name](...args);
        running.add(result);
        return result.finally(() => running.delete(result));
      };
    };
    this.activities = Object.fromEntries(
      Object.keys(first.activities).map((name) => [name, forward(name as keyof T)]),
    ) as T;
  }

  replace(next: Version<T>): void {
    const { running, close } = this.current;
    this.current = { ...next, running: new Set() };
    Promise.allSettled(running)
      .then(close)
      .catch(() => {});
  }
}
