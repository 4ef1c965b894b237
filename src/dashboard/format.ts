import { DAY, HOUR, MINUTE } from '../protocol/duration.ts';
import type { IssueView } from '../protocol/views.ts';

export const isWebAddress = (url: string): boolean => /^https?:\/\//i.test(url);

export const compact = (count: number): string =>
  count.toLocaleString('en-US', { notation: 'compact', maximumFractionDigits: 1 });

export const awaitsReview = ({ state, open, pr, merged }: IssueView): boolean =>
  state === 'done' && open && pr !== null && !merged;

/** `Mar 1`, from `2026-03-01`. */
export const shortDay = (day: string): string =>
  new Date(day).toLocaleDateString('en-US', { month: 'short', day: 'numeric', timeZone: 'UTC' });

export function ago(ms: number): string {
  if (ms < MINUTE) return 'just now';
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)}m ago`;
  return ms < 2 * DAY ? `${Math.floor(ms / HOUR)}h ago` : `${Math.floor(ms / DAY)}d ago`;
}

export const sum = <Item>(items: readonly Item[], amount: (item: Item) => number): number =>
  items.reduce((total, item) => total + amount(item), 0);

/** A path with those of the fields that have a value. */
export function href(path: string, fields: Record<string, string | number | undefined>): string {
  const given = Object.entries(fields).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}
