/** A card's own place on a host's disk. */
export interface Workspace {
  /** Valid as a folder's and as a Compose project's name. */
  name: string;
  /** Where a checkout goes, and its temporary files. */
  folders(checkout: string): Promise<{ dir: string; tmp: string }>;
  /** The first of a range of ports that no other checkout on this host has. */
  portBase(checkout: string): number;
  startWatching(checkout: string): Promise<void>;
  /** Whether one of these paths of the checkout, or anything below one, has changed or gone since `startWatching`. */
  hasChanged(checkout: string, paths: string[]): Promise<boolean>;
  notes: Notes;
  /** Removes the checkouts. The notes stay. */
  clear(): Promise<void>;
  remove(): Promise<void>;
}

/** Small JSON values that survive a crash whole. */
export interface Notes {
  get<T>(name: string): Promise<T | null>;
  set(name: string, value: unknown): Promise<void>;
}

export interface Workspaces {
  open(name: string): Workspace;
  /** The least recently used first. */
  list(): Promise<{ name: string; hasCheckouts: boolean }[]>;
  /** What the host remembers for all cards. */
  notes: Notes;
}
