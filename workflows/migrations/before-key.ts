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

export async function readMemo(
  { options: { loadedDataConverter: converter } }: Client,
  { memo, raw, startTime }: WorkflowExecutionInfo | WorkflowExecutionDescription,
): Promise<Record<string, unknown>> {
  if (!isBeforeKey(converter, startTime.getTime())) return memo ?? {};
  const info = 'workflowExecutionInfo' in raw ? raw.workflowExecutionInfo : (raw as WorkflowExecutionInfo['raw']);
  return (await decodeMapFromPayloads(converterAt(converter, startTime.getTime()), info?.memo?.fields)) ?? {};
}
