import { appendFileSync, renameSync, statSync } from 'node:fs';
import { clip } from '../../../src/protocol/text.ts';

export const LOG_LIMIT_BYTES = 5 * 1024 * 1024;
const LINE_LIMIT = 16 * 1024;

export type Log = (level: string, message: string) => void;

/** One JSON object to a line. A full file becomes `PATH.1`, in place of the one before. */
export function logTo(path: string): Log {
  return (level, message) => {
    const line = `${JSON.stringify({ time: new Date(), level, ...fieldsOf(clip(message, LINE_LIMIT)) })}\n`;
    try {
      const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
      if (size + Buffer.byteLength(line) > LOG_LIMIT_BYTES) renameSync(path, `${path}.1`);
      appendFileSync(path, line, { mode: 0o600 });
    } catch {
      // A log that cannot be written is no reason to stop the Worker.
    }
  };
}

/** The Worker logs JSON objects; workerd logs plain text. */
function fieldsOf(message: string): object {
  try {
    return message.startsWith('{') ? (JSON.parse(message) as object) : { message };
  } catch {
    return { message };
  }
}
