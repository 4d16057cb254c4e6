// What every call to a workflow from outside needs.

import { type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';

export const quoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

export async function memoIn<T>(handle: WorkflowHandle): Promise<Partial<T>> {
  return ((await ifThere(handle.describe()))?.memo ?? {}) as Partial<T>;
}

/** Null when the workflow does not exist or has closed. */
export function ifThere<T>(call: Promise<T>): Promise<T | null> {
  return call.catch((error: unknown) => {
    if (error instanceof WorkflowNotFoundError) return null;
    throw error;
  });
}
