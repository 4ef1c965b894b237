// The one place where the workflow's decisions reach the ledger.
import type { SQL, SQLWrapper } from 'drizzle-orm';
import { type Case, factsOf, loadCase } from '../ledger/cases.ts';
import { MOST_FAILED_IN_ROW } from '../ledger/conditions.ts';
import { type Change, columnsAfter, refusalOf, statementsOf } from '../ledger/decisions.ts';
import { decide } from '../workflow/decide.ts';
import type { Effect, Event } from '../workflow/events.ts';
import type { Invocation } from './invocation.ts';

const MOST_TRIES = 4;

/** Decides, and changes nothing yet. Null if the event means nothing to the issue as it stands. */
export function plan(run: Invocation, subject: Case, event: Event, guard?: SQL): Change | null {
  const { flow } = subject.issue;
  const decision = decide(flow, event, { facts: factsOf(subject), settings: subject.scope.settings, now: run.now });
  const unheard = (effect: Effect): boolean =>
    effect.kind === 'write' && effect.write.kind === 'notify' && !run.env.SLUICE_NOTIFY_URL;
  decision.effects = decision.effects.filter((effect) => !unheard(effect));
  const idle = decision.effects.length === 0 && JSON.stringify(decision.flow) === JSON.stringify(flow);
  return idle && event.kind !== 'write-refused' ? null : { subject, event, decision, guard };
}

/** Commits all the changes and the other statements, or none. The changed cases are updated in place. */
export async function commit(
  run: Invocation,
  changes: Change[],
  also: SQLWrapper[] = [],
): Promise<'done' | 'stale' | 'guarded'> {
  const { ledger, now } = run;
  try {
    await ledger.batch([...changes.flatMap((change) => statementsOf(ledger, change, now)), ...also]);
  } catch (error) {
    const refusal = refusalOf(error);
    if (!refusal) throw error;
    return refusal;
  }
  for (const change of changes) {
    noteConsequences(run, change);
    Object.assign(change.subject.issue, columnsAfter(change, now));
  }
  return 'done';
}

interface Extras {
  guard?: SQL;
  /** Committed with the change, and even when the event changes nothing. */
  also?: SQLWrapper[];
}

/** Applies one event, deciding again whenever someone else got there first. False if it changed nothing. */
export async function apply(
  run: Invocation,
  subject: Case,
  event: Event,
  { guard, also }: Extras = {},
): Promise<boolean> {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const change = plan(run, subject, event, guard);
    // A guard can fail a batch only through its change.
    const result = change || !guard ? await commit(run, change ? [change] : [], also) : 'guarded';
    if (result !== 'stale') return result === 'done' && change !== null;
    Object.assign(subject, await loadCase(run.ledger, subject.issue.id));
  }
  throw new Error(`Issue ${subject.issue.id} kept changing under a ${event.kind} event`);
}

function noteConsequences({ pending, now }: Invocation, change: Change): void {
  const { issue, repo, scope } = change.subject;
  const { flow, effects } = change.decision;
  const after = columnsAfter(change, now);
  const has = (...kinds: Effect['kind'][]): boolean => effects.some(({ kind }) => kinds.includes(kind));

  if (has('write', 'admit') || (after.wakeAt ?? Infinity) <= now) pending.issues.add(issue.id);
  // One more failure may pause the repository, whose waiting jobs are then sent back.
  if (has('tally') && repo.failedInRow + 1 >= MOST_FAILED_IN_ROW) pending.due = true;
  if (has('abort', 'withdraw')) pending.rings.add('check');
  const leftWindow = issue.flow.job === 'admitted' && flow.job !== 'admitted';
  const wantsJob = flow.state === 'queued' && flow.job === null;
  const gaveRoom = (issue.takesPullSlot && !after.takesPullSlot) || flow.counters.outages < issue.flow.counters.outages;
  const unpaused = has('tally') && repo.failedInRow >= MOST_FAILED_IN_ROW;
  if (leftWindow || wantsJob || gaveRoom || unpaused) pending.scopes.add(scope.name);
}
