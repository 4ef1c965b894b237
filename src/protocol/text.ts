/** `text` within `limit` UTF-16 units, with the cut marked. */
export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).toWellFormed()}…`;
}

/** The end of `text`, where a failing command says what went wrong. */
export function tail(text: string, limit: number): string {
  return text.length <= limit ? text : `…${text.slice(1 - limit).toWellFormed()}`;
}

export const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
