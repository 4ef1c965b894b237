// Anthropic's Messages API, also as Bedrock, Vertex and Foundry serve it.
import * as z from 'zod';
import {
  count,
  FETCHES,
  Fields,
  type Format,
  length,
  name,
  parts,
  PAYMENT_REQUIRED,
  refused,
  STORED,
  toolType,
} from './format.ts';

const TOOLS = /^(custom$|(bash|text_editor|computer|memory|tool_search_tool|advisor|web_search)_)/;

const Block: z.ZodType = z.lazy(() =>
  z.object({
    content: parts(Block),
    source: parts(z.object({ url: refused(FETCHES), file_id: refused(STORED), content: parts(Block) })),
    file_id: refused(STORED),
    // A tool can also be added in the middle of a conversation.
    tool: parts(z.object({ definition: parts(Tool) })),
  }),
);
const Tool = z.object({ type: toolType(TOOLS).nullish() });

const Request = z.object({
  model: name,
  system: parts(Block),
  messages: parts(Block),
  tools: parts(Tool),
  mcp_servers: refused('the provider would reach MCP servers'),
  container: refused(STORED),
});

const Event = z
  .object({
    error: Fields,
    model: name,
    usage: Fields,
    message: z.object({ model: name, usage: Fields }).optional().catch(undefined),
    delta: z.object({ text: length, thinking: length, partial_json: length }).optional().catch(undefined),
  })
  .transform(({ error, model, usage, message, delta }) => ({
    model: model ?? message?.model,
    usage: usage ?? message?.usage,
    final: !!usage,
    generated: delta && delta.text + delta.thinking + delta.partial_json,
    error,
  }));

const Tokens = z
  .object({
    model: name,
    input_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    cache_creation: z.object({ ephemeral_1h_input_tokens: count }).nullish().catch(null),
    output_tokens: count,
    server_tool_use: z.object({ web_search_requests: count }).nullish().catch(null),
  })
  .transform((usage) => ({
    model: usage.model ?? undefined,
    input: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
    cacheRead: usage.cache_read_input_tokens,
    cacheWrite: usage.cache_creation_input_tokens,
    cacheWriteHour: usage.cache_creation?.ephemeral_1h_input_tokens,
    output: usage.output_tokens,
    searches: usage.server_tool_use?.web_search_requests,
  }));

/** The totals leave out compaction and advisers, which only `iterations` lists. */
const Usage = z.looseObject({ iterations: z.array(Tokens).catch([]) }).transform(({ iterations, ...rest }) => {
  const totals = Tokens.parse(rest);
  const [first = totals, ...others] = iterations;
  return [{ ...first, searches: totals.searches }, ...others];
});

export const MESSAGES: Format = { request: Request, event: Event, counts: Usage, outOfBudget: PAYMENT_REQUIRED };
