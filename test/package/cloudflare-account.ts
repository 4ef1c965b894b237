// As much of Cloudflare's API as the real wrangler needs for a deploy. Its replies follow wrangler's own source, so
// it shows that Sluice drives wrangler rightly, and nothing about Cloudflare.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { DatabaseSync } from 'node:sqlite';

export async function startAccount() {
  const account = { databases: [], queues: [], secrets: {}, uploads: [], ledger: new DatabaseSync(':memory:') };
  const add = (list, item) => list[list.push(item) - 1];
  const service = () => (account.uploads.length > 0 ? { default_environment: { script: { tag: 'tag' } } } : undefined);

  function query({ sql }) {
    if (/^\s*SELECT/i.test(sql)) return [{ success: true, meta: {}, results: account.ledger.prepare(sql).all() }];
    account.ledger.exec(sql);
    return [{ success: true, meta: {}, results: [] }];
  }

  /** Undefined is "no such Worker". */
  async function reply(route, body) {
    if (route === 'GET /d1/database') return account.databases;
    if (route === 'POST /d1/database') return add(account.databases, { ...(await body.json()), uuid: 'ledger-id' });
    if (route === 'POST /d1/database/ledger-id/query') return query(await body.json());
    if (route === 'GET /queues') return account.queues;
    if (route === 'POST /queues') {
      return add(account.queues, { ...(await body.json()), queue_id: 'queue-id', producers: [], consumers: [] });
    }
    if (route === 'POST /queues/queue-id/consumers') return (account.consumer = await body.json());
    if (route === 'GET /workers/subdomain') return { subdomain: 'acme' };
    if (route === 'GET /workers/services/backlog') return service();
    if (route === 'GET /workers/scripts') return [];
    if (route === 'PUT /workers/scripts/backlog') {
      const form = await body.formData();
      add(account.uploads, { parts: [...form.keys()], ...JSON.parse(form.get('metadata')) });
      return { id: 'backlog', deployment_id: 'version', startup_time_ms: 1 };
    }
    if (route === 'PUT /workers/scripts/backlog/schedules') return (account.schedules = await body.json());
    if (route === 'GET /workers/scripts/backlog/secrets') return Object.keys(account.secrets).map((name) => ({ name }));
    if (route === 'PATCH /workers/scripts/backlog/secrets-bulk') {
      for (const { name, text } of Object.values((await body.json()).secrets)) account.secrets[name] = text;
      return {};
    }
    if (route.endsWith('/backlog/subdomain')) return { enabled: true, previews_enabled: false };
    if (route.endsWith('/backlog/deployments')) return { deployments: [] };
    if (route === 'GET /workers/workers/backlog')
      return { subdomain: { enabled: true, previews_enabled: false, url: 'https://backlog.acme.workers.dev' } };
    return undefined;
  }

  async function respond(request, response) {
    const { pathname } = new URL(request.url, 'http://account');
    const body = new Response(await buffer(request), { headers: request.headers });
    const result = await reply(`${request.method} ${pathname.replace('/accounts/acme-id', '')}`, body);
    const errors = result === undefined ? [{ code: 10007, message: 'Not found' }] : [];
    response.writeHead(result === undefined ? 404 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ success: result !== undefined, result, errors, messages: [] }));
  }

  const server = createServer((request, response) => void respond(request, response)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return Object.assign(account, { url: `http://127.0.0.1:${server.address().port}`, close: () => void server.close() });
}
