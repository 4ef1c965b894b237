// OpenAI's Chat Completions API, which most other providers and proxies also serve.
import * as z from 'zod';
import {
  count,
  FETCHES,
  Fields,
  type Format,
  inline,
  length,
  name,
  parts,
  PAYMENT_REQUIRED,
  refused,
  STORED,
  toolType,
} from './format.ts';
import { CacheDetails } from './responses.ts';

/** Some providers take the address itself in place of the object. */
const Link = z.preprocess((url) => (typeof url === 'string' ? { url } : url), z.object({ url: inline }).nullish());

const Part = z.object({
  image_url: Link,
  video_url: Link,
  audio_url: Link,
  document_url: Link,
  source: parts(z.object({ url: refused(FETCHES) })),
  file: parts(z.object({ file_data: inline, file_id: refused(STORED) })),
});

const Request = z.object({
  model: name,
  messages: parts(z.object({ content: parts(Part) })),
  tools: parts(z.object({ type: toolType(/^(function|custom|(openrouter:)?web_search\w*)$/) })),
  mcp_servers: refused('the provider would reach MCP servers'),
  // A proxy that honours these would send its own key there.
  api_base: refused(FETCHES),
  base_url: refused(FETCHES),
});

const Delta = z
  .object({
    content: length,
    reasoning: length,
    reasoning_content: length,
    tool_calls: z.array(z.object({ function: z.object({ arguments: length }) })).catch([]),
  })
  .transform(({ tool_calls: calls, content, reasoning, reasoning_content: thought }) =>
    calls.reduce((sum, call) => sum + call.function.arguments, content + reasoning + thought),
  )
  .catch(0);

const Event = z
  .object({
    model: name,
    service_tier: name,
    usage: Fields,
    error: Fields,
    choices: z.array(z.object({ delta: Delta, message: Delta, finish_reason: name })).catch([]),
  })
  .transform(({ model, usage, service_tier, error, choices }) => ({
    model,
    usage: usage && { ...usage, service_tier },
    // Some providers give a running count with every piece of text.
    final: !!usage && choices.every(({ delta, finish_reason: finished }) => finished || delta === 0),
    generated: choices.reduce((sum, { delta, message }) => sum + delta + message, 0),
    error,
  }));

const Usage = z
  .object({ prompt_tokens: count, prompt_tokens_details: CacheDetails, completion_tokens: count, total_tokens: count })
  .transform(({ prompt_tokens: input, prompt_tokens_details: cache, completion_tokens, total_tokens }) => [
    // Some providers count reasoning only in the total.
    { input, ...cache, output: Math.max(completion_tokens, total_tokens - input) },
  ]);

export const CHAT: Format = { request: Request, event: Event, counts: Usage, outOfBudget: PAYMENT_REQUIRED };
