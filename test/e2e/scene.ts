import { onTestFinished } from 'vitest';
import { type Play, startAgents } from '../support/agents.ts';
import type { TestForge, TestRepo } from '../support/forge.ts';
import { newUser } from '../support/user.ts';

/** A user and scripted agents, for the length of one test. */
export async function scene(forge: TestForge, play?: Play) {
  const user = newUser(forge.env);
  const agents = await startAgents(play);
  onTestFinished(async () => {
    await user.close();
    agents.close();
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
