import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { proposeCommands } from '../../../../runner/cli/init/build-commands.ts';
import { startGitea } from '../../../support/gitea.ts';
import { userIn } from './clone.ts';

let forge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

const NODE_PROJECT = { 'package.json': '{"scripts":{"test":"node --test"}}', 'package-lock.json': '{}' };

test('it writes the config and creates the labels, starts nothing, and can be repeated', async () => {
  const repo = await forge.createRepo();
  const issue = await repo.openIssue({ title: 'Ready', labels: ['Headless'] });
  const user = userIn(forge.env, repo.cloneUrl, NODE_PROJECT);
  const config = () => readFileSync(join(user.folder, 'sluice.toml'), 'utf8');

  const first = await user.sluice(['init', '--yes', '--agent-command', 'echo "a\\b"', '--json']);
  // The forge's copy lacks the files from which the commands were proposed.
  const checks = [
    { check: `${repo.fullName} setup`, result: 'failed', detail: expect.stringContaining('fresh clone') },
  ];
  expect(first).toMatchObject({ code: 0, json: { written: true, checks } });
  const written = config();
  expect(parse(written)).toEqual({
    trusted_owners: ['acme'],
    scopes: {
      default: { repos: [repo.url], forge: 'forgejo', harness: 'command', setup: 'npm ci', verify: 'npm test' },
    },
    runner: { agent_command: 'echo "a\\b"' },
  });
  expect(existsSync(new URL(/^#:schema (\S+)/.exec(written)![1]))).toBe(true);
  expect((await repo.labels()).toSorted()).toEqual([
    'Headless',
    'P0',
    'P1',
    'P2',
    'P3',
    'P4',
    'consult',
    'interactive',
  ]);

  user.configure(`${written}\n[scopes.default.labels]\nP0 = ["on fire"]\n`);
  const edited = config();
  const again = await user.sluice(['init', '--skip-build', '--json']);
  expect(again.json).toMatchObject({ written: false, labels: [{ repo: repo.url, created: ['on fire'] }] });
  expect(config()).toBe(edited);
  expect(await repo.comments(issue)).toEqual([]);
  expect(existsSync(user.stateDir)).toBe(false);
});

test('with no terminal it does not assume trust; with no token it says how to finish', async () => {
  const user = userIn({}, (await forge.createRepo()).cloneUrl);
  expect(await user.sluice(['init'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('pass --yes: Trust acme?'),
  });
  expect(existsSync(join(user.folder, 'sluice.toml'))).toBe(false);
  const { code, stderr } = await user.sluice(['init', '--yes']);
  expect(code).toBe(1);
  expect(stderr).toMatch(/Set FORGEJO_TOKEN\.\nThe labels were not created\. Fix that, then run: sluice init/);
});

test.for([
  [{}, {}],
  [
    { ...NODE_PROJECT, 'pnpm-lock.yaml': '' },
    { setup: 'pnpm install --frozen-lockfile', verify: 'pnpm test' },
  ],
  [
    { ...NODE_PROJECT, 'package.json': '{"scripts":{"test": "echo \\"Error: no test specified\\""}}' },
    { setup: 'npm ci' },
  ],
  [{ 'go.mod': '' }, { setup: 'go mod download', verify: 'go test ./...' }],
  [{ Makefile: 'all:\n\ntest: all\n' }, { verify: 'make test' }],
])('for %j it proposes %j', ([files, commands]) => {
  expect(proposeCommands(userIn({}, undefined, files).folder)).toEqual(commands);
});
