// What the job process and the supervisor in its sandbox tell each other, one line of JSON at a time.
import * as z from 'zod';

/** To the supervisor. `id` names a process or a tunnelled connection, and `data` is base64. */
export type SupervisorCommand =
  | { type: 'open'; env: Record<string, string>; graceMs: number; proxy: boolean; forward: number[] }
  | { type: 'spawn'; id: string; command: readonly string[]; cwd: string; envFile: string }
  | { type: 'input'; id: string; data: string }
  | { type: 'end'; id: string }
  | { type: 'stop'; id: string };

const id = z.string();

/** From the supervisor, which lives beside the agent and is trusted no more than it is. */
export const SupervisorMessage = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  /** Something inside connected to a forwarded port, or to the proxy (port 0). */
  z.object({ type: z.literal('connect'), id, port: z.int() }),
  z.object({ type: z.literal('output'), id, stream: z.enum(['stdout', 'stderr']), data: z.string() }),
  z.object({ type: z.literal('end'), id }),
  z.object({ type: z.literal('exit'), id, code: z.int().nullable(), signal: z.string().nullable() }),
]);
export type SupervisorMessage = z.infer<typeof SupervisorMessage>;
