// One model reply on the wire, for OpenAI's Responses API and Anthropic's Messages API.
import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';

export type Content = { text: string } | { tool: string; namespace?: string; input: unknown };

export interface Tokens {
  /** Not counting `cached`. */
  input: number;
  output: number;
  cached: number;
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

function sendEvents(response: ServerResponse, events: Record<string, Record<string, unknown>>) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const [type, event] of Object.entries(events)) {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...event })}\n\n`);
  }
  response.end();
}

const freshId = (prefix: string) => `${prefix}_${randomUUID().replaceAll('-', '')}`;

export function sendOpenAi(response: ServerResponse, content: Content, { input, output, cached }: Tokens) {
  const id = freshId('resp');
  const item =
    'text' in content
      ? { type: 'message', id: freshId('msg'), role: 'assistant', content: [{ type: 'output_text', ...content }] }
      : {
          type: 'function_call',
          id: freshId('fc'),
          call_id: freshId('call'),
          name: content.tool,
          namespace: content.namespace,
          arguments: JSON.stringify(content.input),
        };
  const usage = {
    input_tokens: input + cached,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    total_tokens: input + cached + output,
  };
  sendEvents(response, {
    'response.created': { response: { id } },
    'response.output_item.done': { output_index: 0, item },
    'response.completed': { response: { id, usage } },
  });
}

export function sendAnthropic(
  response: ServerResponse,
  content: Content,
  { input, output, cached }: Tokens,
  { model, stream }: { model: string; stream?: boolean },
) {
  const usage = { input_tokens: input, cache_read_input_tokens: cached, output_tokens: output };
  const message = { id: freshId('msg'), type: 'message', role: 'assistant', model, usage };
  const { empty, whole, delta, stop_reason } =
    'text' in content
      ? {
          empty: { type: 'text', text: '' },
          whole: content,
          delta: { type: 'text_delta', ...content },
          stop_reason: 'end_turn',
        }
      : {
          empty: { type: 'tool_use', id: freshId('toolu'), name: content.tool, input: {} },
          whole: { input: content.input },
          delta: { type: 'input_json_delta', partial_json: JSON.stringify(content.input) },
          stop_reason: 'tool_use',
        };
  if (!stream) return sendJson(response, 200, { ...message, content: [{ ...empty, ...whole }], stop_reason });
  sendEvents(response, {
    message_start: { message: { ...message, usage: { ...usage, output_tokens: 1 }, content: [], stop_reason: null } },
    content_block_start: { index: 0, content_block: empty },
    content_block_delta: { index: 0, delta },
    content_block_stop: { index: 0 },
    message_delta: { delta: { stop_reason }, usage: { output_tokens: output } },
    message_stop: {},
  });
}
