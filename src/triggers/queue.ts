// The queue's consumer. It does what fits one invocation, and sends another message if more remains.
import { loadRepos } from '../ledger/context.ts';
import { anyDue, leaseForIssue, leaseRepos, readDue } from '../ledger/tasks.ts';
import { sendWrite } from '../outbox/send.ts';
import { reconcileIssue } from '../reconcile/reconcile.ts';
import type { Message } from '../runtime/env.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { pollRepos, syncRepos } from '../sync/issues.ts';
import { resolveSources } from '../sync/sources.ts';
import { refreshIssue, refreshPull } from '../sync/store.ts';
import { followUp } from './follow-up.ts';

export async function consume(run: Invocation, message: Message): Promise<void> {
  switch (message.kind) {
    case 'due':
      return doWhatIsDue(run);
    case 'issue':
      return serveIssue(run, message.id);
    case 'admit':
      return void run.pending.scopes.add(message.scope);
    case 'changed':
      return readChanged(run, message);
  }
}

async function doWhatIsDue(run: Invocation): Promise<void> {
  for (;;) {
    const due = await readDue(run.ledger, run.clock);
    if (!anyDue(due)) return;
    if (!run.affords()) return void (run.pending.due = true);
    if (due.source !== null) await resolveSources(run);
    else if (due.poll !== null) await pollRepos(run, due.poll);
    else if (due.repo !== null) await syncRepos(run, await leaseRepos(run.ledger, run.clock));
    else if (due.issue !== null) await serveIssue(run, due.issue);
    await followUp(run);
  }
}

async function serveIssue(run: Invocation, id: number): Promise<void> {
  for (;;) {
    const task = await leaseForIssue(run.ledger, id, run.clock);
    if (!task) return;
    await (task === 'reconcile' ? reconcileIssue(run, id) : sendWrite(run, id, task));
    run.pending.issues.delete(id);
    await followUp(run);
    if (!run.affords()) return void run.pending.issues.add(id);
  }
}

/** A webhook's payload is never believed, only taken as a reason to read. So its order and its repeats do not matter. */
async function readChanged(
  run: Invocation,
  { repo, issues, pull }: Extract<Message, { kind: 'changed' }>,
): Promise<void> {
  const [context] = await loadRepos(run.ledger, [repo]);
  if (!context) return;
  for (const number of issues) await refreshIssue(run, context, number);
  if (pull !== null) await refreshPull(run, context, pull);
  run.pending.scopes.add(context.scope.name);
  await followUp(run);
  await doWhatIsDue(run);
}
