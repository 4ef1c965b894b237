// How values are shown to people, in the terminal, the dashboard and on the forge alike.
import stripAnsi from 'strip-ansi';

export const STEERING = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** The text without escape codes, control characters or changes of direction. Lines and tabs stay. */
export const printable = (text: string): string => stripAnsi(text).replace(/\r\n?/g, '\n').replace(STEERING, '');

// Not toLocaleString, which costs a short command more than all its work.
export const grouped = (count: number | string): string => String(count).replace(/\B(?=(\d{3})+(?!\d))/g, ',');

export const dollars = (usd: number): string =>
  usd > 0 && usd < 0.005 ? 'under $0.01' : `$${grouped(usd.toFixed(2))}`;

export const issueName = ({ repo, number }: { repo: string; number: number | null }): string =>
  number === null ? repo : `${repo}#${number}`;
