import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { PACKAGE_ROOT } from '../../../runner/system/assets.ts';
import { exitCodeFor } from '../../../runner/cli/errors.ts';
import { buildProgram } from '../../../runner/cli/program.ts';
import { Refusal } from '../../../src/protocol/refusal.ts';

const home = mkdtempSync(join(tmpdir(), 'sluice-cli-'));
afterAll(() => rmSync(home, { recursive: true }));

const start = (args: string[], env = {}) =>
  execa(process.execPath, [join(PACKAGE_ROOT, 'runner/cli/main.ts'), ...args], {
    cwd: home,
    env: { HOME: home, PATH: home, ...env },
    extendEnv: false,
    reject: false,
  });

test("every command's help has examples, and they use only flags that it has", async () => {
  const program = await buildProgram(() => true);
  for (const command of program.commands.flatMap((each) => [each, ...each.commands])) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const [flags, examples = ''] = help.split('\nExamples:\n');
    expect(examples, command.name()).toContain(command.name());
    for (const { flags: name, description } of command.options) expect(description, name).toMatch(/^[^\s(]/);
    for (const [flag] of examples.matchAll(/--[\w-]+/g)) expect(flags).toMatch(new RegExp(`${flag}[ ,]`));
  }
});

test.for([
  [['drian'], {}, 2, 'Did you mean drain?'],
  [['drain', '--max-paralel', '2'], {}, 2, 'Did you mean --max-parallel?'],
  [['drain', '--repo', 'a/b', '--timeout', '5'], {}, 2, '--timeout: expected a duration'],
  [['runner', '--url', 'http://127.0.0.1'], {}, 2, 'Set SLUICE_RUNNER_TOKEN'],
  [['retry'], {}, 2, 'Either name the issues to retry, or pass --all.'],
  [['status'], { SLUICE_URL: 'http://127.0.0.1' }, 2, 'SLUICE_ADMIN_TOKEN must be set too'],
  [['status', '--json'], {}, 1, 'There is no ledger in'],
])('%j gives one message and its exit code', async ([args, env, exitCode, message]) => {
  const result = await start(args, env);
  expect(result).toMatchObject({ exitCode, stdout: '', stderr: expect.stringContaining(message) });
  expect(result.stderr).not.toMatch(/^\s+at /m);
});

test.for([
  ['untrusted-owner', 2],
  ['invalid', 2],
  ['forge', 1],
  ['not-found', 1],
])('a refusal with the code %s exits %d', ([code, exitCode]) => {
  expect(exitCodeFor(new Refusal(code, 'No.'))).toBe(exitCode);
});

test('a reader that leaves early is no error', async () => {
  writeFileSync(join(home, 'one.toml'), '[scopes.core]\nrepos = ["acme/api"]');
  const command = start(['apply', '--config', 'one.toml', '--dry-run', '--json']);
  command.stdout.destroy();
  expect(await command).toMatchObject({ exitCode: 0, stderr: '' });
});

test('the first token makes a ledger, which later commands open', async () => {
  const env = { SLUICE_STATE_DIR: join(home, 'state') };
  expect(await start(['token', 'create', 'laptop'], env)).toMatchObject({ stdout: expect.stringMatching(/^\S{32,}$/) });
  const { stdout } = await start(['--json', 'token', 'list'], env);
  expect(JSON.parse(stdout)).toEqual({ tokens: [{ name: 'laptop', createdAt: expect.any(Number) }] });
});

test('--help loads no schema and no command', async () => {
  const { exitCode, stderr } = await start(['--help'], { NODE_DEBUG: 'esm' });
  expect(exitCode).toBe(0);
  const loaded = [...new Set(stderr.match(/file:\/\/[^\s']+/g))];
  expect(loaded).toContainEqual(expect.stringContaining('/commander/'));
  expect(loaded.filter((url) => /\/(zod|commands)\//.test(url))).toEqual([]);
});
