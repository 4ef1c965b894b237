import pRetry from 'p-retry';
import type { IssueContext } from '../ledger/context.ts';
import { SECOND } from '../protocol/duration.ts';
import { oneLine } from '../protocol/text.ts';
import type { Invocation } from '../runtime/invocation.ts';
import { log } from '../runtime/log.ts';
import type { WriteOf } from '../workflow/writes.ts';

const RETRIES = 2;

/** Slack reads these three characters as markup, through which a title could ping a channel. */
const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Posts to the operator's Slack-compatible webhook. It gives up quickly, so that the forge's writes never wait on it. */
export async function notify(
  run: Invocation,
  context: IssueContext,
  { event, text }: WriteOf<'notify'>,
): Promise<void> {
  const url = run.env.SLUICE_NOTIFY_URL;
  if (!url) return;
  const { key, title } = context.issue;
  const body = JSON.stringify({
    text: escaped(oneLine(`${key} (${title}) ${text}`)),
    event,
    scope: context.scope.name,
    issue: key,
    url: context.issue.url,
  });
  const post = async (): Promise<void> => {
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body, redirect: 'manual' } as const;
    const response = await run.fetch(url, { ...init, signal: AbortSignal.timeout(5 * SECOND) });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`It answered ${response.status}`);
  };
  // The address is a secret, and a failed request's message may quote it.
  await pRetry(post, { retries: RETRIES }).catch(() => log('warn', 'A notification was not taken', { issue: key }));
}
