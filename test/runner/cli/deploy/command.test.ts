// The embedded Worker takes Cloudflare's place: it is the same bundle, started with the secrets of the upload.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { deploy } from '../../../../runner/cli/commands/deploy.ts';
import { connect } from '../../../../runner/system/client.ts';
import { startEmbedded } from '../../../../runner/cli/embedded/start.ts';
import { startGitHub } from '../../../support/github/index.ts';
import { userIn } from '../init/clone.ts';

async function setUp() {
  const forge = await startGitHub();
  onTestFinished(() => forge.stop());
  const user = userIn(forge.env);
  user.configure(`[scopes.core]\nrepos = ["${forge.origin}/acme/*"]\nforge = "github"\n`);

  let printed = '';
  const env = process.env;
  process.env = { PATH: env.PATH, HOME: user.home, ...forge.env, FORGEJO_TOKEN: 'unused' };
  for (const stream of [process.stdout, process.stderr])
    vi.spyOn(stream, 'write').mockImplementation((text, done) => ((printed += text), done?.(), true));
  onTestFinished(() => void ((process.env = env), vi.restoreAllMocks()));

  const cloud = { worker: undefined, uploads: [] };
  async function upload(options) {
    cloud.uploads.push(options);
    cloud.worker ??= await startEmbedded({ stateDir: join(user.home, 'cloud'), secrets: options.secrets });
    onTestFinished(cloud.worker.close);
    return { url: cloud.worker.url, kept: [] };
  }
  const usual = { name: 'backlog', config: join(user.folder, 'sluice.toml'), stateDir: user.stateDir };
  return { forge, user, cloud, printed: () => printed, run: (flags = {}) => deploy({ ...usual, ...flags }, upload) };
}

test('it applies the config, registers webhooks that work, and can be repeated', async () => {
  const { forge, user, cloud, printed, run } = await setUp();
  const repo = await forge.createRepo();
  await run({ webhooks: true });
  await run({ yes: true });

  const { url, adminToken } = cloud.worker;
  const tokenFile = join(user.stateDir, 'deployments/backlog/admin-token');
  expect([readFileSync(tokenFile, 'utf8').trim(), statSync(tokenFile).mode & 0o777]).toEqual([adminToken, 0o600]);
  const [{ secrets }, { keep }] = cloud.uploads;
  expect(Object.keys(secrets).toSorted()).toEqual(['GITHUB_TOKEN', 'SLUICE_ADMIN_TOKEN', 'SLUICE_WEBHOOK_SECRET']);
  expect(keep).toEqual(['SLUICE_WEBHOOK_SECRET']);
  expect(printed()).toContain(`sluice runner install --url ${url}`);
  for (const secret of Object.values(secrets)) expect(printed()).not.toContain(secret);

  // The next poll is five minutes away, so only a webhook can bring this issue in.
  const client = connect({ url, token: adminToken });
  await expect.poll(async () => (await client('status', {})).scopes).toMatchObject([{ repos: 1, syncing: false }]);
  await repo.openIssue({ title: 'By webhook' });
  await expect.poll(async () => (await client('issues', {})).issues).toMatchObject([{ title: 'By webhook' }]);

  const applied = await user.sluice(['apply', '--webhooks', `${url}/`, '--json'], {
    SLUICE_URL: url,
    SLUICE_ADMIN_TOKEN: adminToken,
  });
  expect(applied.json.webhooks).toEqual([{ repo: repo.url, url: `${url}/webhooks/github` }]);

  user.configure('');
  await run();
  expect((await client('status', {})).scopes).toMatchObject([{ name: 'core' }]);
  await expect(run({ stateDir: join(user.home, 'elsewhere') })).rejects.toThrow('Set SLUICE_ADMIN_TOKEN to it');
});

test('if the Worker cannot reach the forge, it suggests serve', async () => {
  const { forge, run } = await setUp();
  await forge.stop();
  await expect(run()).rejects.toThrow(/No answer from 127\.0\.0\.1.*\n.*sluice serve$/);
});

test('if the token is wrong, it names the variable instead', async () => {
  const { run } = await setUp();
  process.env.GITHUB_TOKEN = 'wrong';
  await expect(run()).rejects.toThrow(/Check GITHUB_TOKEN\.\nThen deploy again\.$/);
});
