// The one path by which an event reaches the workflow, and its decision the ledger.
import isDeepEqual from 'fast-deep-equal';
import { MOST_FAILED_IN_ROW } from '../ledger/conditions.ts';
import { type IssueContext, reloadIssue, snapshotOf } from '../ledger/context.ts';
import type { Guard, Statement } from '../ledger/ledger.ts';
import { type CommitResult, commitUpdates, issueAfter, type IssueUpdate } from '../ledger/updates.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { decide } from '../workflow/decide.ts';
import type { Effect, Event } from '../workflow/events.ts';
import { WriteResult } from '../workflow/writes.ts';

const MOST_TRIES = 4;

/** These always get an audit row, which is what keeps a write's result from being taken twice. */
const ALWAYS_RECORDED = new Set<Event['kind']>(WriteResult.options.map(({ shape }) => shape.kind.value));

/** Decides, and changes nothing yet. Null if the event means nothing to the issue as it stands. */
export function plan(run: Invocation, context: IssueContext, event: Event, guard?: Guard): IssueUpdate | null {
  const { workflow } = context.issue;
  const decision = decide(workflow, event, {
    issue: snapshotOf(context),
    settings: context.scope.settings,
    now: run.now,
  });
  const hasNoAudience = (effect: Effect): boolean =>
    effect.kind === 'write' && effect.write.kind === 'notify' && !run.env.SLUICE_NOTIFY_URL;
  decision.effects = decision.effects.filter((effect) => !hasNoAudience(effect));
  const idle = decision.effects.length === 0 && isDeepEqual(decision.state, workflow);
  return idle && !ALWAYS_RECORDED.has(event.kind) ? null : { context, event, decision, guard };
}

/** Commits all the updates and the other statements, or none. */
export async function commit(run: Invocation, updates: IssueUpdate[], also: Statement[] = []): Promise<CommitResult> {
  const result = await commitUpdates(run.ledger, updates, also, run.now);
  if (result === 'done') for (const update of updates) noteFollowUps(run, update);
  return result;
}

interface Extras {
  guard?: Guard;
  /** Committed in the same batch. */
  also?: Statement[];
}

/**
 * Applies events to one issue, in order and in one batch, and brings `context` up to date. If someone else changed the
 * issue first, it is loaded and decided again, and `next` is asked again. False if nothing changed.
 */
export async function applyAll(
  run: Invocation,
  context: IssueContext,
  next: () => Extras & { events: Event[] },
): Promise<boolean> {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const { events, guard, also } = next();
    const updates: IssueUpdate[] = [];
    let { issue } = context;
    for (const event of events) {
      const update = plan(run, { ...context, issue }, event, guard);
      if (!update) continue;
      updates.push(update);
      issue = issueAfter(update, run.now);
    }
    // A guard is part of an update's audit row. With no update nothing would check it, so nothing is committed.
    if (updates.length === 0) return false;
    const result = await commit(run, updates, also);
    if (result === 'done') context.issue = issue;
    if (result !== 'stale') return result === 'done';
    await reloadIssue(run.ledger, context);
  }
  throw new Error(`Issue ${context.issue.id} kept changing while events were applied to it`);
}

export const apply = (run: Invocation, context: IssueContext, event: Event, extras: Extras = {}): Promise<boolean> =>
  applyAll(run, context, () => ({ events: [event], ...extras }));

/** Notes what the update sets in motion, for `followUp`. */
function noteFollowUps({ pending, now }: Invocation, update: IssueUpdate): void {
  const { issue: before, repo, scope } = update.context;
  const after = issueAfter(update, now);
  const has = (...kinds: Effect['kind'][]): boolean => update.decision.effects.some(({ kind }) => kinds.includes(kind));

  if (has('write', 'create-job') || (after.wakeAt ?? Infinity) <= now) pending.issues.add(after.id);
  // One more failure may pause the repository, whose waiting jobs are then recalled.
  if (has('wake') || (has('count-failure') && repo.failedInRow + 1 >= MOST_FAILED_IN_ROW)) pending.due = true;
  if (has('stop-job', 'withdraw-job')) pending.signals.add('check');

  const leftWindow = before.workflow.phase.name === 'admitted' && after.workflow.phase.name !== 'admitted';
  const wantsJob = after.state === 'queued' && !after.hasJob;
  const madeRoom = (before.takesPullSlot && !after.takesPullSlot) || (before.inOutage && !after.inOutage);
  const unpaused = has('reset-failures') && repo.failedInRow >= MOST_FAILED_IN_ROW;
  if (leftWindow || wantsJob || madeRoom || unpaused) pending.scopes.add(scope.name);
}
