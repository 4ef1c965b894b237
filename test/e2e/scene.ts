import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import { answers, type Call, fixes, type Play, startAgents, writes } from '../support/agents.ts';
import type { Status, TestForge, TestRepo } from '../support/forge.ts';
import { newUser, PATH, type User } from '../support/user.ts';

/** A user and scripted agents, for the length of one test. */
export async function scene(forge: TestForge, play?: Play) {
  const user = newUser(forge.env);
  const agents = await startAgents(play);
  onTestFinished(async ({ task }) => {
    const log = user.workerLog();
    if (task.result?.state === 'fail') console.log(user.transcript(), log);
    await user.close();
    agents.close();
    expect(log).not.toContain('"level":"error"');
  });
  const target = (repos: TestRepo[]) => ['--repo', repos.map(({ url }) => url).join(','), '--forge', forge.kind];
  const drainArgs = (repos: TestRepo[], ...more: string[]) => [
    'drain',
    ...target(repos),
    ...agents.flags,
    '--json',
    ...more,
  ];
  return {
    user,
    agents,
    target,
    drainArgs,
    drain: (repos: TestRepo[], ...more: string[]) => user.sluice(drainArgs(repos, ...more)),
  };
}

/** Runs scripts in the user's own clone. */
export function cloneOf(forge: TestForge, user: User, repo: TestRepo) {
  const cwd = join(user.folder, repo.name);
  const options = { cwd, env: { PATH, HOME: user.folder }, encoding: 'utf8', stdio: 'pipe' } as const;
  const sh = (script: string) => execFileSync('sh', ['-ec', script], options).trim();
  mkdirSync(cwd);
  sh(`git clone -q ${repo.cloneUrl.replace('//', `//${forge.owner}:${forge.token}@`)} .
    git config user.name Owner; git config user.email owner@localhost`);
  return sh;
}

export const branchOf = (issue: number) => `fix/issue-${issue}-issue-${issue}`;

export const numbers = (items: { number: number }[]) => items.map(({ number }) => number).toSorted((a, b) => a - b);

export async function outcomesOn(repo: TestRepo, number: number) {
  const bodies = (await repo.comments(number)).map(({ body }) => body);
  return bodies.filter((body) => body.startsWith('WARD-OUTCOME')).map((body) => body.split('\n')[0]);
}

/** Issues in the headless lane, numbered from 1. */
export async function backlog(forge: TestForge, count: number, options?: Parameters<TestForge['createRepo']>[0]) {
  const repo = await forge.createRepo(options);
  for (let n = 1; n <= count; n++) await repo.openIssue({ title: `Issue ${n}`, labels: ['headless'] });
  return repo;
}

export const APPROVE = { verdict: 'approve', findings: [] };

/** Takes an issue through every stage of the gated workflow, with a test that really needs the change. */
export function gatedAgent(call: Call): string {
  const { issue, stage } = call;
  const test = `test-${issue}.sh`;
  if (stage === 'investigate')
    return answers({ decision: 'fix', reason: 'It is a real fault.', scope_files: [test], loc_estimate: 5 });
  if (stage === 'qa') return answers({ ...APPROVE, proof: { command: `sh ${test}`, test_files: [test] } });
  return stage.endsWith('review') ? answers(APPROVE) : `${writes(test, `test -e fix-${issue}.txt`)}; ${fixes(call)}`;
}

/** A CI service that reports once on each head of an open pull request, until the test ends. */
export function runCi(repo: TestRepo, judge: (head: string) => Promise<Status['state']> = async () => 'success') {
  const judged = new Set<string>();
  let running = true;
  const loop = (async () => {
    for (; running; await sleep(300)) {
      for (const { head, state } of await repo.pulls()) {
        if (state !== 'open' || judged.has(head)) continue;
        judged.add(head);
        await repo.setStatus(head, { context: 'ci', state: await judge(head) });
      }
    }
  })();
  onTestFinished(() => ((running = false), loop));
}
