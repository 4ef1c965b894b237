// One model reply on the wire, for OpenAI's two APIs and for Anthropic's Messages API, also as Bedrock frames it.
import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { EventStreamCodec } from '@smithy/core/event-streams';

export type Content = { text: string } | { code: string } | { tool: string; namespace?: string; input: unknown };

export interface Tokens {
  /** Not counting `cached`. */
  input: number;
  output: number;
  cached: number;
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

type Events = Record<string, Record<string, unknown>>;

function sendEvents(response: ServerResponse, events: Events) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const [type, event] of Object.entries(events)) {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...event })}\n\n`);
  }
  response.end();
}

function sendBedrockEvents(response: ServerResponse, events: Events) {
  const codec = new EventStreamCodec(String, (text) => Buffer.from(text));
  const headers = {
    ':message-type': { type: 'string', value: 'event' },
    ':event-type': { type: 'string', value: 'chunk' },
  } as const;
  response.writeHead(200, { 'content-type': 'application/vnd.amazon.eventstream' });
  for (const [type, event] of Object.entries(events)) {
    const bytes = Buffer.from(JSON.stringify({ type, ...event })).toString('base64');
    response.write(codec.encode({ headers, body: Buffer.from(JSON.stringify({ bytes })) }));
  }
  response.end();
}

const freshId = (prefix: string) => `${prefix}_${randomUUID().replaceAll('-', '')}`;

export function sendOpenAi(response: ServerResponse, content: Content, { input, output, cached }: Tokens) {
  const id = freshId('resp');
  const item =
    'text' in content
      ? { type: 'message', id: freshId('msg'), role: 'assistant', content: [{ type: 'output_text', ...content }] }
      : 'code' in content
        ? { type: 'custom_tool_call', id: freshId('ct'), call_id: freshId('call'), name: 'exec', input: content.code }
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

/** Like the real one, it reports usage only if it is asked to. */
export function sendChat(
  response: ServerResponse,
  content: Exclude<Content, { code: string }>,
  { input, output }: Tokens,
  body,
) {
  const call = 'tool' in content && { name: content.tool, arguments: JSON.stringify(content.input) };
  const delta = call
    ? { tool_calls: [{ index: 0, id: freshId('call'), type: 'function', function: call }] }
    : { content: content.text };
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  const chunks = [
    { choices: [{ index: 0, delta: { role: 'assistant', ...delta } }] },
    { choices: [{ index: 0, delta: {}, finish_reason: call ? 'tool_calls' : 'stop' }] },
    ...(body.stream_options?.include_usage ? [{ choices: [], usage }] : []),
  ];
  const id = freshId('chatcmpl');
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const chunk of chunks) response.write(`data: ${JSON.stringify({ id, model: body.model, ...chunk })}\n\n`);
  response.end('data: [DONE]\n\n');
}

export function sendAnthropic(
  response: ServerResponse,
  content: Exclude<Content, { code: string }>,
  { input, output, cached }: Tokens,
  { model, stream }: { model: string; stream?: boolean | 'bedrock' },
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
  (stream === 'bedrock' ? sendBedrockEvents : sendEvents)(response, {
    message_start: { message: { ...message, usage: { ...usage, output_tokens: 1 }, content: [], stop_reason: null } },
    content_block_start: { index: 0, content_block: empty },
    content_block_delta: { index: 0, delta },
    content_block_stop: { index: 0 },
    message_delta: { delta: { stop_reason }, usage: { output_tokens: output } },
    message_stop: {},
  });
}
