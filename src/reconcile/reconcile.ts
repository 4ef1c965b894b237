// Brings one issue up to date: reads what may have changed, and hands each finding to the workflow as an event.
import { expiryOf } from '../backlog/markers.ts';
import { newCommands, rivalReservation } from '../backlog/thread.ts';
import { type IssueContext, loadIssue, reloadIssue } from '../ledger/context.ts';
import { dropWriteResults } from '../ledger/outbox.ts';
import { resolveAgain } from '../ledger/sources.ts';
import { markReconciled } from '../ledger/tasks.ts';
import { SECOND } from '../protocol/duration.ts';
import { recordFailure } from '../runtime/failures.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { readPullCommands, readThread, type Thread } from '../sync/comments.ts';
import { trustedAmong } from '../sync/people.ts';
import { refreshIssue } from '../sync/store.ts';
import type { Event } from '../workflow/events.ts';
import { parkedOf } from '../workflow/phases.ts';
import { hasBegun, hasJob, isSettled } from '../workflow/selectors.ts';
import { apply, applyAll } from './commit.ts';
import { inspect } from './inspect.ts';
import { readPull } from './pull-snapshot.ts';

/** Keeps one batch small. Any older commands that came in the same interval are passed over. */
const MOST_COMMANDS = 20;

/** The caller has leased the issue. */
export async function reconcileIssue(run: Invocation, id: number): Promise<void> {
  const context = await loadIssue(run.ledger, id);
  const { workflow, wakeAt, key } = context.issue;
  try {
    let seen = 0;
    if (context.recalled) await apply(run, context, { kind: 'recalled' });
    else seen = await catchUp(run, context);
    // A timer that fired and did not move would otherwise fire again at once, for ever.
    const timerStuck = wakeAt !== null && wakeAt <= run.now && context.issue.wakeAt === wakeAt;
    await markReconciled(run.ledger, id, seen, timerStuck ? run.now + SECOND : 0);
  } catch (error) {
    await recordFailure(run, { table: 'issues', id, host: context.host, about: key }, error);
    run.pending.scopes.add(context.scope.name);
  }
  // Whether its job is ready now, gone or delayed, runners that waited for it can go on.
  if (workflow.phase.name === 'admitted') run.pending.signals.add('work');
}

/** Returns how much of the issue's `dirty` it has taken into account. */
async function catchUp(run: Invocation, context: IssueContext): Promise<number> {
  // Taken first, since applying an event can load a newer row, with changes that nothing below would read.
  let { dirty, stale } = context.issue;
  // Each write's result added one to `dirty`. It is no sign of a new comment.
  const ownChanges = context.issue.writeResults.length;
  await applyAll(run, context, () => {
    const { id, writeResults } = context.issue;
    // A pull request is refused if its base has been renamed, which a retry must know.
    const refresh = writeResults.some(({ kind }) => kind === 'write-refused')
      ? [resolveAgain(context.repo.sourceId)]
      : [];
    return { events: writeResults, also: [dropWriteResults(id, writeResults.length), ...refresh] };
  });

  const { phase } = context.issue.workflow;
  // A job must get the issue's latest text.
  stale ||= phase.name === 'admitted';
  // A row from before Sluice added its label would look as if a person had taken that off, which means a retry.
  stale ||= parkedOf(phase)?.label?.written ?? false;
  const fresh = stale ? await refreshIssue(run, context, context.issue.number) : null;
  if (stale) {
    await reloadIssue(run.ledger, context);
    ({ dirty } = context.issue);
  }
  const { open, workflow, version } = context.issue;
  const admitted = workflow.phase.name === 'admitted';

  const involved = isSettled(workflow.phase) || hasJob(workflow) || hasBegun(workflow);
  const thread = open && (admitted || (dirty > ownChanges && involved)) ? await readThread(run, context) : null;
  if (thread) await applyCommands(run, context, thread);
  const pull = await readPull(run, context);
  if (pull) await apply(run, context, { kind: 'pull-seen', ...pull });
  await checkReopened(run, context);
  await apply(run, context, { kind: 'reconcile' });
  if (version === 0) run.pending.scopes.add(context.scope.name);

  // The readings above were made for one job. If it has been replaced meanwhile, its successor is due anyway.
  const current = context.issue.workflow.phase;
  if (fresh && thread && admitted && current.name === 'admitted')
    await apply(run, context, { kind: 'inspected', inspection: await inspect(run, context, fresh, thread) });
  return dirty;
}

/** Acts on trusted people's commands, and on a reservation that came before this ledger's. */
async function applyCommands(run: Invocation, context: IssueContext, { trusted }: Thread): Promise<void> {
  const onIssue = newCommands(trusted, { ledger: context.ledgerId, ...context.issue.workflow });
  const onPull = await readPullCommands(run, context);
  const events: Event[] = [
    ...onIssue.map((comment) => ({ ...comment, on: 'issue' as const })),
    ...onPull.map((comment) => ({ ...comment, on: 'pull' as const })),
  ]
    .toSorted((a, b) => a.createdAt - b.createdAt)
    .slice(-MOST_COMMANDS)
    .map(({ command, on, id, createdAt }) => ({ ...command, comment: { on, id, at: createdAt } }));

  const rival = context.scope.force ? null : rivalReservation(trusted, context.ledgerId, run.now);
  if (rival) events.push({ kind: 'reserved', by: rival.author, until: expiryOf(rival) });
  await applyAll(run, context, () => ({ events }));
}

/** An issue can be closed and reopened between two syncs, so only its history can tell. */
async function checkReopened(run: Invocation, context: IssueContext): Promise<void> {
  const { open, number, updatedAt, workflow } = context.issue;
  if (!open || workflow.phase.name !== 'done') return;
  // Trackers keep whole seconds.
  const doneAt = workflow.phase.at - (workflow.phase.at % SECOND);
  if (updatedAt < doneAt) return;
  const tracker = run.tracker(context);
  const { reopened } = await tracker.history(number);
  if (!reopened || reopened.at < doneAt) return;
  const isTrusted = await trustedAmong(run, context, tracker, [reopened.by]);
  await apply(run, context, { kind: 'reopened', by: reopened.by, trusted: isTrusted(reopened.by) });
}
