import { sign } from '@octokit/webhooks-methods';
import { expect, test } from 'vitest';
import { readWebhook } from '../../src/host/webhook.ts';

const repository = { id: 5, html_url: 'https://example.com/git/acme/api' };
const NOTHING = {
  repo: { origin: 'https://example.com/git', id: 5 },
  issues: [],
  pull: null,
  sha: null,
  repoChanged: false,
};

test.each([
  ['issues', { action: 'transferred', issue: { number: 3 } }, { issues: [3] }],
  ['issue_comment', { action: 'deleted', issue: { number: 3 } }, { issues: [3] }],
  ['issue_comment', { action: 'created', issue: { number: 3, pull_request: {} } }, { pull: 3 }],
  ['issue_dependencies', { action: 'blocked_by_added', blocked_issue: { number: 4 } }, { issues: [4] }],
  ['issue_dependencies', { action: 'blocking_added', blocked_issue: { number: 4 } }, {}],
  ['check_run', { check_run: { head_sha: 'abc' } }, { sha: 'abc' }],
  ['repository', { action: 'renamed' }, { repoChanged: true }],
  ['installation_repositories', { repository: undefined }, { repo: null, repoChanged: true }],
  ['ping', { issue: 'not an issue' }, {}],
])('reads %s %j', async (event, payload, expected) => {
  const body = JSON.stringify({ repository, ...payload });
  const headers = new Headers({ 'x-github-event': event, 'x-hub-signature-256': await sign('secret', body) });
  expect(await readWebhook('github', 'secret', headers, body)).toEqual({ ...NOTHING, ...expected });
});

test('accepts only the right signature, in the header of its forge', async () => {
  const body = JSON.stringify({ repository });
  const digest = (await sign('secret', body)).replace('sha256=', '');
  const read = (secret: string, signature: string, text = body, kind = 'forgejo') =>
    readWebhook(kind as never, secret, new Headers({ 'x-forgejo-signature': signature }), text);
  expect(await read('secret', digest)).toEqual(NOTHING);
  const refused = [
    read('other', digest),
    read('', digest),
    read('secret', ''),
    read('secret', 'zz'),
    read('secret', digest, `${body} `),
    read('secret', digest, ''),
    read('secret', digest, body, 'github'),
  ];
  expect(new Set(await Promise.all(refused))).toEqual(new Set(['bad-signature']));
});
