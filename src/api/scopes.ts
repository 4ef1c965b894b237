import { eq, sql } from 'drizzle-orm';
import { applyConfig } from '../drain/config.ts';
import type { Invocation } from '../drain/invocation.ts';
import { recallJobs } from '../ledger/admission.ts';
import { beginRun, completeRun, forgetBackoffs } from '../ledger/runs.ts';
import { type ScopeRow, scopes } from '../ledger/schema.ts';
import { wakeScopePulls } from '../ledger/waking.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Handlers } from './handler.ts';

export async function requireScope({ ledger }: Invocation, name: string): Promise<ScopeRow> {
  const all = await ledger.db.select().from(scopes).where(eq(scopes.active, true));
  const scope = all.find((each) => each.name === name);
  if (scope) return scope;
  const known =
    all.length > 0 ? `The scopes are: ${all.map((each) => each.name).join(', ')}.` : 'No config has been applied.';
  throw new Refusal('not-found', `There is no scope named ${name}. ${known}`);
}

async function refresh(run: Invocation, name: string): Promise<void> {
  await run.ledger.batch([
    sql`UPDATE scopes SET cycle = cycle + 1, polled_through = 0, refresh_at = ${run.now} + every_ms WHERE name = ${name}`,
    ...forgetBackoffs(name),
    wakeScopePulls(name),
  ]);
  run.pending.due = true;
}

export const scopeHandlers: Handlers<'applyConfig' | 'kick' | 'stop' | 'resume'> = {
  async applyConfig(run, { config, run: options }) {
    await applyConfig(run, config, options);
    return { scopes: Object.keys(config.scopes) };
  },

  async kick(run, { name }) {
    const { stopped } = await requireScope(run, name);
    if (stopped) throw new Refusal('conflict', `The scope ${name} is stopped. Start it with: sluice resume ${name}`);
    await refresh(run, name);
    return {};
  },

  async stop(run, { name }) {
    await requireScope(run, name);
    await run.ledger.batch([
      sql`UPDATE scopes SET stopped = 1 WHERE name = ${name}`,
      ...recallJobs(sql`jobs.scope = ${name}`, run.now),
      completeRun(name, run.now),
    ]);
    run.pending.due = true;
    run.pending.rings.add('check');
    return {};
  },

  async resume(run, { name }) {
    await requireScope(run, name);
    await run.ledger.batch([
      beginRun(name, run.now),
      sql`UPDATE repos SET failed_in_row = 0 WHERE scope = ${name} AND failed_in_row > 0`,
    ]);
    await refresh(run, name);
    run.pending.rings.add('work');
    return {};
  },
};
