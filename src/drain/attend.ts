// Looks after one issue that is due: its commands, its pull request, its facts, and last its dispatch.
import { eq, sql } from 'drizzle-orm';
import { type Case, factsOf, loadCase } from '../ledger/cases.ts';
import { UNTROUBLED } from '../ledger/chores.ts';
import { awaitsDispatch } from '../ledger/conditions.ts';
import { issues } from '../ledger/schema.ts';
import { SECOND } from '../protocol/duration.ts';
import { hasBegun, hasOpenPull } from '../workflow/flow.ts';
import { apply } from './apply.ts';
import { inspect } from './inspect.ts';
import type { Invocation } from './invocation.ts';
import { setBack } from './setbacks.ts';
import { lookAtPull } from './sighting.ts';
import { refreshTicket } from './sync.ts';
import { heed, readThread } from './thread.ts';

/** The caller has leased the issue. */
export async function attend(run: Invocation, id: number): Promise<void> {
  const { ledger } = run;
  const subject = await loadCase(ledger, id);
  const { flow, wakeAt } = subject.issue;
  try {
    const seen = subject.recalled ? await sendBack(run, subject) : await catchUp(run, subject);
    // A timer that fired and did not move must not spin.
    const notBefore = wakeAt !== null && wakeAt <= run.now && subject.issue.wakeAt === wakeAt ? run.now + SECOND : 0;
    // A job that was admitted or recalled meanwhile is still owed its dispatch.
    const rest = {
      dirty: sql`max(dirty - ${seen}, ${awaitsDispatch})`,
      stale: sql`stale AND dirty > ${seen}`,
      notBefore,
    };
    await ledger.db
      .update(issues)
      .set({ ...UNTROUBLED, ...rest })
      .where(eq(issues.id, id));
  } catch (error) {
    await setBack(run, { table: 'issues', id, host: subject.host, about: factsOf(subject).ref }, error);
    run.pending.scopes.add(subject.scope.name);
  }
  // Whether its job is ready now, gone or delayed, runners that waited for it can go on.
  if (flow.job === 'admitted') run.pending.rings.add('work');
}

async function sendBack(run: Invocation, subject: Case): Promise<number> {
  await apply(run, subject, { kind: 'recalled' });
  return 0;
}

/** Returns how many of the issue's changes it has taken into account. */
async function catchUp(run: Invocation, subject: Case): Promise<number> {
  const { id, number, stale, flow: before } = subject.issue;
  const api = run.api(subject);
  const afresh = before.job === 'admitted' || stale || (before.parkedBy?.written ?? false);
  const ticket = afresh ? await refreshTicket(run, subject, number) : null;
  if (afresh) Object.assign(subject, await loadCase(run.ledger, id));
  const { dirty, open, flow, version } = subject.issue;

  const involved = flow.settled || flow.job !== null || hasBegun(flow);
  const listens = open && (flow.job === 'admitted' || (dirty > 0 && involved));
  const thread = listens ? await readThread(run, subject, api) : null;
  if (thread) await heed(run, subject, api, thread);
  if (hasOpenPull(subject.issue.flow)) await lookAtPull(run, subject, api);
  await apply(run, subject, { kind: 'reviewed' });
  if (version === 0) run.pending.scopes.add(subject.scope.name);

  if (!ticket || !thread || flow.job !== 'admitted' || subject.issue.flow.job !== 'admitted') return dirty;
  await apply(run, subject, { kind: 'inspected', inspection: await inspect(run, subject, api, ticket, thread) });
  return dirty;
}
