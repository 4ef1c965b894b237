import * as z from 'zod';
import { Lane, Tier } from '../protocol/vocabulary.ts';

const write = <Kind extends string, Shape extends z.ZodRawShape>(
  kind: Kind,
  shape: Shape,
): z.ZodObject<{ kind: z.ZodLiteral<Kind> } & Shape> => z.object({ kind: z.literal(kind), ...shape });

/** Something to do on the forge. The outbox keeps it until it is done. */
export const Write = z.discriminatedUnion('kind', [
  write('comment', { on: z.int(), body: z.string() }),
  write('reserve', { body: z.string() }),
  write('edit-reservation', { body: z.string() }),
  write('add-labels', { names: z.array(z.string()) }),
  write('remove-labels', { names: z.array(z.string()) }),
  write('triage', { tier: Tier, mode: Lane.exclude(['untriaged']) }),
  write('close-issue', {}),
  write('open-pull', { branch: z.string(), title: z.string(), body: z.string(), draft: z.boolean() }),
  write('gate-table', { pull: z.int(), table: z.string() }),
  write('gate-status', { sha: z.string(), state: z.enum(['pending', 'success', 'failure']), description: z.string() }),
  write('mark-ready', { pull: z.int() }),
  write('request-reviewers', { pull: z.int(), logins: z.array(z.string()) }),
  /** The evidence goes stale, so after `before` it is gathered again instead. */
  write('merge', { pull: z.int(), sha: z.string(), title: z.string(), before: z.number() }),
  write('delete-branch', { branch: z.string() }),
  /** To the operator's own webhook. */
  write('notify', { event: z.enum(['parked', 'ready', 'budget']), text: z.string() }),
]);
export type Write = z.infer<typeof Write>;
export type WriteOf<Kind extends Write['kind']> = Extract<Write, { kind: Kind }>;
