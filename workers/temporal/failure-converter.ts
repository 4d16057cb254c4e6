// Temporal loads this file by its path, with `require` and into the workflow bundle. So it has no type syntax and no
// import of ours.
import { DefaultFailureConverter } from '@temporalio/common';

export const PLAIN_FAILURES = 'jidokaPlainFailures';

/** Moves a failure's message and stack into a payload, which the codec then encrypts. */
export const failureConverter = new DefaultFailureConverter({
  encodeCommonAttributes: !Reflect.get(globalThis, PLAIN_FAILURES),
});
