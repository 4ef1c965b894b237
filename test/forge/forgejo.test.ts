import { openHost } from './host.ts';
import { expect, onTestFinished, test } from 'vitest';
import { startGitea } from '../support/gitea.ts';
import { fetchCheckedBySwagger } from './swagger.ts';

test('a member of a read-only team can be assigned, and is still no writer', async () => {
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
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
