// OpenAI's Responses API, and the search call that Codex's web tool makes beside it.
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
  refused,
  STORED,
  toolType,
} from './format.ts';

const TOOLS = /^(function|custom|namespace|local_shell|apply_patch|tool_search|web_search\w*)$/;
/** Codex repeats a call six times after a 402. */
const NO_QUOTA = { status: 429, type: 'insufficient_quota' };

const Tool: z.ZodType = z.lazy(() => z.object({ type: toolType(TOOLS), tools: parts(Tool) }));

/** An item of the conversation, or a part of one. Codex also declares its tools as an item. */
const Item: z.ZodType = z.lazy(() =>
  z.object({
    content: parts(Item),
    output: parts(Item),
    tools: parts(Tool),
    image_url: inline,
    file_data: inline,
    file_url: refused(FETCHES),
    file_id: refused(STORED),
  }),
);

const Request = z.object({
  model: name,
  input: parts(Item),
  instructions: parts(Item),
  tools: parts(Tool),
  background: refused('the provider would go on after the call, where it cannot be counted'),
  conversation: refused(STORED),
  prompt: refused(STORED),
});

const Reply = z.object({
  model: name,
  service_tier: name,
  usage: Fields,
  error: Fields,
  output: z.array(z.object({ type: name })).catch([]),
});

const Event = Reply.extend({
  type: name,
  response: Reply.optional().catch(undefined),
  item: z.object({ type: name }).optional().catch(undefined),
  delta: length,
  code: name,
  message: name,
}).transform(({ type, response, item, delta, code, message, ...whole }) => {
  const { model, usage, service_tier, error } = response ?? whole;
  const finished = type === 'response.output_item.done' ? [item] : whole.output;
  return {
    model,
    usage: usage && { ...usage, service_tier },
    final: !!usage,
    generated: delta,
    searches: finished.filter((each) => each?.type === 'web_search_call').length,
    error: error ?? (type === 'error' ? { code, message } : null),
  };
});

export const CacheDetails = z
  .object({ cached_tokens: count, cache_write_tokens: count })
  .catch({ cached_tokens: 0, cache_write_tokens: 0 })
  .transform((details) => ({ cacheRead: details.cached_tokens, cacheWrite: details.cache_write_tokens }));

const Usage = z
  .object({ input_tokens: count, input_tokens_details: CacheDetails, output_tokens: count })
  .transform((usage) => [{ input: usage.input_tokens, ...usage.input_tokens_details, output: usage.output_tokens }]);

export const RESPONSES: Format = { request: Request, event: Event, counts: Usage, outOfBudget: NO_QUOTA };

/** A page may be opened by the id that a search gave it, such as `turn2search5`, but not by its address. */
const Command = z.object({ q: name, ref_id: z.string().regex(/^\w+$/, FETCHES).optional(), url: refused(FETCHES) });

const Search = z
  .object({ model: name, commands: z.record(z.string(), parts(Command)).nullish() })
  .transform(({ model, commands }) => {
    const queries = (Object.values(commands ?? {}).flat() as z.infer<typeof Command>[]).filter(({ q }) => q);
    return { model, searches: Math.max(queries.length, 1) };
  });

/** Its reply reports no usage. A search is billed by the query. */
export const SEARCH: Format = {
  ...RESPONSES,
  request: Search,
  event: z.object({ usage: Fields }).transform(({ usage }) => ({ usage: usage ?? {}, final: true })),
};
