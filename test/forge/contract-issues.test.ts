import { type HostApi } from './host.ts';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import type { Forge } from '../../src/forge/forge.ts';
import { readWebhook } from '../../src/host/webhook.ts';
import type { TestForge, TestRepo } from '../support/forge.ts';
import { FORGES, useForge } from './contract.ts';
import { FIRST_PAGE, serve, upTo, walk } from './support.ts';

describe.each(FORGES)('$name', ({ start, overAPage }) => {
  let site: TestForge, open: (token: string) => Forge, forge: Forge, repo: TestRepo, api: HostApi;
  useForge(start, (parts) => ({ site, open, forge, repo, api } = parts));

  async function emptyRepo() {
    const repo = await site.createRepo({ files: {} });
    return { repo, api: forge.repo(repo) };
  }

  describe('repositories', () => {
    test('names the account and its repositories, private ones included', async () => {
      const secret = await site.createRepo({ private: true, files: {} });
      expect(await forge.identity()).toEqual({ login: site.writer, owners: [site.writer] });
      const { id, owner, name, cloneUrl } = repo;
      expect(await forge.repository(owner.toUpperCase(), name)).toEqual({
        id,
        owner,
        name,
        cloneUrl,
        defaultBranch: 'trunk',
        archived: false,
      });
      const { repositories, next } = await forge.repositories(owner, null);
      expect(repositories.map((each) => each.id)).toEqual(expect.arrayContaining([id, secret.id]));
      expect(next).toBeNull();
      expect(await api.gitToken()).toBeNull();
    });

    test('an empty repository has no issues', async () => {
      const page = await (await emptyRepo()).api.issues(FIRST_PAGE);
      expect(page).toMatchObject({ issues: [], pulls: [], next: null });
      expect(page.at % 1000).toBe(0);
    });

    test('a rename, an archive and a deletion each have their own fault, and none looks like a deleted issue', async () => {
      const { repo, api } = await emptyRepo();
      const number = await repo.openIssue({ title: 'Stays' });
      const before = repo.name;
      await repo.rename('renamed');
      expect(await forge.repository(repo.owner, before)).toMatchObject({ id: repo.id, name: 'renamed' });
      for (const call of [() => api.comment(number, 'Lost?'), () => api.issue(number), () => api.issues(FIRST_PAGE)])
        await expect(call()).rejects.toMatchObject({ fault: 'moved' });
      expect(await repo.comments(number)).toEqual([]);

      await repo.archive();
      expect(await forge.repository(repo.owner, repo.name)).toMatchObject({ archived: true });
      await expect(forge.repo(repo).comment(number, 'Late')).rejects.toMatchObject({ fault: 'forbidden' });

      await repo.delete();
      await expect(forge.repo(repo).issue(number)).rejects.toMatchObject({ fault: 'not-found' });
    });

    test('a wrong token is unauthorized, and stays out of the message', async () => {
      const token = 'f'.repeat(40);
      await expect(open(token).identity()).rejects.toMatchObject({
        fault: 'unauthorized',
        message: expect.not.stringContaining(token),
      });
    });

    test('knows who can write', async () => {
      const logins = [site.owner, site.writer.toUpperCase(), site.stranger, 'nobody-at-all', 'helper[bot]'];
      expect(await Promise.all(logins.map((login) => api.canWrite(login)))).toEqual([true, true, false, false, false]);
    });
  });

  describe('issues', () => {
    test('reads an issue without a body, until it is deleted', async () => {
      const number = await repo.openIssue({ title: 'Ünïcode "title"', labels: ['P1'] });
      await repo.assign(number, [site.writer]);
      expect(await api.issue(number)).toMatchObject({
        open: true,
        title: 'Ünïcode "title"',
        body: '',
        url: `${repo.url}/issues/${number}`,
        author: site.owner,
        labels: ['P1'],
        assignees: [site.writer],
        milestone: null,
        comments: 0,
      });
      await repo.deleteIssue(number);
      expect(await api.issue(number)).toBeNull();
    });

    test('lists closed issues only among changes, from that very second', async () => {
      const number = await repo.openIssue({ title: 'Closed' });
      await api.closeIssue(number);
      const { updatedAt } = (await api.issue(number))!;
      expect((await walk(api, null)).has(number)).toBe(false);
      expect((await walk(api, updatedAt)).get(number)).toMatchObject({ open: false });
      expect((await walk(api, updatedAt + 60_000)).size).toBe(0);
    });

    test('posts, edits and lists comments, past a page', async () => {
      const number = await repo.openIssue({ title: 'Talk' });
      const first = await api.comment(number, 'Draft');
      for (const index of upTo(overAPage)) await repo.comment(number, `${index}`, { as: site.stranger });
      await api.editComment(first.id, '<!-- marker --> {number} 100%');
      await repo.label(number, ['late']);
      const comments = await api.comments(number);
      expect(comments.map(({ body }) => body)).toEqual([
        '<!-- marker --> {number} 100%',
        ...upTo(overAPage).map(String),
      ]);
      expect(comments.slice(0, 2).map(({ author }) => author)).toEqual([site.writer, site.stranger]);
      expect((await api.history(number)).labelled).toMatchObject([{ label: 'late' }]);
    });

    test('makes, adds and removes labels whatever their case', async () => {
      const { repo, api } = await emptyRepo();
      const number = await repo.openIssue({ title: 'Labels' });
      const described = (name: string) => ({ name, color: '0e8a16', description: 'For a test' });
      expect(await api.createLabels([described('Headless')])).toEqual(['Headless']);
      expect(await api.createLabels([described('headless'), described('P0')])).toEqual(['P0']);
      await api.addLabels(number, ['headless', 'P0', 'stage:qa/1 #?']);
      expect((await repo.issue(number)).labels.sort()).toEqual(['Headless', 'P0', 'stage:qa/1 #?']);
      expect(await repo.labels()).toHaveLength(3);
      await api.removeLabels(number, ['HEADLESS', 'stage:qa/1 #?', 'absent']);
      expect((await repo.issue(number)).labels).toEqual(['P0']);
    });

    test('tells who added each label, and never dates an edit too early', async () => {
      const number = await repo.openIssue({ title: 'Request', body: 'Harmless', as: site.stranger });
      await repo.label(number, ['headless'], { as: site.writer });
      await repo.unlabel(number, 'headless');
      await repo.label(number, ['P1']);
      const beforeEdit = Date.now();
      await repo.editIssue(number, { body: 'Rewritten', as: site.stranger });
      const { labelled, editedAt } = await api.history(number);
      expect(labelled).toMatchObject([
        { label: 'headless', by: site.writer },
        { label: 'P1', by: site.owner },
      ]);
      expect(editedAt ?? Infinity).toBeGreaterThanOrEqual(beforeEdit);
    });

    test('lists the blockers that are still open, in any repository', async () => {
      const other = (await emptyRepo()).repo;
      const [number, near, far] = [
        await repo.openIssue({ title: 'Waits' }),
        await repo.openIssue({ title: 'Near' }),
        await other.openIssue({ title: 'Far' }),
      ];
      expect(await api.openDependencies(number)).toEqual([]);
      await repo.addDependency(number, near);
      await repo.addDependency(number, far, other);
      await repo.close(near);
      expect(await api.issue(number)).toMatchObject({ mayBeBlocked: true });
      expect(await api.openDependencies(number)).toEqual([{ key: `${other.fullName}#${far}`, number: null }]);
    });

    test('looks up an issue of any repository, also by a name that it has lost', async () => {
      const other = (await emptyRepo()).repo;
      const [near, far] = [await repo.openIssue({ title: 'Near' }), await other.openIssue({ title: 'Far' })];
      const name = other.fullName;
      expect(await api.lookUp(null, near)).toEqual({ key: `${repo.fullName}#${near}`, number: near, open: true });
      expect(await api.lookUp(name, far)).toEqual({ key: `${name}#${far}`, number: null, open: true });
      await other.close(far);
      await other.rename('far-away');
      expect(await api.lookUp(name, far)).toMatchObject({ open: false });
    });

    test('finds nothing for a number that does not exist, or in a repository that it cannot see', async () => {
      const secret = await site.createRepo({ private: true, files: {} });
      const number = await secret.openIssue({ title: 'Secret' });
      const outsider = open(site.tokenOf(site.stranger)).repo(repo);
      expect([
        await api.lookUp(null, 99_999),
        await api.lookUp('nobody-at-all/nothing', 1),
        await outsider.lookUp(secret.fullName, number),
      ]).toEqual([null, null, null]);
    });

    test('tells who last reopened an issue', async () => {
      const number = await repo.openIssue({ title: 'Still broken' });
      expect((await api.history(number)).reopened).toBeNull();
      await repo.close(number);
      await repo.reopen(number, { as: site.writer });
      const { updatedAt } = (await api.issue(number))!;
      expect((await api.history(number)).reopened).toEqual({ by: site.writer, at: expect.closeTo(updatedAt, -4) });
    });

    test('a pull request is no issue, although a text can name it as one', async () => {
      await repo.commit('blocker', { file: 'text' });
      const number = await repo.openPull({ branch: 'blocker', title: 'A blocker' });
      expect(await api.issue(number)).toBeNull();
      expect(await api.lookUp(null, number)).toEqual({ key: `${repo.fullName}#${number}`, number: null, open: true });
      expect((await api.issues(FIRST_PAGE)).pulls).toMatchObject([{ number, open: true, title: 'A blocker' }]);
    });

    test('misses no issue when others close or change between pages', async () => {
      const { repo, api } = await emptyRepo();
      if ('seedIssues' in repo) repo.seedIssues(overAPage);
      else for (const index of upTo(overAPage)) await repo.openIssue({ title: `Issue ${index}` });
      const seen = await walk(api, null, async ([first, second, third]) => {
        await repo.close(first!.number);
        await repo.deleteIssue(second!.number);
        await repo.comment(third!.number, 'Changed');
      });
      expect([...seen.keys()].sort((a, b) => a - b)).toEqual(upTo(overAPage));
    });
  });

  test('delivers signed webhooks to the one hook, with its latest secret', async () => {
    const repo = await site.createRepo();
    const deliveries: unknown[] = [];
    const url = await serve(async (request, response) => {
      deliveries.push(await readWebhook(site.kind, 'new', new Headers(request.headers as never), await text(request)));
      response.end();
    });
    const arrives = (delivery: object) =>
      expect
        .poll(() => deliveries)
        .toContainEqual({
          repo: { origin: site.origin, id: repo.id },
          issues: [],
          pull: null,
          sha: null,
          repoChanged: false,
          ...delivery,
        });
    const [labelled, commented, deleted] = [
      await repo.openIssue({ title: 'A' }),
      await repo.openIssue({ title: 'B' }),
      await repo.openIssue({ title: 'C' }),
    ];
    const sha = await repo.commit('change', { file: 'text' });
    const pull = await repo.openPull({ branch: 'change', title: 'Change' });
    const asOwner = open(site.token).repo(repo);
    await asOwner.registerWebhook(url, 'old');
    await asOwner.registerWebhook(url, 'new');

    await repo.label(labelled, ['headless']);
    await repo.comment(commented, 'Hello');
    await repo.review(pull, { verdict: 'request-changes' });
    await repo.setStatus(sha, { context: 'build', state: 'success' });
    await repo.deleteIssue(deleted);
    for (const number of [labelled, commented]) await arrives({ issues: [number] });
    await arrives({ pull });
    await arrives({ sha });
    await arrives({ issues: [deleted] });
    expect(deliveries).not.toContain('bad-signature');
  });
});
