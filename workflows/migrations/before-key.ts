// What the embedded server stored before its key was made is not encrypted. The server's own timestamps tell that from
// what a stranger has sent since.
import type { Client, WorkflowExecutionDescription, WorkflowExecutionInfo } from '@temporalio/client';
import type { LoadedDataConverter, PayloadCodec } from '@temporalio/common';
import { decodeMapFromPayloads } from '@temporalio/common/internal/internal-non-workflow';

export interface Codec extends PayloadCodec {
  /** From the time `since` on, a payload counts only if it has the key. `before` reads the earlier ones. */
  required?: { since: number; before: PayloadCodec };
}

const requiredBy = ({ payloadCodecs: [codec] }: LoadedDataConverter): Codec['required'] => (codec as Codec)?.required;

export function keyRequiredAt(converter: LoadedDataConverter, time: number): boolean {
  return time >= (requiredBy(converter)?.since ?? Number.POSITIVE_INFINITY);
}

/** No worker can read such a run, so it has to be taken over. */
export function isBeforeKey(converter: LoadedDataConverter, time: number): boolean {
  return time < (requiredBy(converter)?.since ?? 0);
}

export function converterAt(converter: LoadedDataConverter, time: number): LoadedDataConverter {
  const required = requiredBy(converter);
  return required && time < required.since ? { ...converter, payloadCodecs: [required.before] } : converter;
}

/** A workflow as a list or a description gives it. */
export type Described = WorkflowExecutionInfo | WorkflowExecutionDescription;

export const rawInfoOf = ({ raw }: Described): WorkflowExecutionInfo['raw'] | null | undefined =>
  'workflowExecutionInfo' in raw ? raw.workflowExecutionInfo : (raw as WorkflowExecutionInfo['raw']);

export async function readMemo({ options }: Client, run: Described): Promise<Record<string, unknown>> {
  const [converter, startedAt] = [options.loadedDataConverter, run.startTime.getTime()];
  if (!isBeforeKey(converter, startedAt)) return run.memo ?? {};
  return (await decodeMapFromPayloads(converterAt(converter, startedAt), rawInfoOf(run)?.memo?.fields)) ?? {};
}
