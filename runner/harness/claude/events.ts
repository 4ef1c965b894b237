// The parts of Claude Code's stream-json that Sluice reads. Anything else is ignored.
import * as z from 'zod';

const count = z.number().catch(0);

const Block = z.object({
  type: z.string(),
  text: z.string().default(''),
  name: z.string().default(''),
  input: z.record(z.string(), z.unknown()).catch({}),
});

/** The tokens of all models that were not read from the cache. */
const ModelTokens = z
  .record(z.string(), z.object({ inputTokens: count, outputTokens: count, cacheCreationInputTokens: count }))
  .catch({})
  .transform((models) =>
    Object.values(models)
      .flatMap((usage) => Object.values(usage))
      .reduce((sum, tokens) => sum + tokens, 0),
  );

/** The reply to `get_usage`. */
export const UsageReply = z.object({ session: z.object({ total_cost_usd: z.number(), model_usage: ModelTokens }) });

export const Result = z.object({
  type: z.literal('result'),
  subtype: z.string(),
  is_error: z.boolean(),
  result: z.string().default(''),
  errors: z.array(z.string()).catch([]),
  terminal_reason: z.string().nullish(),
  api_error_status: z.number().nullish(),
  structured_output: z.unknown().optional(),
  /** This and `modelUsage` cover the whole session, with its sub-agents and the goal's evaluator. */
  total_cost_usd: count,
  modelUsage: ModelTokens,
});
export type Result = z.infer<typeof Result>;

export const Assistant = z.object({
  type: z.literal('assistant'),
  parent_tool_use_id: z.string().nullish(),
  message: z.object({
    id: z.string(),
    model: z.string(),
    content: z.array(Block),
    usage: z.object({ input_tokens: count, cache_creation_input_tokens: count }),
  }),
});
export type Assistant = z.infer<typeof Assistant>;

export const Event = z.discriminatedUnion('type', [
  Result,
  Assistant,
  z.object({ type: z.literal('user'), message: z.object({ content: z.array(Block) }) }),
  z.object({
    type: z.literal('stream_event'),
    event: z.object({ type: z.literal('message_delta'), usage: z.object({ output_tokens: count }) }),
  }),
  z.object({
    type: z.literal('rate_limit_event'),
    rate_limit_info: z.object({ status: z.string(), resetsAt: z.number().nullish() }),
  }),
  z.object({ type: z.literal('control_request'), request_id: z.string() }),
  z.object({
    type: z.literal('control_response'),
    response: z.object({ request_id: z.string(), response: z.unknown().optional() }),
  }),
]);
export type Event = z.infer<typeof Event>;

export const Initialized = z.object({
  commands: z.array(z.object({ name: z.string() })),
  claude_code_version: z.string().default('unknown'),
  account: z
    .object({
      tokenSource: z.string().optional(),
      apiKeySource: z.string().optional(),
      apiProvider: z.string().optional(),
    })
    .default({}),
});
export type Initialized = z.infer<typeof Initialized>;

export const HooksListing = z.object({
  policy: z.object({
    allDisabled: z.boolean().catch(false),
    managedOnly: z.boolean().catch(false),
    disabledByPolicy: z.boolean().catch(false),
  }),
});
