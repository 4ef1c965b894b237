import { openHost } from './host.ts';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { MINUTE } from '../../src/protocol/duration.ts';
import { serve } from './support.ts';

const REPO = { id: 1, owner: 'acme', name: 'api' };

describe.each(['github', 'forgejo'] as const)('%s', (kind) => {
  const open = (origin: string, { token = 'secret-token', through = fetch } = {}) =>
    openHost({ kind, origin, credential: { token }, fetch: through });

  test('no redirect or link takes the token to another origin', async () => {
    const elsewhere = vi.fn((_, response) => response.end('[]'));
    const other = await serve(elsewhere);
    const origin = await serve(({ url = '' }, response) => {
      if (url.includes('page=2')) response.end('[]');
      else if (url.includes('/comments'))
        response.writeHead(200, { link: `<${other}/x?page=2>; rel="next"` }).end('[]');
      else response.writeHead(301, { location: other + url }).end();
    });
    const refused = { fault: 'rejected', message: expect.stringContaining(`redirects to ${other}`) };
    await expect(open(origin).repository('acme', 'api')).rejects.toMatchObject(refused);
    await expect(open(origin).repo(REPO).issue(1)).rejects.toMatchObject(refused);
    expect(await open(origin).repo(REPO).comments(1)).toEqual([]);
    expect(elsewhere).not.toHaveBeenCalled();
  });

  test('redirects and links that go in a circle come to an end', async () => {
    const origin = await serve(({ url = '' }, response) => {
      if (url.includes('/comments')) response.writeHead(200, { link: `<${url}>; rel="next"` }).end('[]');
      else response.writeHead(301, { location: url }).end();
    });
    await expect(open(origin).repository('acme', 'api')).rejects.toMatchObject({ fault: 'moved' });
    await expect(open(origin).repo(REPO).comments(1)).rejects.toThrow('more than 200 pages');
  });

  test.each([
    [200, '<html>Sign in</html>', 'outage', /not JSON/],
    [200, '{"login":7}', 'outage', /at login/],
    [200, '', 'outage', /not what its API promises/],
    [502, '<html>Bad gateway</html>', 'outage', /answered 502 to GET \S+\/user$/],
    [429, '', 'rate-limited', /answered 429/],
    [401, '{"message":"no such token: secret-token"}', 'unauthorized', /no such token: \[token\]$/],
  ])('%i with %j is %s', async (status, body, fault, message) => {
    const origin = await serve((_, response) => response.writeHead(status).end(body));
    await expect(open(origin).identity()).rejects.toMatchObject({ fault, message: expect.stringMatching(message) });
  });

  test('a reply that stalls halfway times out', async () => {
    const origin = await serve((_, response) => response.write('{"login":'));
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const through = (input, init) => fetch(input, init).finally(() => vi.advanceTimersByTime(MINUTE));
    await expect(open(origin, { through }).identity()).rejects.toMatchObject({
      fault: 'outage',
      message: expect.stringContaining('timed out'),
    });
  });

  test('a token that cannot be a header is unauthorized, and is not repeated', async () => {
    const origin = await serve((_, response) => response.end());
    await expect(open(origin, { token: 'secret\ntoken' }).identity()).rejects.toMatchObject({
      fault: 'unauthorized',
      message: expect.not.stringContaining('secret'),
    });
  });

  test("the caller's own error passes through", async () => {
    const spent = new (class Spent extends Error {})();
    const forge = open(await serve(() => {}), { through: () => Promise.reject(spent) });
    await expect(forge.repo(REPO).issue(1)).rejects.toBe(spent);
  });
});
