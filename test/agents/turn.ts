import { onTestFinished } from 'vitest';
import type { Script, Step } from '../../adapters/agents/scripted-model/script.ts';
import {
  type ScriptedModel,
  type ScriptedModelSettings,
  startScriptedModel,
} from '../../adapters/agents/scripted-model/server.ts';

export * from '../../testing/agent.ts';

export const CLEAN = { findings: [] };
export const KEY = 'dummy-key';
/** One scripted reply on the default model: 1,000 tokens in at $4 a million and 200 out at $20. */
export const REPLY_USD = 0.008;

export async function scripted(script: Step[] | Script, settings?: ScriptedModelSettings): Promise<ScriptedModel> {
  const model = await startScriptedModel(Array.isArray(script) ? () => script : script, settings);
  onTestFinished(() => model.close());
  return model;
}

/** What a model's cache goes by, in order. A text alone is short for one block, and a cache mark is no content. */
export function messagesOf(raw = '{}'): unknown[] {
  const { system, instructions, tools, messages, input } = JSON.parse(raw, (key, value) => {
    if (key === 'content' && typeof value === 'string') return [{ type: 'text', text: value }];
    return key === 'cache_control' ? undefined : value;
  });
  return [tools, system ?? instructions, ...(messages ?? input)];
}
