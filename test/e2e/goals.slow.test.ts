import { readFileSync, writeFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readJournal } from '../../runner/job/journal.ts';
import { removeFolder } from '../../runner/workspace/remove.ts';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { DONE, type Step } from '../support/model.ts';
import type { User } from '../support/user.ts';
import { backlog, numbers, outcomesOn } from './scene.ts';
import { commits, VENDORS, vendorScene } from './vendors.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

function killJob(user: User) {
  const [job] = user.inRunners('jobs');
  process.kill(readJournal(job!)!.process.pid, 'SIGKILL');
}

function write(user: User, path: string, content: string) {
  mkdirSync(join(user.home, path, '..'), { recursive: true });
  writeFileSync(join(user.home, path), content);
}

const codexConfig = (user: User) => readFileSync(join(user.home, '.codex/config.toml'), 'utf8');

const ACCOUNTS = {
  claude: {
    subscribe(user: User) {
      delete user.env.ANTHROPIC_API_KEY;
      user.env.CLAUDE_CODE_OAUTH_TOKEN = 'dummy-subscription-token';
    },
    limitUntil: (reset: number): Step => ({
      status: 429,
      error: { type: 'rate_limit_error', message: 'Refused.' },
      headers: {
        'anthropic-ratelimit-unified-status': 'rejected',
        'anthropic-ratelimit-unified-reset': String(reset),
        'anthropic-ratelimit-unified-representative-claim': 'five_hour',
      },
    }),
    disableGoals: (user: User) => write(user, '.claude/settings.json', '{"disableAllHooks": true}'),
    remedy: 'disableAllHooks',
    limit: ['--max-budget-usd', '0.002'],
  },
  codex: {
    subscribe(user: User) {
      write(user, '.codex/config.toml', codexConfig(user).replace(/env_key.*/, 'requires_openai_auth = true'));
      write(user, '.codex/auth.json', '{"OPENAI_API_KEY": "dummy-stored-key"}');
    },
    limitUntil: (reset: number): Step => ({
      status: 429,
      error: { type: 'usage_limit_reached', message: 'Refused.', resets_at: reset },
    }),
    disableGoals: (user: User) => write(user, '.codex/config.toml', `${codexConfig(user)}[features]\ngoals = false\n`),
    remedy: 'goals',
    limit: ['--token-budget', '300'],
  },
};

// CI has time for the default harness. `npm run test:long` runs the others.
describe.each(process.env.LONG ? VENDORS.slice(1) : VENDORS.slice(0, 1))('%s', (harness) => {
  const account = ACCOUNTS[harness];

  test('a goal whose work passes only in its workspace is resumed with the cause, and mends it', async () => {
    const repo = await backlog(forge, 1, {
      files: { '.gitignore': '*.local', '.sluice.toml': 'verify = "cat a.local"' },
    });
    const { model, drain, history } = await vendorScene(forge, [
      { run: `echo right > a.local && ${commits('first.txt')}` },
      { finish: DONE },
      { run: 'git add -f a.local && git commit -qm Mend' },
      { finish: DONE },
    ]);
    expect(numbers((await drain(repo, '--harness', harness)).json.done)).toEqual([1]);
    const [first, second] = (await history(1)).jobs.map(({ record }) => record!);
    expect([first!.mode, second!.session]).toEqual(['native', first!.session]);
    expect(JSON.stringify(model.requests)).toContain('passes in your workspace, but not in a fresh clone');
    expect(await repo.file('a.local', 'fix/issue-1-issue-1')).toBe('right\n');
  });

  test('after kill -9 in mid-goal, the retry resumes that goal in its workspace', async () => {
    const repo = await backlog(forge, 1);
    const { user, model, drain, history } = await vendorScene(forge, [
      { run: `${commits('first.txt')} && echo half > uncommitted.txt` },
      { hang: true, after: async () => killJob(user) },
      { run: commits('second.txt') },
      { finish: DONE },
    ]);
    const { code, json } = await drain(repo, '--harness', harness);

    expect([code, numbers(json.done)]).toEqual([0, [1]]);
    const [session, ...others] = new Set(model.calls().map(({ conversation }) => conversation));
    expect(others).toEqual([]);
    const { jobs, head } = await history(1);
    expect(jobs.toSorted((a, b) => a.id - b.id)).toMatchObject([
      { result: 'crashed' },
      { result: 'answered', record: { mode: 'native', session } },
    ]);
    for (const file of ['first.txt', 'uncommitted.txt', 'second.txt'])
      expect(await repo.file(file, head!), file).not.toBeNull();
    expect(user.inRunners('workspaces')).toEqual([]);
  });

  test('a goal fails at its budget; with its workspace gone, only retry --fresh starts over', async () => {
    const repo = await backlog(forge, 1);
    const { user, model, drain } = await vendorScene(forge, [{ run: 'true' }]);
    const spent = await drain(repo, '--harness', harness, ...account.limit);
    expect([spent.code, spent.json.failed]).toMatchObject([3, [{ reason: expect.stringMatching(/money|token/) }]]);
    const session = model.calls()[0]!.conversation;
    const before = model.requests.length;

    await Promise.all(user.inRunners('workspaces').map(removeFolder));
    model.play([{ run: commits('first.txt') }, { finish: DONE }]);
    await user.sluice(['retry', '1']);
    const { json } = await drain(repo, '--harness', harness);
    const interrupted = expect.stringMatching(`interrupted.*${session}.*retry --fresh`);
    expect(json.blocked, JSON.stringify(json)).toMatchObject([{ reason: interrupted }]);
    expect(model.requests).toHaveLength(before);

    await user.sluice(['retry', '1', '--fresh']);
    expect(numbers((await drain(repo, '--harness', harness)).json.done)).toEqual([1]);
    expect(model.calls().at(-1)!.conversation).not.toBe(session);
  });

  test('a usage limit pauses the harness, and the goal goes on after the reset', async () => {
    const repo = await backlog(forge, 1);
    let [reset, resumedAt] = [0, 0];
    const limit: Step = {
      ...account.limitUntil(0),
      after: async () => Object.assign(limit, account.limitUntil((reset = Math.ceil(Date.now() / 1000) + 5))),
    };
    const { user, model, drain, history } = await vendorScene(forge, [
      { run: commits('first.txt') },
      limit,
      { finish: DONE, after: async () => (resumedAt = Date.now()) },
    ]);
    account.subscribe(user);
    const { code, json, stderr } = await drain(repo, '--harness', harness, '--timeout', '150s');

    expect([code, numbers(json.done)]).toEqual([0, [1]]);
    expect(stderr).toMatch(new RegExp(`${harness} is paused until[^]*${harness} can be used again`));
    expect(resumedAt).toBeGreaterThanOrEqual(reset * 1000);
    expect(new Set(model.calls().map(({ conversation }) => conversation)).size).toBe(1);
    expect((await history(1)).jobs.map(({ result }) => result)).toEqual(expect.not.arrayContaining(['crashed']));
    expect(await outcomesOn(repo, 1)).toEqual(['WARD-OUTCOME: done - Fixed it.']);
  });

  test('native mode without support names the remedy before any issue is reserved', async () => {
    const repo = await backlog(forge, 1);
    const { user, model, drain } = await vendorScene(forge, [{ finish: DONE }]);
    account.disableGoals(user);
    const { code, stderr } = await drain(repo, '--harness', harness, '--director-mode', 'native');
    expect([code, stderr]).toEqual([1, expect.stringMatching(`error: .*${account.remedy}`)]);
    expect([await repo.comments(1), model.requests]).toEqual([[], []]);
  });
});
