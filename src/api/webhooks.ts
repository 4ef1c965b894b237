import { sql } from 'drizzle-orm';
import type { Invocation } from '../drain/invocation.ts';
import { readWebhook } from '../forge/webhook.ts';
import { RESOLVE_AGAIN } from '../ledger/schema.ts';
import { wakeHead } from '../ledger/waking.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { ForgeKind } from '../protocol/vocabulary.ts';

/** More tickets than this in one delivery are left to the next refresh. */
const MOST_TICKETS = 5;

export async function receiveWebhook(run: Invocation, kind: ForgeKind, request: Request): Promise<void> {
  const { env, ledger, pending } = run;
  if (!env.SLUICE_WEBHOOK_SECRET) throw new Refusal('unconfigured', 'This Worker has no SLUICE_WEBHOOK_SECRET.');
  const news = await readWebhook(kind, env.SLUICE_WEBHOOK_SECRET, request.headers, await request.text());
  if (news === 'bad-signature')
    throw new Refusal('unauthorized', 'The signature does not match SLUICE_WEBHOOK_SECRET.');

  // A forge may call itself by another address than the config does. A wrong match only costs a read.
  const named = await ledger.db.all<{
    id: number;
    sourceId: number;
  }>(sql`SELECT repos.id, source_id AS sourceId FROM hosts
    CROSS JOIN repos ON repos.origin = hosts.origin AND repos.forge_id = ${news.repo?.id ?? 0} AND repos.listed
    CROSS JOIN scopes ON scopes.name = repos.scope AND NOT scopes.stopped
    WHERE hosts.forge = ${kind} AND hosts.active ORDER BY repos.origin = ${news.repo?.origin ?? ''} DESC LIMIT 1`);
  const [repo] = named;

  if (news.repoChanged) {
    const affected = repo ? sql`id = ${repo.sourceId}` : sql`(name = '*' OR failures > 0)`;
    await ledger.db.run(
      sql`UPDATE sources SET due_at = min(due_at, ${RESOLVE_AGAIN}), not_before = 0 WHERE ${affected}`,
    );
    pending.due = true;
  }
  if (!repo) return;
  if (news.sha) {
    const woken = await ledger.db.all<{ id: number }>(sql`${wakeHead(repo.id, news.sha)} RETURNING id`);
    for (const { id } of woken) pending.issues.add(id);
  } else if (news.numbers.length > 0) {
    await env.QUEUE.send({ kind: 'tickets', repo: repo.id, numbers: news.numbers.slice(0, MOST_TICKETS) });
  }
}
