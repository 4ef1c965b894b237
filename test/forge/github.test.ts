import { openHost } from './host.ts';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { startGitHub, type TestGitHub } from '../support/github/index.ts';
import { FIRST_PAGE, upTo, walk } from './support.ts';

let github: TestGitHub, now: number;
beforeAll(async () => {
  now = Math.floor(Date.now() / 1000) * 1000;
  github = await startGitHub({ now: () => now });
});
beforeEach(() => void Object.assign(github, { fault: null, requests: [] }));
afterAll(() => github.stop());

const forge = () => openHost({ kind: 'github', origin: github.origin, credential: { token: github.token }, fetch });

async function setUp(options = {}) {
  const repo = await github.createRepo({ files: {}, ...options });
  return { repo, api: forge().repo(repo) };
}

describe('the issue list', () => {
  test('answers 304 until anything changes, even on a later page', async () => {
    const { repo, api } = await setUp();
    repo.seedIssues(250);
    const query = { since: 0, page: null };
    const { etag } = await api.issues({ ...query, etag: null });
    expect(await api.issues({ ...query, etag })).toEqual({ issues: [], pulls: [], next: null, etag, at: now });
    expect(github.requests.map(({ status }) => status)).toEqual([200, 304]);
    await repo.close(120);
    expect((await api.issues({ ...query, etag })).issues[0]).toMatchObject({ number: 120, open: false });
  });

  test('gives an ETag for all open issues only when one page holds them', async () => {
    const { repo, api } = await setUp();
    repo.seedIssues(99);
    const { etag } = await api.issues(FIRST_PAGE);
    expect(await api.issues({ ...FIRST_PAGE, etag })).toMatchObject({ issues: [], pulls: [], etag });
    await repo.openIssue({ title: 'The hundredth' });
    expect(await api.issues({ ...FIRST_PAGE, etag })).toMatchObject({ etag: null });
  });

  test.each([null, 0])('is read beyond the deepest page number, since %s', async (since) => {
    const { repo, api } = await setUp();
    repo.seedIssues(1250);
    const seen = await walk(api, since, () => repo.editIssue(600, { title: 'Changed' }));
    expect(seen.size).toBe(1250);
    expect(seen.get(600)).toMatchObject({ title: 'Changed' });
    expect(github.requests).toHaveLength(since === null ? 13 : 14);
  });

  test('is read across pages of issues that share one second', async () => {
    const { repo, api } = await setUp();
    for (const index of upTo(250)) await repo.openIssue({ title: `Issue ${index}` });
    expect((await walk(api, null)).size).toBe(250);
    expect((await walk(api, now)).size).toBe(250);
  });
});

test('a transferred issue is gone, and is not written to where it went', async () => {
  const [{ repo, api }, other] = [await setUp(), await setUp()];
  const number = await repo.openIssue({ title: 'Leaves' });
  const there = await repo.transferIssue(number, other.repo);
  expect(await api.issue(number)).toBeNull();
  await expect(api.comment(number, 'Hello')).rejects.toMatchObject({ fault: 'not-found' });
  expect(await other.repo.comments(there)).toEqual([]);
});

test('lists the repositories of an organisation and of a person, page by page', async () => {
  for (const index of upTo(105))
    for (const owner of ['guild', github.owner]) await github.createRepo({ owner, name: `listed-${index}`, files: {} });
  for (const owner of ['guild', github.owner]) {
    const names: string[] = [];
    let page: string | null = null;
    do {
      const { repositories, next } = await forge().repositories(owner, page);
      names.push(...repositories.map(({ name }) => name));
      page = next;
    } while (page);
    expect(names.filter((name) => name.startsWith('listed-'))).toHaveLength(105);
  }
});

test('dates the text by its creation, then by the end of the second of its last edit', async () => {
  const { repo, api } = await setUp();
  const number = await repo.openIssue({ title: 'First', labels: upTo(101).map(String) });
  expect(await api.history(number)).toMatchObject({ editedAt: now });
  for (const change of [{ body: 'Second' }, { title: 'Third' }]) {
    now += 5000;
    await repo.editIssue(number, change);
    expect(await api.history(number)).toMatchObject({ editedAt: now + 999 });
  }
  await repo.label(number, ['headless'], { as: 'writer[bot]' });
  expect((await api.history(number)).labelled.slice(101)).toEqual([{ label: 'headless', by: 'writer[bot]', at: now }]);
  await expect(api.history(99)).rejects.toMatchObject({ fault: 'not-found' });
});

test('spends one call on each common step', async () => {
  const { repo, api } = await setUp();
  const number = await repo.openIssue({ title: 'Cheap' });
  expect(await api.issue(number)).toMatchObject({ mayBeBlocked: false });
  await api.addLabels(number, ['new', 'newer']);
  await api.canWrite(github.writer);
  await api.history(number);
  await api.comments(number);
  await api.findPull('fix/none', 'main');
  expect(github.requests).toHaveLength(6);
});

test('opens a pull request ready where there are no drafts', async () => {
  const { repo, api } = await setUp({ drafts: false, files: { a: 'a' } });
  await repo.commit('change', { a: 'b' });
  expect(await api.openPull({ branch: 'change', base: 'main', title: 'T', body: '', draft: true })).toMatchObject({
    draft: false,
  });
});

describe('faults', () => {
  test('a spent quota ends at its reset, and a secondary limit after its wait', async () => {
    const { api } = await setUp();
    github.fault = () => ({ rateLimit: { kind: 'primary', seconds: 600 } });
    await expect(api.issue(1)).rejects.toMatchObject({ fault: 'rate-limited', retryAt: now + 600_000 });
    github.fault = () => ({ rateLimit: { kind: 'secondary', seconds: 900 } });
    const before = Date.now();
    await expect(api.canWrite('writer')).rejects.toSatisfy(({ retryAt }) => retryAt >= before + 900_000);
  });

  test.each([502, 'drop'] as const)('a write that ends in %s is an outage, and is not repeated', async (fail) => {
    const { repo, api } = await setUp();
    const number = await repo.openIssue({ title: 'Once' });
    github.fault = () => ({ fail, afterWrite: true });
    await expect(api.comment(number, 'Hello')).rejects.toMatchObject({ fault: 'outage' });
    expect(await repo.comments(number)).toHaveLength(1);
  });

  test('a refusal gives the reason', async () => {
    const { repo, api } = await setUp();
    const number = await repo.openIssue({ title: 'Long' });
    await expect(api.comment(number, 'x'.repeat(70_000))).rejects.toMatchObject({
      fault: 'rejected',
      message: expect.stringContaining('Body is too long'),
    });
  });
});

test('the stand-in fails a test that breaks the description', async () => {
  const strict = await startGitHub();
  const { fullName } = await strict.createRepo({ files: {} });
  const headers = { authorization: `Bearer ${strict.token}` };
  await fetch(`${strict.origin}/api/v3/repos/${fullName}/issues?limit=5`, { headers });
  await fetch(`${strict.origin}/api/v3/repos/${fullName}/labels`, {
    method: 'POST',
    headers,
    body: '{"name":"a","colour":"b"}',
  });
  await expect(strict.stop()).rejects.toThrow(/limit.*\n.*colour/);
});
