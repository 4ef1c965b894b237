import { openHost } from './host.ts';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startGitea, type TestGitea } from '../support/gitea.ts';
import { fetchCheckedBySwagger } from './swagger.ts';

let gitea: TestGitea;
beforeAll(async () => void (gitea = await startGitea()));
afterAll(() => gitea.stop());

test('a member of a read-only team can be assigned, and is still no writer', async () => {
  const { origin, owner, writer, stranger } = gitea;
  const fetch = await fetchCheckedBySwagger(origin);
  await gitea.api('POST', '/orgs', { username: 'guild' });
  await gitea.api('POST', '/orgs/guild/repos', { name: 'api', private: true });

  async function addTeam(member: string, level: string) {
    const units = { 'repo.code': level, 'repo.issues': level, 'repo.pulls': level };
    const team = { name: level, permission: level, includes_all_repositories: true, units_map: units };
    const { id } = await gitea.api<{ id: number }>('POST', '/orgs/guild/teams', team);
    await gitea.api('PUT', `/teams/${id}/members/${member}`);
  }
  async function writersSeenBy(token: string) {
    const forge = openHost({ kind: 'forgejo', origin, credential: { token }, fetch });
    const api = forge.repo((await forge.repositories('guild', null)).repositories[0]!);
    const people = [owner, writer, stranger];
    const answers = await Promise.all(people.map((login) => api.canWrite(login)));
    return people.filter((_, index) => answers[index]);
  }

  await addTeam(writer, 'write');
  expect(await writersSeenBy(gitea.tokenOf(writer))).toEqual([owner, writer]);

  await addTeam(stranger, 'read');
  expect(await gitea.api('GET', '/repos/guild/api/assignees')).toHaveLength(3);
  expect(await writersSeenBy(gitea.tokenOf(writer))).toEqual([]);
  const scopes = ['write:repository', 'read:user', 'read:organization'];
  const { sha1 } = await gitea.api<{ sha1: string }>('POST', `/users/${owner}/tokens`, { name: 'wider', scopes });
  expect(await writersSeenBy(sha1)).toEqual([owner, writer]);
});

test('a job of Forgejo Actions that was skipped is no success, and one that was cancelled no failure', async () => {
  const repo = await gitea.createRepo();
  const sha = (await repo.branches()).main!;
  await repo.setStatus(sha, { context: 'a', state: 'success', description: 'Has been skipped' });
  await repo.setStatus(sha, { context: 'b', state: 'failure', description: 'Has been cancelled' });
  await repo.setStatus(sha, { context: 'c', state: 'success', description: '90 passed; one has been skipped' });
  await repo.setStatus(sha, { context: 'd', state: 'failure', description: 'Has been skipped' });
  const api = openHost({ kind: 'forgejo', origin: gitea.origin, credential: { token: gitea.token }, fetch }).repo(repo);
  expect((await api.checks(sha)).map(({ state }) => state)).toEqual(['skipped', 'cancelled', 'success', 'failure']);
});
