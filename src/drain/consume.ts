// The queue's consumer. It does what fits one invocation, and sends another message if more remains.
import { loadSites } from '../ledger/cases.ts';
import { anyDue, type Due, leaseForIssue, leaseRepos, whatIsDue } from '../ledger/chores.ts';
import { wakePulls } from '../ledger/waking.ts';
import { attend } from './attend.ts';
import type { Message } from './env.ts';
import { followUp } from './follow-up.ts';
import type { Invocation } from './invocation.ts';
import { sendWrite } from './outbox.ts';
import { resolveSources } from './sources.ts';
import { pollRepos, refreshTicket, syncRepos } from './sync.ts';

export async function consume(run: Invocation, message: Message): Promise<void> {
  switch (message.kind) {
    case 'due':
      return doWhatIsDue(run);
    case 'issue':
      return serveIssue(run, message.id);
    case 'admit':
      return void run.pending.scopes.add(message.scope);
    case 'tickets':
      return readTickets(run, message.repo, message.numbers);
  }
}

async function doWhatIsDue(run: Invocation): Promise<void> {
  for (;;) {
    const due = await run.ledger.db.get<Due>(whatIsDue(run.clock));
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
    const chore = await leaseForIssue(run.ledger, id, run.clock);
    if (!chore) return;
    await (chore === 'attention' ? attend(run, id) : sendWrite(run, id, chore));
    run.pending.issues.delete(id);
    await followUp(run);
    if (!run.affords()) return void run.pending.issues.add(id);
  }
}

/** A webhook's payload is never believed, only taken as a reason to read. So its order and its repeats do not matter. */
async function readTickets(run: Invocation, repo: number, numbers: number[]): Promise<void> {
  const [site] = await loadSites(run.ledger, [repo]);
  if (!site) return;
  for (const number of numbers) await refreshTicket(run, site, number, [wakePulls(repo, [number])]);
  run.pending.scopes.add(site.scope.name);
  await followUp(run);
  await doWhatIsDue(run);
}
