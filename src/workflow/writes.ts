// What the workflow asks the outbox to do, and what it is later told about that.
import * as z from 'zod';
import { Lane, Tier } from '../protocol/vocabulary.ts';

const variant = <Kind extends string, Shape extends z.ZodRawShape>(
  kind: Kind,
  shape: Shape,
): z.ZodObject<{ kind: z.ZodLiteral<Kind> } & Shape> => z.object({ kind: z.literal(kind), ...shape });

export const Write = z.discriminatedUnion('kind', [
  // On the tracker.
  variant('comment', { body: z.string() }),
  variant('reserve', { body: z.string() }),
  variant('edit-reservation', { body: z.string() }),
  variant('add-labels', { names: z.array(z.string()) }),
  variant('remove-labels', { names: z.array(z.string()) }),
  variant('triage', { tier: Tier, mode: Lane.exclude(['untriaged']) }),
  variant('close-issue', {}),

  // On the forge.
  variant('open-pull', { branch: z.string(), title: z.string(), body: z.string(), draft: z.boolean() }),
  variant('pull-comment', { pull: z.int(), body: z.string() }),
  /** `table` is the whole of Sluice's summary in the description: the gates, if any, and the cost. */
  variant('gate-table', { pull: z.int(), table: z.string() }),
  variant('gate-status', {
    sha: z.string(),
    state: z.enum(['pending', 'success', 'failure']),
    description: z.string(),
  }),
  variant('mark-ready', { pull: z.int() }),
  variant('request-reviewers', { pull: z.int(), logins: z.array(z.string()) }),
  /** The evidence for it goes stale, so after `before` it is not sent. */
  variant('merge', { pull: z.int(), sha: z.string(), title: z.string(), before: z.number() }),
  variant('delete-branch', { branch: z.string() }),

  // To the operator's own webhook.
  variant('notify', { event: z.enum(['parked', 'ready', 'budget']), text: z.string() }),
]);
export type Write = z.infer<typeof Write>;
export type WriteOf<Kind extends Write['kind']> = Extract<Write, { kind: Kind }>;

/** Parsing a forge's pull request with this keeps what the workflow needs of it. */
export const PullState = z.object({
  number: z.int(),
  url: z.string(),
  draft: z.boolean(),
  state: z.enum(['open', 'merged', 'closed']),
  branch: z.string(),
  head: z.string(),
});
export type PullState = z.infer<typeof PullState>;

/** The outbox stores these with the issue, and its next reconcile hands them to the workflow as events. */
export const WriteResult = z.discriminatedUnion('kind', [
  variant('pull-opened', { pull: PullState, baseHasChecks: z.boolean() }),
  /** `refusal` is null if the merge was accepted, or was not sent. Reading the pull request tells which. */
  variant('merge-answered', { refusal: z.string().nullable(), rules: z.enum(['unmet', 'unknown']).optional() }),
  variant('labelled', { names: z.array(z.string()) }),
  variant('write-refused', { write: z.string(), message: z.string() }),
]);
export type WriteResult = z.infer<typeof WriteResult>;
