import { dayOf } from '../ledger/ledger.ts';
import { type Cost, costOfDay, totalCost } from '../protocol/cost.ts';
import { DAY } from '../protocol/duration.ts';
import type { DayView } from '../protocol/views.ts';
import { sum } from './format.ts';

const MOST_DAYS = 30;
const FEWEST_DAYS = 14;

export type Day = Pick<DayView, 'day' | 'done' | 'backlog'> & Cost;

/** One total for each day up to today. On a day for which a scope has no row, its backlog stays as it was. */
export function series(rows: DayView[], now: number): Day[] {
  const byDay = Map.groupBy(rows, ({ day }) => day);
  const backlogs = new Map<string, number>();
  const days = Array.from({ length: MOST_DAYS }, (_, index) => {
    const day = dayOf(now - (MOST_DAYS - 1 - index) * DAY);
    const own = byDay.get(day) ?? [];
    for (const { scope, backlog } of own) backlogs.set(scope, backlog);
    return {
      day,
      ...totalCost(own.map(costOfDay)),
      done: sum(own, ({ done }) => done),
      backlog: sum([...backlogs.values()], (backlog) => backlog),
    };
  });
  const first = days.findIndex(({ day }) => byDay.has(day));
  return days.slice(first === -1 ? -FEWEST_DAYS : Math.min(first, MOST_DAYS - FEWEST_DAYS));
}

/** The top of an axis: a round number, not below `most`, whose half is whole. */
export function axisTop(most: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  const tops = [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((step) => step * unit);
  return tops.find((top) => top >= most && top % 2 === 0) ?? 10 * unit;
}
