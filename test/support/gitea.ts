import { DEFAULT_FILES, PEOPLE, type TestForge } from './forge.ts';
import { giteaRepo, type Call } from './gitea-repo.ts';
import { startGiteaServer } from './gitea-server.ts';

const PASSWORD = 'test-only-password';
// No more than the manual asks users to grant.
const SCOPES = ['write:repository', 'write:issue', 'read:user'];

export interface TestGitea extends TestForge {
  /** Any call under `/api/v1`, as the owner or as the given user (`root` is the site's administrator). */
  api: Call;
}

/** Starts the `gitea` on the PATH. Its tokens are ordinary ones, and none of its people administers the site. */
export async function startGitea(): Promise<TestGitea> {
  const { origin, stop } = await startGiteaServer();

  const api: Call = async (method, path, body, as = PEOPLE.owner) => {
    const response = await fetch(`${origin}/api/v1${path}`, {
      method,
      headers: { authorization: `Basic ${btoa(`${as}:${PASSWORD}`)}`, 'content-type': 'application/json' },
      ...(body && { body: JSON.stringify(body) }),
    });
    const text = await response.text();
    if (response.ok) return JSON.parse(text || 'null');
    throw new Error(`Gitea answered ${response.status} to ${method} ${path}: ${text}`, { cause: response.status });
  };

  // Signing up is quicker than the command line, which starts the binary anew. The first account is the administrator.
  const tokens = new Map<string, string>();
  try {
    for (const login of ['root', ...Object.values(PEOPLE)]) {
      const form = { user_name: login, email: `${login}@example.com`, password: PASSWORD, retype: PASSWORD };
      await fetch(`${origin}/user/sign_up`, { method: 'POST', body: new URLSearchParams(form), redirect: 'manual' });
      const made = await api<{ sha1: string }>(
        'POST',
        `/users/${login}/tokens`,
        { name: 'test', scopes: SCOPES },
        login,
      );
      tokens.set(login, made.sha1);
    }
  } catch (error) {
    await stop();
    throw error;
  }
  const tokenOf = (login: string) => tokens.get(login)!;

  let made = 0;
  return {
    kind: 'forgejo',
    origin,
    ...PEOPLE,
    token: tokenOf(PEOPLE.owner),
    env: { FORGEJO_TOKEN: tokenOf(PEOPLE.owner) },
    tokenOf,
    api,
    stop,
    async createRepo({ name = `repo-${++made}`, files = DEFAULT_FILES, defaultBranch = 'main', ...rest } = {}) {
      const { id } = await api<{ id: number }>('POST', '/user/repos', { name, default_branch: defaultBranch, ...rest });
      const repo = giteaRepo(api, origin, { id, name, defaultBranch });
      await api('PUT', `/repos/${repo.fullName}/collaborators/${PEOPLE.writer}`, { permission: 'write' });
      if (Object.keys(files).length > 0) await repo.commit(defaultBranch, files, { message: 'Start' });
      return repo;
    },
  };
}
