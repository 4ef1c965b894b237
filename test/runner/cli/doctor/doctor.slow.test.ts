import { existsSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { judgeRules } from '../../../../runner/cli/doctor/repository.ts';
import { ScopeSettings } from '../../../../src/protocol/settings.ts';
import { FORGES } from '../../../forge/contract.ts';
import { startGitHub } from '../../../support/github/index.ts';
import { userIn } from '../init/clone.ts';

const AGENT = ['--harness', 'command', '--agent-command', 'true'];

const faultsIn = ({ json }) =>
  Object.fromEntries(json.checks.filter(({ result }) => result !== 'ok').map(({ check, detail }) => [check, detail]));

describe.each(FORGES)('on $name', ({ start }) => {
  let forge;
  beforeAll(async () => void (forge = await start()));
  afterAll(() => forge.stop());

  test('a ready machine passes, and nothing is changed', async () => {
    const repo = await forge.createRepo({
      files: { '.sluice.toml': 'setup = "touch made"\nverify = "test -e made"\n' },
    });
    const issue = await repo.openIssue({ title: 'Ready', labels: ['headless'] });
    const state = () => Promise.all([repo.branches(), repo.labels(), repo.comments(issue)]);
    const before = await state();
    const user = userIn(forge.env, repo.cloneUrl);

    const result = await user.sluice(['doctor', '--forge', forge.kind, ...AGENT, '--json']);
    expect(faultsIn(result)).toEqual({});
    expect(result.code).toBe(0);
    const own = ['access', 'git push', 'branch rules', 'build'].map((name) => `${repo.fullName} ${name}`);
    expect(result.json.checks.map(({ check }) => check)).toEqual([
      'worker',
      ...own,
      'sandbox',
      'harness command',
      'disk',
    ]);
    expect(await state()).toEqual(before);
    expect(existsSync(user.stateDir)).toBe(false);
  });

  test('every fault is reported at once, with its fix', async () => {
    const repo = await forge.createRepo();
    await repo.protect('main', { checks: ['sluice/gates'] });
    const [variable] = Object.keys(forge.env);
    const user = userIn({ [variable]: forge.tokenOf(forge.stranger) });
    const target = ['--repo', `${repo.url},${forge.origin}/acme/typo`, '--forge', forge.kind, '--trust', 'acme'];

    const result = await user.sluice([
      'doctor',
      ...target,
      '--harness',
      'command',
      '--agent-command',
      'absent',
      '--skip-build',
      '--json',
    ]);
    expect(result.code).toBe(1);
    expect(faultsIn(result)).toEqual({
      [`${repo.fullName} access`]: expect.stringMatching(/stranger lacks write access\. Give/),
      [`${repo.fullName} branch rules`]: expect.stringContaining('Set workflow = "gated"'),
      'acme/typo access': expect.stringContaining('no such repository'),
      'harness command': expect.stringContaining('Correct --agent-command'),
    });
  });

  test("a machine that cannot push is told so, even though the Worker's own token is good", async () => {
    const repo = await forge.createRepo();
    const target = ['--repo', repo.url, '--forge', forge.kind];
    const server = userIn(forge.env);
    await server.start(['serve', '--port', '0', ...target]).sees(/Serving/);
    const { url, adminToken } = server.worker();

    const user = userIn({ SLUICE_URL: url, SLUICE_ADMIN_TOKEN: adminToken });
    expect(faultsIn(await user.sluice(['doctor', ...target, ...AGENT, '--skip-build', '--json']))).toEqual({
      runners: expect.stringContaining('None is online'),
      [`${repo.fullName} git push`]: expect.stringContaining(`Set ${Object.keys(forge.env)} to a token that may write`),
    });
  });
});

test("through a server, it finds an App's missing permissions and that no runner is online", async ({
  onTestFinished,
}) => {
  const forge = await startGitHub();
  onTestFinished(() => forge.stop());
  const repo = await forge.createRepo();
  const app = forge.createApp({ contents: 'write', issues: 'read', pull_requests: 'write', statuses: 'write' });
  const server = userIn({ GITHUB_APP_ID: app.appId, GITHUB_APP_PRIVATE_KEY: app.privateKey });
  const target = ['--repo', `${forge.origin}/acme/*`, '--forge', 'github'];
  await server.start(['serve', '--port', '0', ...target]).sees(/Serving/);
  const { url, adminToken } = server.worker();

  const user = userIn({ SLUICE_URL: url, SLUICE_ADMIN_TOKEN: adminToken });
  expect(faultsIn(await user.sluice(['doctor', ...target, ...AGENT, '--skip-build', '--json']))).toEqual({
    runners: expect.stringContaining(`sluice runner --url ${url}`),
    [`${repo.fullName} access`]: expect.stringContaining('lacks the permission issues: write'),
    [`${repo.fullName} branch rules`]: expect.stringContaining('cannot read checks'),
  });
});

test('a repository in which nothing can pass is not ready, and each has its remedy', async ({ onTestFinished }) => {
  const forge = await startGitHub();
  onTestFinished(() => forge.stop());
  const configs = [
    'setup = "no-such-tool install"',
    'setup = "curl -sSf https://registry.example"',
    'verify = "false"',
    '',
  ];
  const repos = [];
  for (const config of configs) repos.push(await forge.createRepo({ files: { '.sluice.toml': config } }));
  const target = ['--repo', repos.map(({ url }) => url).join(), '--forge', 'github'];

  const result = await userIn(forge.env).sluice(['doctor', ...target, ...AGENT, '--json']);
  expect([result.code, faultsIn(result)]).toEqual([
    1,
    {
      'acme/repo-1 setup': expect.stringMatching(/no-such-tool[^]*No job can start\. A program was not found/),
      'acme/repo-2 setup': expect.stringContaining('--allow-host registry.example'),
      'acme/repo-3 verify': expect.stringContaining('No change can pass. Mend main'),
      'acme/repo-4 build': expect.stringContaining('no verify command'),
    },
  ]);
});

const AUTO = { workflow: 'gated', merge: 'auto' };
const FREE = { checks: [], approvals: 0, signedCommits: false };

test.for([
  [{ branch: null }, {}, 'failed', 'set base_branch'],
  [{ branch: { ...FREE, signedCommits: true } }, {}, 'warning', 'Set sign'],
  [{ branch: { ...FREE, approvals: 1 } }, {}, 'ok', 'requires 1 approval'],
  [{ branch: { ...FREE, approvals: 1 } }, AUTO, 'warning', 'waits for a person'],
  [{ checks: null }, AUTO, 'failed', 'cannot read checks'],
  [{ checks: [] }, AUTO, 'warning', 'ci = "none"'],
])('the rules %j under %j are judged %s', ([found, settings, result, words]) => {
  const scope = ScopeSettings.parse({ repos: ['acme/api'], ...settings });
  expect(judgeRules({ login: 'me', base: 'main', branch: FREE, checks: ['ci'], ...found }, scope, {})).toEqual([
    { check: 'branch rules', result, detail: expect.stringContaining(words) },
  ]);
});
