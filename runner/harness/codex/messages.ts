// The parts of `codex app-server`'s messages that Sluice reads. Anything else is ignored.
import * as z from 'zod';

export const Message = z.object({
  id: z.union([z.number(), z.string()]).optional(),
  method: z.string().optional(),
  result: z.unknown().optional(),
  error: z.object({ message: z.string() }).optional(),
});
export type Message = z.infer<typeof Message>;

export const Goal = z.object({ status: z.string(), tokensUsed: z.number() });
export type Goal = z.infer<typeof Goal>;

export const GoalReply = z.object({ goal: Goal.nullable() });
export const ThreadReply = z.object({ thread: z.object({ id: z.string() }), model: z.string() });
export const InitializeReply = z.object({ userAgent: z.string() });
export const AccountReply = z.object({ account: z.unknown(), requiresOpenaiAuth: z.boolean() });

export const Turn = z.object({
  id: z.string(),
  status: z.string(),
  error: z
    .object({
      message: z.string(),
      /** A name, or `{name: {httpStatusCode}}`. */
      codexErrorInfo: z
        .union([z.string(), z.record(z.string(), z.object({ httpStatusCode: z.number().nullish() }))])
        .nullish()
        .catch(null),
    })
    .nullish(),
});
export type Turn = z.infer<typeof Turn>;

export const Item = z.object({
  type: z.string(),
  text: z.string().catch(''),
  command: z.string().catch(''),
  changes: z.array(z.object({ path: z.string() })).catch([]),
});
export type Item = z.infer<typeof Item>;

/** Tokens that were not read from the cache: the measure of a goal's own budget. */
const Tokens = z
  .object({ inputTokens: z.number(), cachedInputTokens: z.number(), outputTokens: z.number() })
  .transform((usage) => usage.inputTokens - usage.cachedInputTokens + usage.outputTokens);

const threadId = z.string();

export const RunnerSignal = z.discriminatedUnion('method', [
  z.object({ method: z.literal(['turn/started', 'turn/completed']), params: z.object({ threadId, turn: Turn }) }),
  z.object({ method: z.literal(['item/started', 'item/completed']), params: z.object({ threadId, item: Item }) }),
  z.object({ method: z.literal('thread/goal/updated'), params: z.object({ threadId, goal: Goal }) }),
  z.object({ method: z.literal('thread/goal/cleared'), params: z.object({ threadId }) }),
  z.object({
    method: z.literal('thread/tokenUsage/updated'),
    params: z.object({ threadId, tokenUsage: z.object({ total: Tokens, last: Tokens }) }),
  }),
]);
export type RunnerSignal = z.infer<typeof RunnerSignal>;
