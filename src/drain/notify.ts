import { type Case, factsOf } from '../ledger/cases.ts';
import { SECOND } from '../protocol/duration.ts';
import { oneLine } from '../protocol/text.ts';
import type { WriteOf } from '../workflow/writes.ts';
import type { Invocation } from './invocation.ts';
import { log } from './log.ts';

const TRIES = 3;

/** Slack reads these three characters as markup, through which a title could ping a channel. */
const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Posts to the operator's Slack-compatible webhook. It gives up quickly, so that the forge's writes never wait on it. */
export async function notify(run: Invocation, subject: Case, { event, text }: WriteOf<'notify'>): Promise<void> {
  const url = run.env.SLUICE_NOTIFY_URL;
  if (!url) return;
  const { ref, title } = factsOf(subject);
  const body = JSON.stringify({
    text: escaped(oneLine(`${ref} (${title}) ${text}`)),
    event,
    scope: subject.scope.name,
    issue: ref,
    url: subject.issue.url,
  });
  for (let tries = 1; tries <= TRIES; tries++) {
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body, redirect: 'manual' } as const;
    const response = await run.fetch(url, { ...init, signal: AbortSignal.timeout(5 * SECOND) }).catch(() => null);
    await response?.body?.cancel();
    if (response?.ok) return;
    log('warn', 'A notification was not taken', { issue: ref, status: response?.status, tries });
    if (tries < TRIES) await run.world.sleep(tries * SECOND);
  }
}
