// Charts in percentages, so that they fit any width while their text keeps its size.
import type { FC } from 'hono/jsx';
import { totalCost } from '../../protocol/cost.ts';
import { formatCost, grouped } from '../../protocol/display.ts';
import { compact, shortDay, sum } from '../format.ts';
import { axisTop, type Day } from '../series.ts';
import { Card } from './basics.tsx';

const percent = (share: number): string => `${(share * 100).toFixed(2)}%`;

interface BarsProps {
  days: Day[];
  /** A day's amounts from the bottom up, by class name. */
  stack: (day: Day) => Record<string, number>;
  describe: (day: Day) => string;
  unit?: string;
  summary: string;
}

const Bars: FC<BarsProps> = ({ days, stack, describe, unit = '', summary }) => {
  const total = (amounts: number[]): number => sum(amounts, (amount) => amount);
  const top = axisTop(Math.max(...days.map((day) => total(Object.values(stack(day))))));
  return (
    <div class="chart">
      <svg role="img" aria-label={summary}>
        {[0, 0.5, 1].map((share) => (
          <g>
            <line x2="100%" y1={percent(1 - share)} y2={percent(1 - share)} />
            <text x="-8" y={percent(1 - share)} dy="4" text-anchor="end">
              {unit + compact(top * share)}
            </text>
          </g>
        ))}
        {days.map((day, index) => (
          <g class="day">
            <title>{`${shortDay(day.day)}: ${describe(day)}`}</title>
            {Object.entries(stack(day)).map(([name, amount], layer, layers) => (
              <rect
                class={name}
                x={percent((index + 0.16) / days.length)}
                width={percent(0.68 / days.length)}
                y={percent(1 - total(layers.slice(0, layer + 1).map(([, each]) => each)) / top)}
                height={percent(amount / top)}
                rx="1.5"
              />
            ))}
          </g>
        ))}
        <text y="100%" dy="18">
          {days[0] && shortDay(days[0].day)}
        </text>
        <text x="100%" y="100%" dy="18" text-anchor="end">
          Today
        </text>
      </svg>
    </div>
  );
};

export const Burndown: FC<{ days: Day[] }> = ({ days }) => {
  const left = `${grouped(days.at(-1)?.backlog ?? 0)} left`;
  const finished = `${grouped(sum(days, ({ done }) => done))} finished`;
  const legend = [<span class="key left">{left}</span>, <span class="key finished">{finished}</span>];
  return (
    <Card id="burndown" title="Burndown" aside={legend}>
      <Bars
        days={days}
        stack={({ backlog, done }) => ({ left: backlog, finished: done })}
        describe={({ backlog, done }) => `${grouped(backlog)} left, ${grouped(done)} finished`}
        summary={`Headless issues by day: ${finished} in ${days.length} days, ${left}.`}
      />
    </Card>
  );
};

export const Spend: FC<{ days: Day[] }> = ({ days }) => {
  const spent = `${formatCost(totalCost(days))} in ${days.length} days`;
  return (
    <Card id="spend" title="Spend" aside={spent}>
      <Bars
        days={days}
        stack={({ costUsd }) => ({ spent: costUsd })}
        describe={formatCost}
        unit="$"
        summary={`Spend by day: ${spent}.`}
      />
    </Card>
  );
};
