import { readWebhook } from '../host/webhook.ts';
import { findRepo, resolveNow } from '../ledger/sources.ts';
import { wakeHead } from '../ledger/waking.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { ForgeKind } from '../protocol/vocabulary.ts';
import type { Invocation } from '../runtime/invocation.ts';

export async function receiveWebhook(
  { env, ledger, pending }: Invocation,
  kind: ForgeKind,
  request: Request,
): Promise<void> {
  if (!env.SLUICE_WEBHOOK_SECRET) throw new Refusal('unconfigured', 'This Worker has no SLUICE_WEBHOOK_SECRET.');
  const delivery = await readWebhook(kind, env.SLUICE_WEBHOOK_SECRET, request.headers, await request.text());
  if (delivery === 'bad-signature')
    throw new Refusal('unauthorized', 'The signature does not match SLUICE_WEBHOOK_SECRET.');

  const { issues, pull, sha } = delivery;
  const repo = delivery.repo ? await findRepo(ledger, kind, delivery.repo) : undefined;
  if (delivery.repoChanged) {
    await ledger.batch([resolveNow(repo?.sourceId)]);
    pending.due = true;
  }
  if (!repo) return;
  if (sha) for (const id of await wakeHead(ledger, repo.id, sha)) pending.issues.add(id);
  else if (issues.length > 0 || pull !== null) await env.QUEUE.send({ kind: 'changed', repo: repo.id, issues, pull });
}
