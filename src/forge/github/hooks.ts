import * as z from 'zod';
import type { Rest } from '../../host/rest.ts';
import { unless } from '../../host/transport.ts';
import { HookReply } from '../common.ts';

const EVENTS = ['issues', 'issue_comment', 'pull_request', 'pull_request_review', 'status', 'check_run', 'repository'];

export async function registerWebhook(rest: Rest, url: string, secret: string): Promise<void> {
  const known = (await rest.list(z.array(HookReply), 'GET /hooks')).find(({ config }) => config.url === url);
  const save = (events: string[]): Promise<unknown> => {
    const hook = { active: true, events, config: { url, secret, content_type: 'json' } };
    return known ? rest.send('PATCH /hooks/{id}', { id: known.id, ...hook }) : rest.send('POST /hooks', hook);
  };
  // An Enterprise Server without dependencies refuses their event.
  if (!(await unless([422], save([...EVENTS, 'issue_dependencies'])))) await save(EVENTS);
}
