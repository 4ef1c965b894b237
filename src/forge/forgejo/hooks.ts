import { every } from '../../host/forgejo/pages.ts';
import type { Rest } from '../../host/rest.ts';
import { HookReply } from '../common.ts';

/** `issues` and `pull_request` each include their labels, comments, reviews and pushes. */
const EVENTS = ['issues', 'pull_request', 'status', 'repository'];

/** Editing a hook leaves its secret as it was, so an old one is replaced. */
export async function registerWebhook(rest: Rest, url: string, secret: string): Promise<void> {
  const old = (await every(rest, HookReply, 'GET /hooks')).filter(({ config }) => config.url === url);
  await rest.write('POST /hooks', {
    type: 'gitea',
    active: true,
    events: EVENTS,
    config: { url, secret, content_type: 'json' },
  });
  for (const { id } of old) await rest.write('DELETE /hooks/{id}', { id });
}
