import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { DAY } from '../../src/protocol/duration.ts';
import { cookieOf, type Site, startSite } from './site.ts';

let site: Site;
let cookie: string;
beforeAll(async () => {
  site = await startSite();
  await site.configure({ core: { repos: [await site.github.createRepo({ files: {} })] } });
  cookie = await site.logIn();
});
afterAll(() => site.close());

const isStopped = async () => (await site.admin('status', {})).scopes[0]!.stopped;
const STOP = { action: 'stop', target: 'core' };

describe('logging in', () => {
  test.for(['/', '/backlog?lane=consult', '/issues/1', '/issues?name=1', '/runners'])('%s needs it', async (path) => {
    const response = await site.get(path);
    const target = new URL(response.headers.get('location')!, site.url);
    expect([response.status, target.pathname, target.searchParams.get('back') ?? '/']).toEqual([303, '/login', path]);
  });

  test('an action needs it', async () => {
    expect((await site.post('/actions', STOP)).headers.get('location')).toBe('/login');
    expect(await isStopped()).toBe(false);
  });

  test('only the admin token will do', async () => {
    const { token: runnerToken } = await site.admin('createToken', { name: 'box' });
    for (const token of ['', 'wrong', runnerToken]) {
      const response = await site.post('/login', { token });
      expect([response.status, response.headers.getSetCookie()]).toEqual([401, []]);
    }
  });

  test.for([
    ['/backlog?page=2', '/backlog?page=2'],
    ['//example.com', '/'],
    ['/\\example.com', '/'],
    ['/\t/example.com', '/'],
    ['https://example.com', '/'],
  ])('from %j it goes on to %j', async ([back, location]) => {
    expect((await site.post('/login', { token: site.adminToken, back })).headers.get('location')).toBe(location);
  });
});

describe('the cookie', () => {
  test('is closed to scripts and does not hold the token', async () => {
    const [set] = (await site.post('/login', { token: site.adminToken })).headers.getSetCookie();
    expect(set).toMatch(/; Max-Age=604800; Path=\/; HttpOnly; SameSite=Lax$/);
    expect(set).not.toContain(site.adminToken);
  });

  test('is Secure when a proxy serves the page over https', async () => {
    const headers = { origin: site.url.replace('http:', 'https:'), 'sec-fetch-site': 'same-origin' };
    const response = await site.post('/login', { token: site.adminToken }, headers);
    expect(response.headers.get('set-cookie')).toContain('; Secure');
  });

  test('expires in a week, and cannot be extended', async () => {
    onTestFinished(() => site.setClock(0));
    await site.setClock(6 * DAY);
    expect((await site.get('/', cookie)).status).toBe(200);
    await site.setClock(7 * DAY);
    expect((await site.get('/', cookie)).status).toBe(303);
    expect((await site.get('/', cookie.replace('=', '=9'))).status).toBe(303);
  });

  test('opens neither the API nor the metrics', async () => {
    for (const path of ['/v1/status', '/metrics']) expect((await site.get(path, cookie)).status).toBe(401);
  });

  test('is void under another token, and does not clash with the cookie of that Worker', async () => {
    const other = await startSite();
    onTestFinished(() => other.close());
    const others = await other.logIn();
    const [name, value] = [others.split('=')[0]!, cookie.split('=')[1]!];
    expect(cookie).not.toContain(name);
    expect((await other.get('/', `${name}=${value}`)).status).toBe(303);
    for (const each of [site, other]) expect((await each.get('/', `${cookie}; ${others}`)).status).toBe(200);
  });
});

describe('a form', () => {
  test.for([
    { origin: 'https://example.com', 'sec-fetch-site': 'cross-site' },
    { origin: 'http://127.0.0.1:1', 'sec-fetch-site': 'same-site' },
    { origin: 'null' },
    {},
  ])('is refused with %j', async (headers) => {
    for (const path of ['/actions', '/logout', '/login']) {
      const response = await site.post(path, { ...STOP, token: site.adminToken }, { ...headers, cookie });
      expect([response.status, response.headers.getSetCookie()]).toEqual([403, []]);
    }
    expect(await isStopped()).toBe(false);
  });

  test('is taken on its origin alone, as a browser sends it over plain http to a host on the network', async () => {
    const headers = {
      host: 'box.test:8787',
      origin: 'http://box.test:8787',
      'content-type': 'application/x-www-form-urlencoded',
      cookie,
    };
    const sent = request(`${site.url}/actions`, { method: 'POST', headers, agent: false });
    const [response] = await once(sent.end(new URLSearchParams(STOP).toString()), 'response');
    expect([response.resume().statusCode, await isStopped()]).toEqual([303, true]);
    await site.admin('resume', { name: 'core' });
  });

  test.for([
    [{ action: 'kick', target: 'gone' }, 'There is no scope named gone'],
    [{ action: 'revokeToken', target: 'box' }, 'at action'],
    [{ action: 'retry', target: '1', guidance: 'x'.repeat(8001) }, 'at guidance'],
  ] as const)('that is refused says why: %#', async ([fields, why]) => {
    const response = await site.post('/actions', fields, { origin: site.url, cookie });
    expect(await (await site.get('/', `${cookie}; ${cookieOf(response)}`)).text()).toContain(why);
  });
});

test.for([
  ['/', 200],
  ['/login', 303],
  ['/backlog?lane=fast', 400],
  ['/backlog?page=0', 400],
  ['/backlog?scope=gone', 404],
  ['/issues/404', 404],
] as const)('%s answers %i under a strict policy, and is not cached', async ([path, status]) => {
  const response = await site.get(path, cookie);
  expect(response.status).toBe(status);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    'content-security-policy':
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
      "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'same-origin',
  });
});
