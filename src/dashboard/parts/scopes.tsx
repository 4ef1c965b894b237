import type { FC, PropsWithChildren } from 'hono/jsx';
import { costOfDay } from '../../protocol/cost.ts';
import { counted } from '../../protocol/text.ts';
import type { Problem, ScopeView } from '../../protocol/views.ts';
import { dollars, formatCost, grouped } from '../../protocol/display.ts';
import { compact, href } from '../format.ts';
import { Badge, Card, Meter, type Tone } from './basics.tsx';
import { ScopeButton } from './forms.tsx';

const PROBLEM_TONES: Record<Problem['kind'], Tone> = { setup: 'bad', paused: 'bad', issue: 'warn', outage: 'warn' };
const MOST_HINDRANCES = 4;

interface Hindrance {
  scope: string;
  tone: Tone;
  label: string;
  message: string;
}

const hindrancesOf = ({ name: scope, problems, held, stopped }: ScopeView): Hindrance[] => [
  ...problems.map(({ kind, message }) => ({ scope, tone: PROBLEM_TONES[kind], label: kind, message })),
  ...(stopped
    ? [{ scope, tone: 'warn', label: 'stopped', message: 'Nothing starts until it is resumed.' } as const]
    : []),
  ...held.map(({ message }) => ({ scope, tone: 'warn', label: 'held', message }) as const),
];

const HindranceList: FC<{ items: Hindrance[] }> = ({ items }) => (
  <ul>
    {items.map(({ scope, tone, label, message }) => (
      <li>
        <Badge tone={tone}>{label}</Badge>
        <p>
          <strong>{scope}</strong> {message}
        </p>
      </li>
    ))}
  </ul>
);

/** What is wrong, and why queued work does not start. */
export const ScopeNotices: FC<{ scopes: ScopeView[] }> = ({ scopes }) => {
  const all = scopes.flatMap(hindrancesOf).toSorted((a, b) => Number(b.tone === 'bad') - Number(a.tone === 'bad'));
  const rest = all.slice(MOST_HINDRANCES);
  return all.length === 0 ? null : (
    <section id="hindrances" class="card" aria-label="Problems and held work">
      <HindranceList items={all.slice(0, MOST_HINDRANCES)} />
      {rest.length > 0 && (
        <details>
          <summary>{rest.length} more</summary>
          <HindranceList items={rest} />
        </details>
      )}
    </section>
  );
};

function activityOf({ stopped, syncing, busy, held }: ScopeView): [Tone, string] {
  if (stopped) return ['warn', 'stopped'];
  if (syncing) return ['active', 'refreshing'];
  if (busy) return ['active', 'working'];
  return held.length > 0 ? ['warn', 'held'] : ['calm', 'idle'];
}

interface BudgetProps {
  used: number;
  /** What all scopes have used, if the budget is the shared one. */
  shared: number | null;
  limit: number;
  format: (amount: number) => string;
}

const Budget: FC<PropsWithChildren<BudgetProps>> = ({ used, shared, limit, format, children }) => (
  <div class="budget">
    {children}{' '}
    <span class="muted">
      of {format(limit)}
      {shared !== null && ' shared'}
      {shared !== null && shared > used && `; others used ${format(shared - used)}`}
    </span>
    <Meter used={shared ?? used} of={limit} warns />
  </div>
);

const Scope: FC<{ scope: ScopeView }> = ({ scope }) => {
  const { name, today, stopped } = scope;
  const [tone, activity] = activityOf(scope);
  return (
    <li id={`scope-${name}`}>
      <div>
        <a class="title" href={href('/', { scope: name })}>
          {name}
        </a>
        <div class="meta">
          <Badge tone={tone}>{activity}</Badge>
          <span>{counted(scope.repos, 'repo')}</span>
          <span>{grouped(scope.states.queued)} queued</span>
          <span>
            {scope.running.length} of {counted(scope.maxParallel, 'agent')}
          </span>
        </div>
      </div>
      <Budget used={today.usd} shared={today.sharedUsd} limit={today.budgetUsd} format={dollars}>
        {formatCost(costOfDay(today))}
      </Budget>
      <Budget used={today.tokens} shared={today.sharedTokens} limit={today.tokenBudget} format={compact}>
        {compact(today.tokens)} tokens
      </Budget>
      <div class="end">
        {(stopped || scope.problems.some(({ kind }) => kind === 'paused')) && (
          <ScopeButton action="resume" scope={name} hint="Start work again" />
        )}
        {!stopped && <ScopeButton action="kick" scope={name} hint="Look for changes on the forge now" />}
        {!stopped && <ScopeButton action="stop" scope={name} hint="Let running stages finish, and start no more" />}
      </div>
    </li>
  );
};

export const Scopes: FC<{ scopes: ScopeView[] }> = ({ scopes }) => (
  <Card id="scopes" title="Scopes" aside="Budgets are per UTC day">
    <ul class="rows">
      {scopes.map((scope) => (
        <Scope scope={scope} />
      ))}
    </ul>
  </Card>
);
