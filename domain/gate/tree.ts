/** The files of one commit. */
export interface Tree {
  paths: string[];
  /** Empty where there is no such file. */
  read(path: string): Promise<string>;
}
