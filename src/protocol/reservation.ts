import { HOUR } from './duration.ts';

export const RESERVATION_MARKER = '<!-- ward-agent-reservation -->';
/** Counted from the comment's creation; an edit does not renew it. */
export const RESERVATION_MS = 2 * HOUR;
