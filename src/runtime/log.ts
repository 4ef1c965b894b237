import { messageOf } from '../protocol/text.ts';

/** One JSON line. The message is constant and the particulars are fields, so that lines can be grouped. */
export function log(level: 'info' | 'warn' | 'error', message: string, fields: Record<string, unknown> = {}): void {
  console[level](JSON.stringify({ level, message, ...fields }));
}

/** drizzle wraps D1's error in one that quotes the query's values, which may be tokens. */
export function describe(error: unknown): { error: string; stack?: string } {
  const cause = error instanceof Error && error.message.startsWith('Failed query') ? error.cause : error;
  return { error: messageOf(cause), stack: cause instanceof Error ? cause.stack : undefined };
}
