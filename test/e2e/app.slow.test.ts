import { expect, onTestFinished, test } from 'vitest';
import { HOUR } from '../../src/protocol/duration.ts';
import { fixes } from '../support/agents.ts';
import { startGitHub } from '../support/github/index.ts';
import { backlog, outcomesOn, scene } from './scene.ts';

test("a runner with no forge token pushes a job that has outlived its App token's hour", async () => {
  let ahead = 0;
  const github = await startGitHub({ now: () => Date.now() + ahead });
  onTestFinished(() => github.stop());
  const app = github.createApp();
  const repo = await backlog(github, 1, { private: true });
  const { user, agents } = await scene({ ...github, env: {} }, (call) => {
    ahead = HOUR;
    return fixes(call);
  });
  user.configure(`[scopes.core]\nrepos = ["${repo.url}"]\nforge = "github"\nharness = "command"\n`);
  const serving = user.start(['serve', '--port', '0'], {
    GITHUB_APP_ID: app.appId,
    GITHUB_APP_PRIVATE_KEY: app.privateKey,
  });
  const [url] = await serving.sees(/http:\/\/127\.0\.0\.1:\d+/);
  const token = (await user.sluice(['token', 'create', 'box'])).stdout.trim();
  user.start(['runner', '--url', url, ...agents.runnerFlags], { SLUICE_RUNNER_TOKEN: token });

  await expect.poll(() => outcomesOn(repo, 1), { timeout: 90_000 }).toHaveLength(1);
  expect(await outcomesOn(repo, 1)).toEqual(['WARD-OUTCOME: done - Fixed it.']);
  expect(await repo.pulls()).toMatchObject([{ author: app.login, state: 'open' }]);
  expect(agents.calls).toHaveLength(1);
});
