import type { CardMemo } from '../../domain/overview/views.ts';
import type { TemporalGateway } from '../../workflows/gateway.ts';
import { ids, SEARCH_ATTRIBUTES } from '../../workflows/messages.ts';

/** A copy of a card that has ended, under another key: a workflow with its memo, which times out at once. */
export function copyEnded({ client, factory }: TemporalGateway, { view, watch }: CardMemo, key: string) {
  return client.workflow.start('card', {
    workflowId: ids.card(factory, { ...view, key }),
    taskQueue: 'nobody',
    workflowExecutionTimeout: 1,
    memo: { view: { ...view, key }, watch },
    typedSearchAttributes: [
      { key: SEARCH_ATTRIBUTES.factory, value: factory },
      { key: SEARCH_ATTRIBUTES.project, value: view.project },
      { key: SEARCH_ATTRIBUTES.stage, value: view.stage },
    ],
  });
}
