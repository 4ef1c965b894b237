import { exports } from 'cloudflare:workers';
import { describe, expect, test } from 'vitest';
import { DAY } from '../../src/protocol/duration.ts';
import { BODY_LIMIT, NOTIFIER_PATH, endpoints } from '../../src/protocol/endpoints.ts';
import { headersFor } from '../../runner/system/client.ts';
import { ADMIN_TOKEN } from '../simulation/platform.ts';
import { newRig } from '../simulation/rig.ts';

const ROUTES = [...Object.values(endpoints), { method: 'get', path: NOTIFIER_PATH, role: 'runner' }].map(
  ({ method, path, role }) => ({
    method: method.toUpperCase(),
    path: path.replace('{name}', 'core').replace('{job}', '1'),
    role,
  }),
);

describe.for(ROUTES)('$method $path', ({ method, path, role }) => {
  test("refuses a missing, wrong or revoked token, and the other role's", async () => {
    const { rig } = await newRig(0, null);
    const { token: runner } = await rig.admin('createToken', { name: 'kept' });
    const { token: revoked } = await rig.admin('createToken', { name: 'gone' });
    await rig.admin('revokeToken', { name: 'gone' });
    const [right, other] = role === 'admin' ? [ADMIN_TOKEN, runner] : [runner, ADMIN_TOKEN];
    const statusWith = async (token?: string) =>
      (await rig.request(path, { method, headers: token ? headersFor(token) : {} })).status;

    expect([await statusWith(), await statusWith('wrong'), await statusWith(revoked), await statusWith(other)]).toEqual(
      [401, 401, 401, 403],
    );
    expect([200, 400, 404]).toContain(await statusWith(right));
  });

  test('refuses everyone when no token is configured', async () => {
    const response = await exports.default.fetch(`https://sluice.test${path}`, {
      method,
      headers: { authorization: 'Bearer ' },
    });
    expect(response.status).toBe(503);
  });
});

test('runner and Worker refuse a protocol that they do not share, naming the upgrade', async () => {
  const { rig } = await newRig(0, null);
  const { token } = await rig.admin('createToken', { name: 'old' });
  const answer = async (version: string) =>
    (
      await rig.request('/v1/runner/claim', {
        method: 'POST',
        headers: { ...headersFor(token), 'sluice-protocol': version },
      })
    ).text();
  expect([await answer('0'), await answer('99')]).toEqual([
    expect.stringContaining('Upgrade sluice on this machine'),
    expect.stringContaining('sluice deploy'),
  ]);
});

test.for([
  ['a body past the limit', 'x'.repeat(BODY_LIMIT + 1), 413, /limit of 1048576 bytes/],
  ['a body that is not JSON', '{"config":', 400, /not JSON/],
  ['an unknown key', '{"config":{"scopez":{}}}', 400, /scopez/],
  ['auto merge without gates', '{"config":{"scopes":{"a":{"repos":["a/b"],"merge":"auto"}}}}', 400, /needs workflow/],
  [
    'a repository in two scopes',
    '{"config":{"scopes":{"a":{"repos":["a/b"]},"b":{"repos":["https://github.com/A/B.git"]}}}}',
    400,
    /one scope/,
  ],
] as const)('%s is refused with its cause, and the config stands', async ([, body, status, cause]) => {
  const { rig } = await newRig(0);
  const response = await rig.request('/v1/config', { method: 'PUT', body, headers: headersFor(ADMIN_TOKEN) });
  expect([response.status, (await response.json()).error.message]).toEqual([status, expect.stringMatching(cause)]);
  expect((await rig.scope()).name).toBe('core');
});

test('a webhook with a wrong signature is refused', async () => {
  const { rig } = await newRig(0);
  const response = await rig.request('/webhooks/github', {
    method: 'POST',
    body: '{}',
    headers: { 'x-hub-signature-256': `sha256=${'0'.repeat(64)}` },
  });
  expect(response.status).toBe(401);
});

test('/openapi.json describes every operation', async () => {
  const { paths } = await (await exports.default.fetch('https://sluice.test/openapi.json')).json();
  const operations = Object.values(paths).flatMap(Object.values);
  expect(operations.map(({ operationId }) => operationId).toSorted()).toEqual(Object.keys(endpoints).toSorted());
  expect(paths['/v1/scopes/{name}/kick'].post).toMatchObject({
    parameters: [{ name: 'name', in: 'path' }, {}],
    responses: { 202: {} },
  });
  expect(paths['/v1/retry'].post.requestBody.content['application/json'].schema.required).toEqual(['issues']);
});

test("a job's log is capped, keeps its end, and is pruned after two weeks", async () => {
  const { rig, runner } = await newRig(1);
  runner.agent = () => null;
  await rig.work();
  const [{ job, token }] = runner.jobs;
  const text = 'x'.repeat(32 * 1024);
  for (let n = 0; n < 40; n++)
    await runner.client('heartbeat', {
      runner: runner.info,
      jobs: [{ job, token, log: { offset: n * text.length, text } }],
    });
  await runner.client('report', {
    job,
    token,
    result: { kind: 'crashed', reason: '' },
    log: { offset: 1e9, text: 'the end' },
  });
  expect(await rig.admin('log', { job })).toMatchObject({
    text: expect.stringMatching(/^x{1048576}\n\[sluice\] Only the end.*\nthe end$/),
    ended: true,
  });
  rig.now += 15 * DAY;
  await rig.pass(1, []);
  expect((await rig.admin('log', { job })).text).toBe('');
  expect((await rig.admin('events', { exits: true })).events).toMatchObject([{ stage: 'work', decision: 'crashed' }]);
});
