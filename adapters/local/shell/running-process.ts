/** A pid is reused. A pid with its start time is not. */
export interface ProcessId {
  pid: number;
  /** Letters, digits and dashes, to be compared and not read. */
  start: string;
}

export interface RunningProcess extends ProcessId {
  parent: number;
  /** The leaders of its process group and its session. */
  leaders: number[];
  environmentHolds(text: string): boolean;
}
