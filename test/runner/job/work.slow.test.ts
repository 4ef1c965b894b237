import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { APPROVE, backlog, gatedAgent, numbers, scene } from '../../e2e/scene.ts';
import { answers, done, fixes, says } from '../../support/agents.ts';
import type { TestForge } from '../../support/forge.ts';
import { startGitea } from '../../support/gitea.ts';
import { write } from '../harness/fixture.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

/** A command's parent is its sandbox's first process. */
const DIE = 'kill -KILL $PPID; sleep 600';

test('a sandbox that dies during verify is a crash, and the issue gets another attempt', async () => {
  const repo = await backlog(forge, 1, { files: { '.sluice.toml': `verify = "test -e alive || { ${DIE}; }"\n` } });
  const { drain } = await scene(forge, (call) => (call.nth === 1 ? fixes(call) : `touch alive; ${done()}`));

  const { json, stderr } = await drain([repo]);
  expect(stderr).toContain("crashed - The job's sandbox died.");
  expect(numbers(json.done)).toEqual([1]);
});

test("a sandbox that dies during QA's proof is a crash of that stage, and no rejection", async () => {
  const repo = await backlog(forge, 1);
  const fatal = answers({ ...APPROVE, proof: { command: DIE, test_files: ['test-1.sh'] } });
  const { drain, agents } = await scene(forge, (call) =>
    call.stage === 'qa' && call.nth === 1 ? fatal : gatedAgent(call),
  );
  await drain([repo], '--workflow', 'gated', '--ci', 'none');

  const fromQa = agents.calls.slice(agents.calls.findIndex(({ stage }) => stage === 'qa'));
  expect(fromQa).toMatchObject([
    { stage: 'qa', attempt: 1 },
    { stage: 'qa', attempt: 2 },
  ]);
});

test('a login that is renewed while a job is prepared stays out of its log', async () => {
  const accessToken = 'dummy-token-that-was-renewed';
  const repo = await backlog(forge, 1);
  const { drain, agents, user } = await scene(forge, (call) => {
    if (call.stage) return `${says(`The token is ${accessToken}.`)}; ${fixes(call)}`;
    write(join(user.home, '.codex/auth.json'), { tokens: { access_token: accessToken, account_id: 'account' } });
    return 'true';
  });
  await drain([repo], '--setup', agents.command);

  const logs = user.inRunners('logs');
  expect(logs.map((path) => readFileSync(path, 'utf8')).join('')).toContain('The token is [redacted].');
});
