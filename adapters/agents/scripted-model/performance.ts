import { OUTPUT_TOOL, wrapOutput } from '../claude-code/structured-output.ts';
import type { ModelRequest } from './request.ts';
import type { Step } from './script.ts';
import { newId, type Reply, type ReplyBlock } from './wire.ts';

export type Answer = ({ kind: 'reply' } & Reply) | Extract<Step, { kind: 'error' | 'hang' }>;

/** Plays one turn's steps: each call answers the turn's next request. */
export function perform(steps: Step[]): (request: ModelRequest) => Answer {
  const left = [...steps];

  return (request) => {
    const at = left.findIndex(({ kind }) => kind !== 'say');
    const next = left[at];
    if (next?.kind === 'hang') return next;
    if (next?.kind === 'error') {
      const times = (next.times ?? Number.POSITIVE_INFINITY) - 1;
      left.splice(at, 1, ...(times > 0 ? [{ ...next, times }] : []));
      return next;
    }
    const said = left
      .splice(0, next ? at + 1 : left.length)
      .flatMap((one) => (one.kind === 'say' ? text(one.text) : []));
    if (next?.kind === 'tool') return callTool(said, next.name, next.input);
    if (next?.kind === 'output') return giveOutput(said, next.output, request);
    const content = said.length > 0 ? said : [text('The script has no more steps.')];
    return { kind: 'reply', content, stopReason: next?.kind === 'stop' ? next.reason : 'end_turn' };
  };
}

/** Claude Code takes the output through a tool, and the others as the reply's last text. */
function giveOutput(said: ReplyBlock[], output: unknown, request: ModelRequest): Answer {
  const tool = request.tools.find(({ name }) => name === OUTPUT_TOOL);
  if (tool) return callTool(said, OUTPUT_TOOL, wrapOutput(tool.input_schema ?? {}, output));
  const json = JSON.stringify(wrapOutput(request.outputSchema ?? {}, output));
  return { kind: 'reply', content: [...said, text(json)], stopReason: 'end_turn' };
}

function callTool(said: ReplyBlock[], name: string, input: unknown): Answer {
  const call: ReplyBlock = { type: 'tool_use', id: newId('toolu'), name, input };
  return { kind: 'reply', content: [...said, call], stopReason: 'tool_use' };
}

function text(words: string): ReplyBlock {
  return { type: 'text', text: words };
}
