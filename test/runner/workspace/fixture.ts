// A forge on disk, its mirror, and clones with a real sandbox.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { openSandbox } from '../../../runner/sandbox/open.ts';
import { RunnerSettings } from '../../../runner/system/settings.ts';
import { borrowedFolders, clone } from '../../../runner/workspace/clone.ts';
import { Mirror } from '../../../runner/workspace/mirror.ts';
import { removeFolder } from '../../../runner/workspace/remove.ts';
import { runShell } from '../../../runner/workspace/shell.ts';
import { Workspace } from '../../../runner/workspace/workspace.ts';

import { SLUICE_AUTHOR } from '../../../src/protocol/commits.ts';

export const BRANCH = 'fix/issue-7-crash';
export const NAMES = { base: 'trunk', branch: BRANCH };
const HELPERS = `set -e
  put() { mkdir -p "$(dirname "$1")"; printf '%s\\n' "$2" >"$1"; }
  save() { git add -A; git commit -qm "\${1:-Change}"; }
`;

export function world(seed = 'put a.txt one', initFlags = '') {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sluice git ')));
  const home = join(root, 'home');
  const state = join(root, 'state');
  mkdirSync(home);
  vi.stubEnv('HOME', home);
  vi.stubEnv('XDG_CONFIG_HOME', home);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await removeFolder(root);
  });

  const env = {
    PATH: process.env.PATH,
    HOME: root,
    EMAIL: 'dev@example.com',
    GIT_AUTHOR_NAME: 'Dev',
    GIT_COMMITTER_NAME: 'Dev',
  };
  const sh = (script, cwd = root) =>
    execFileSync('sh', ['-c', HELPERS + script], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  /** Commits to the forge as a person would. */
  const person = (script, branch = 'trunk') =>
    sh(`cd person; git fetch -q; git checkout -q --detach origin/${branch} || git checkout -q --detach origin/trunk
      ${script}; save; git push -q origin HEAD:refs/heads/${branch}; git rev-parse HEAD`);
  sh(`git init -q --bare ${initFlags} forge.git; git init -q -b trunk ${initFlags} person; cd person
    git remote add origin ../forge.git; ${seed}; save; git push -q origin trunk`);

  const remote = { url: join(root, 'forge.git'), token: null };
  const mirror = new Mirror(Mirror.pathOf(state, { origin: 'https://forge.example', forgeId: 1 }));

  async function job(kind = 'none') {
    const tips = await mirror.fetch(remote, NAMES);
    const dir = mkdtempSync(join(state, 'job-'));
    const folders = { repo: join(dir, 'repo'), home: join(dir, 'home'), tmp: join(dir, 'tmp') };
    const cleanupRecords = join(dir, 'cleanupRecords');
    for (const folder of [folders.home, folders.tmp, cleanupRecords]) mkdirSync(folder);
    const start = tips.branch ?? tips.base;
    const checkout = {
      mirror: mirror.path,
      folder: folders.repo,
      start,
      branch: BRANCH,
      origin: 'http://127.0.0.1/acme/api.git',
      base: { name: 'trunk', sha: tips.base },
      author: SLUICE_AUTHOR,
      submodules: [],
    };
    await clone(checkout);
    const sandbox = await openSandbox({
      settings: RunnerSettings.parse({ sandbox: kind }),
      folders,
      needs: { hosts: [], programs: [] },
      readable: borrowedFolders(checkout),
      stateDir: state,
      name: 'sluice-test-issue-7',
      cleanupRecords,
    });
    onTestFinished(() => sandbox.close());
    const workspace = new Workspace(sandbox, checkout);
    const delivery = {
      bundle: join(dir, 'bundle'),
      start,
      base: tips.base,
      issue: 7,
      protectedPaths: [],
      secrets: [],
      signing: {},
      author: SLUICE_AUTHOR,
      trailer: '',
    };

    async function agent(script) {
      const { code, output } = await runShell(sandbox, HELPERS + script);
      if (code !== 0) throw new Error(output);
      return output.trim();
    }
    async function deliver(overrides = {}) {
      await workspace.commit('The rest');
      await workspace.bundle(delivery.bundle);
      return mirror.receive({ ...delivery, ...overrides });
    }
    return { checkout, sandbox, workspace, delivery, agent, deliver };
  }

  return { root, home, sh, person, remote, mirror, job, inMirror: (script) => sh(script, mirror.path) };
}
