import { describe, expect, onTestFinished, test } from 'vitest';
import { answers, type Call, done, writes } from '../support/agents.ts';
import type { TestRepo } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { startGitHub } from '../support/github/index.ts';
import { APPROVE, backlog, gatedAgent, numbers, outcomesOn, runCi, scene } from './scene.ts';

const AUTO = ['--workflow', 'gated', '--merge', 'auto', '--ci-settle', '0s', '--poll-interval', '1s'];
const REJECT = { verdict: 'reject', findings: [{ severity: 'high', issue: 'Off by one.', file: 'a.txt', line: 1 }] };
const investigation = (decision: string, loc_estimate = 5) =>
  answers({ decision, reason: `Because: ${decision}.`, scope_files: [], loc_estimate });

/** Issues 14 to 20 go straight through. */
async function agentFor(repo: TestRepo, call: Call): Promise<string> {
  const { issue, stage, nth } = call;
  const first = (at: string) => stage === at && nth === 1;
  if (issue === 1) return investigation('close');
  if (issue === 2) return investigation('triage');
  if (issue === 4) return investigation('fix', 900);
  if ((issue === 5 && first('review')) || (issue === 6 && first('security-review')) || (issue === 7 && first('qa')))
    return answers(REJECT);
  if (issue === 8 && stage === 'implement') return `${writes('red-8.txt', '')}; ${gatedAgent(call)}`;
  if (issue === 8 && stage === 'fix') return `rm red-8.txt; ${done()}`;
  if (issue === 9 && stage === 'implement') return `${writes('shared.txt', 'ours\n')}; ${gatedAgent(call)}`;
  if (issue === 9 && first('qa')) await repo.commit('main', { 'shared.txt': 'theirs\n' });
  if (issue === 9 && stage === 'fix') return `${writes('shared.txt', 'both\n')}; git add shared.txt; ${done()}`;
  if (issue === 10 && stage === 'review') return answers(REJECT);
  if (issue === 11 && stage === 'review') return 'echo Looks good to me!';
  if (issue === 12 && first('qa')) return answers({ ...APPROVE, proof: { command: 'true', test_files: [] } });
  if (issue === 13 && first('security-review'))
    return answers({ verdict: 'reject', findings: [{ severity: 'low', issue: 'Could be stricter.' }] });
  return gatedAgent(call);
}

const [GITEA, GITHUB] = [
  { name: 'Gitea', startForge: startGitea },
  { name: 'GitHub', startForge: startGitHub },
];
/** Each test takes minutes, so CI runs it on one forge. `npm run test:long` runs it on the other. */
const forges = (inCi: typeof GITEA, other: typeof GITEA) => [process.env.LONG ? other : inCi];

describe.for(forges(GITHUB, GITEA))('on $name', ({ startForge }) => {
  test('twenty issues each end where they belong', async () => {
    const forge = await startForge();
    onTestFinished(() => forge.stop());
    const repo = await backlog(forge, 20, { files: { 'shared.txt': 'base\n' } });
    await repo.commit('theirs', { 'theirs.txt': '' });
    await repo.openPull({ branch: 'theirs', title: 'Mine', body: 'Fixes #3', as: forge.writer });
    const { user, agents, drain } = await scene(forge, (call) => agentFor(repo, call));
    runCi(repo, async (head) => ((await repo.file('red-8.txt', head)) === null ? 'success' : 'failure'));

    const { code, json, stderr } = await drain([repo], ...AUTO, '--close', 'auto', '--timeout', '10m');
    const merged = [5, 6, 7, 8, 9, 12, 13, 14, 15, 16, 17, 18, 19, 20];
    const ended = Object.fromEntries(Object.entries(json).map(([state, items]) => [state, numbers(items as [])]));
    expect(ended, stderr).toEqual({
      done: [1, ...merged],
      quarantined: [4, 10, 11],
      surfaced: [2],
      skipped: [3],
      blocked: [],
      failed: [],
      waiting: [],
      queued: [],
    });
    expect(code).toBe(3);

    const pulls = await repo.pulls();
    const pullOf = (number: number) => pulls.find(({ body }) => body.startsWith(`Closes #${number}\n`))!;
    const stages = (number: number) =>
      agents.calls
        .filter(({ issue }) => issue === number)
        .map(({ stage }) => stage)
        .join(' ');
    const promptOf = (number: number, at: string) =>
      agents.calls.findLast(({ issue, stage }) => issue === number && stage === at)!.prompt;
    for (const number of merged) {
      const pull = pullOf(number);
      expect(pull.state).toBe('merged');
      expect(pull.body.match(new RegExp(`\\| approve \\| ${pull.head.slice(0, 10)} `, 'g'))).toHaveLength(3);
      expect(await repo.statuses(pull.head)).toContainEqual(
        expect.objectContaining({ context: 'sluice/gates', state: 'success' }),
      );
      expect((await repo.issue(number)).open).toBe(false);
      expect(await outcomesOn(repo, number)).toHaveLength(1);
    }
    expect(Object.keys(await repo.branches()).toSorted()).toEqual([
      'fix/issue-10-issue-10',
      'fix/issue-11-issue-11',
      'main',
      'theirs',
    ]);

    const gates = 'review security-review qa';
    expect(stages(14)).toBe(`investigate implement ${gates}`);
    expect(stages(5)).toBe(`investigate implement review fix ${gates}`);
    expect(stages(6)).toBe(`investigate implement review security-review fix ${gates}`);
    for (const number of [7, 9, 12]) expect(stages(number)).toBe(`investigate implement ${gates} fix ${gates}`);
    expect(stages(10)).toBe('investigate implement review fix review');
    expect(stages(11)).toBe('investigate implement review review review');
    expect(stages(3)).toBe('');
    expect(promptOf(5, 'fix')).toContain('a.txt:1: Off by one.');
    expect(promptOf(8, 'fix')).toContain('Check "ci" failed');
    expect(promptOf(12, 'fix')).toContain('also passes on the base');
    expect(promptOf(11, 'review')).toContain('This is the last attempt');
    expect(await repo.file('shared.txt')).toBe('both\n');
    expect((await repo.comments(pullOf(13).number)).map(({ body }) => body)).toEqual([
      expect.stringContaining('Could be stricter.'),
    ]);
    expect(pullOf(10)).toMatchObject({ state: 'open', draft: true });
    expect(await repo.issue(1)).toMatchObject({ open: false });
    expect((await repo.issue(2)).labels).toContain('harness-needs-triage');
    expect((await repo.issue(4)).labels).toEqual(
      expect.arrayContaining(['harness-quarantine', 'harness-stage:investigate']),
    );
    expect((await repo.issue(10)).labels).toEqual(
      expect.arrayContaining(['harness-quarantine', 'harness-stage:review']),
    );

    const exits = (await user.sluice(['export'])).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(exits.filter(({ number }) => number === 14).map(({ stage, decision }) => `${stage}:${decision}`)).toEqual([
      'investigate:fix',
      'implement:done',
      'review:approve',
      'security-review:approve',
      'qa:approve',
      'merge:merged',
    ]);

    agents.play = gatedAgent;
    await repo.unlabel(11, 'harness-quarantine');
    expect(numbers((await drain([repo], ...AUTO)).json.done)).toEqual([11]);
    expect((await repo.issue(11)).labels).toEqual(['headless']);
  });
});

describe.for(forges(GITEA, GITHUB))('on $name', ({ startForge }) => {
  test('a kill during each stage resumes at that stage, and repeats no finished one', async () => {
    const forge = await startForge();
    onTestFinished(() => forge.stop());
    const repo = await backlog(forge, 1);
    let reached = Promise.withResolvers<() => void>();
    const { user, agents, drainArgs } = await scene(forge, async (call) => {
      if (call.nth === 1) await new Promise<void>((resolve) => reached.resolve(resolve));
      return call.stage === 'qa' && call.nth === 1 ? answers(REJECT) : gatedAgent(call);
    });

    for (const stage of ['investigate', 'implement', 'review', 'security-review', 'qa', 'fix']) {
      const draining = user.start(drainArgs([repo], ...AUTO));
      const goOn = await reached.promise;
      reached = Promise.withResolvers();
      expect(agents.calls.at(-1)!.stage).toBe(stage);
      await draining.signal('SIGKILL');
      goOn();
    }
    const atMerge = user.start(drainArgs([repo], ...AUTO));
    await atMerge.sees(/waiting for checks to start/);
    await atMerge.signal('SIGKILL');
    runCi(repo);

    expect(numbers((await user.sluice(drainArgs([repo], ...AUTO))).json.done)).toEqual([1]);
    expect(agents.calls.map(({ stage }) => stage).join(' ')).toBe(
      'investigate implement review security-review qa fix review security-review qa',
    );
    expect(await repo.pulls()).toMatchObject([{ state: 'merged' }]);
    expect(await repo.comments(1)).toHaveLength(2);
  });
});
