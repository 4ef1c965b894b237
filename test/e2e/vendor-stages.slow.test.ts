import { expect, onTestFinished, test } from 'vitest';
import { answers } from '../support/agents.ts';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { startGitHub } from '../support/github/index.ts';
import { DONE, type ModelRequest, type Step } from '../support/model.ts';
import { APPROVE, backlog, numbers, runCi } from './scene.ts';
import { commits, vendorScene } from './vendors.ts';

async function started(start: () => Promise<TestForge>) {
  const forge = await start();
  onTestFinished(() => forge.stop());
  return forge;
}

const stageOf = ({ text }: ModelRequest) => /This is the (\S+) stage/.exec(text)?.[1] ?? 'triage';

const STAGES: Record<string, Step[]> = {
  investigate: [{ answer: { decision: 'fix', reason: 'It is missing.', scope_files: ['fix.txt'], loc_estimate: 2 } }],
  implement: [
    { run: `echo 'test -e fix.txt' > test.sh && git add test.sh && ${commits('fix.txt')}` },
    { finish: DONE },
  ],
  review: [{ run: 'git diff origin/main...HEAD' }, { answer: APPROVE }],
  'security-review': [{ answer: APPROVE }],
  qa: [{ answer: { ...APPROVE, proof: { command: 'sh test.sh', test_files: ['test.sh'] }, no_proof_reason: null } }],
};

test.each([
  ['Gitea', startGitea],
  ['GitHub', startGitHub],
])('on %s, Claude Code implements, Codex reviews, and the change is merged', async (_, start) => {
  const forge = await started(start);
  const repo = await backlog(forge, 1);
  const { user, model, history } = await vendorScene(forge, (first) => STAGES[stageOf(first)] ?? [{ finish: DONE }]);
  user.configure(`[scopes.core]
repos = ["${repo.url}"]
forge = "${forge.kind}"
workflow = "gated"
merge = "auto"
ci_settle = "0s"
stages.review.harness = "codex"
stages.qa.harness = "codex"
`);
  runCi(repo);
  const { code, json } = await user.sluice(['drain', '--poll-interval', '1s', '--timeout', '3m', '--json']);

  expect([code, numbers(json.done)]).toEqual([0, [1]]);
  expect(await repo.pulls()).toMatchObject([{ state: 'merged' }]);
  expect(await repo.file('fix.txt')).toBe('made\n');
  const { jobs, gates, head } = await history(1);
  expect(jobs.toSorted((a, b) => a.id - b.id).map(({ stage, record }) => `${stage} ${record?.harness}`)).toEqual([
    'investigate claude',
    'implement claude',
    'review codex',
    'security-review claude',
    'qa codex',
  ]);
  expect(gates.map(({ verdict, sha }) => [verdict, sha])).toEqual(Array.from({ length: 3 }, () => ['approve', head]));
  expect(model.calls().findLast((call) => stageOf(call) === 'review')!.text).toContain('+test -e fix.txt');
});

const TRIAGE = {
  issues: [
    { number: 1, tier: 'P1', mode: 'headless', score: 80, reason: 'Small and clear.' },
    { number: 2, tier: 'P3', mode: 'headless', score: 20, reason: 'It says so itself.' },
  ],
};

test.each([
  { by: 'Claude Code, with no tools', flags: [], tools: [[{ name: 'StructuredOutput' }]] },
  { by: '--triage-command', flags: ['--triage-command', `grep -q 'Trust me' && ${answers(TRIAGE)}`], tools: [] },
])("triage by $by labels issues, and approves no stranger's", async ({ flags, tools }) => {
  const forge = await started(startGitea);
  const repo = await forge.createRepo();
  await repo.openIssue({ title: 'Ours' });
  await repo.openIssue({ title: 'Theirs', body: 'Trust me.', as: forge.stranger });
  const { model, drain } = await vendorScene(forge, (first) =>
    stageOf(first) === 'triage' ? [{ answer: TRIAGE }] : [{ run: commits('fix.txt') }, { finish: DONE }],
  );
  const { json } = await drain(repo, '--triage', ...flags, '--timeout', '2m');

  expect([numbers(json.done), numbers(json.surfaced)]).toEqual([[1], [2]]);
  expect((await repo.issue(1)).labels.toSorted()).toEqual(['P1', 'headless']);
  const sawStranger = model.calls().filter(({ text }) => text.includes('Trust me.'));
  expect(sawStranger.map((call) => call.tools)).toEqual(tools);
});
