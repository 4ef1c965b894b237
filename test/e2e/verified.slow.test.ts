// What is verified is what is published, and that is the job's own change, whole.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { done, fixes, says } from '../support/agents.ts';
import type { TestForge } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import type { User } from '../support/user.ts';
import { backlog, branchOf, cloneOf, numbers, scene } from './scene.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

const logsOf = (user: User) =>
  user
    .inRunners('logs')
    .map((path) => readFileSync(path, 'utf8'))
    .join('');
const salvageOf = (user: User, issue: number) =>
  user.inRunners('salvage').find((path) => path.includes(`-${issue}-work-`) && !path.endsWith('.tar'))!;

/** The change names a file, and verify needs that file. */
const NEEDS_FILE = {
  '.gitignore': '*.local\n',
  '.sluice.toml': `setup = "mkdir -p made; echo > made/by-setup"\nverify = 'test ! -e needs || grep -q right "$(cat needs)"'\n`,
};
const HIDING_PLACES = [
  { path: 'a.local', hide: 'echo right > a.local', mend: 'git add -f a.local' },
  { path: 'made/a', hide: 'echo right > made/a', mend: 'git add -f made/a' },
  {
    path: 'lib/a',
    hide: 'git init -q lib; echo right > lib/a; git -C lib add a; git -C lib -c user.name=A -c user.email=a@b commit -qm A',
    mend: 'rm -rf lib/.git; git rm -q --cached lib',
  },
  { path: 'linked', hide: 'echo right > ~/a; ln -s ~/a linked', mend: 'rm linked; cp ~/a linked' },
];

test('an agent whose work passes only in its workspace is told why, and mends it', async () => {
  const repo = await backlog(forge, HIDING_PLACES.length, { files: NEEDS_FILE });
  const { user, agents, drain } = await scene(forge, ({ issue, nth }) => {
    const { path, hide, mend } = HIDING_PLACES[issue - 1]!;
    return `${nth === 1 ? `echo ${path} > needs; ${hide}` : mend}; ${done()}`;
  });
  expect(numbers((await drain([repo])).json.done)).toEqual([1, 2, 3, 4]);

  for (const [at, { path }] of HIDING_PLACES.entries()) {
    const [, told] = agents.calls.filter(({ issue }) => issue === at + 1);
    expect(told!.prompt.split('Earlier attempts')[1]).toContain(path.replace('lib/a', 'lib is a git repository'));
    expect(await repo.file(path, branchOf(at + 1))).toBe('right\n');
    expect(await repo.file('made/by-setup', branchOf(at + 1))).toBeNull();
  }
  expect(
    [...user.inRunners('workspaces'), ...user.inRunners('salvage')].filter((path) => !path.endsWith('.tar')),
  ).toEqual([]);
  expect((await repo.pulls()).map(({ body }) => body)).toEqual(Array(4).fill(expect.stringContaining('fresh clone')));
});

test('work that its agent does not mend is parked with the cause, and kept', async () => {
  const scripts = [
    'echo a.local > needs; echo right > a.local',
    'git checkout -qb side; echo work > side.txt; git add -A; git commit -qm Side; git checkout -q -',
    'echo work > stashed.txt; git stash -qu',
    'git checkout -q --detach; echo work > loose.txt; git add -A; git commit -qm Loose; git checkout -q -',
  ];
  const repo = await backlog(forge, scripts.length, { files: NEEDS_FILE });
  const { user, agents, drain } = await scene(
    forge,
    ({ issue, nth }) => `${nth === 1 ? scripts[issue - 1] : ':'}; ${done()}`,
  );
  const { failed } = (await drain([repo])).json;

  expect([numbers(failed), await repo.pulls(), agents.calls.length]).toEqual([[1, 2, 3, 4], [], 8]);
  for (const [at, cause] of ['a.local', 'work in: side', 'work in: stash', 'work in: commit'].entries()) {
    const { reason } = failed.find(({ number }) => number === at + 1);
    expect(reason).toContain(cause);
    expect(reason).toContain(salvageOf(user, at + 1));
  }
  expect(readFileSync(join(salvageOf(user, 1), 'a.local'), 'utf8')).toBe('right\n');
  expect(execFileSync('git', ['-C', salvageOf(user, 2), 'show', 'side:side.txt'], { encoding: 'utf8' })).toBe('work\n');
});

test('litter, and what setup or verify wrote, stay out of every commit, and are listed', async () => {
  const files = {
    lock: 'old\n',
    'check.sh': 'date > coverage.out; [ ! -e ugly.txt ] || echo pretty > ugly.txt',
    '.sluice.toml': 'setup = "echo new > lock"\nverify = "sh check.sh"\n',
  };
  const litter = `echo KEY=1 > .env; mkdir -p node_modules/a web/node_modules; echo > node_modules/a/i.js; echo > web/node_modules/i.js
    head -c 30000000 /dev/zero > core; ln -s /etc/passwd users`;
  const scripts = [
    `${litter}; sh check.sh`,
    `${litter}; echo > more.txt; git add -A; git commit -qm Everything; git rm -q .env; git commit -qm Tidy`,
    // A formatter rewrites this, which does not make it verify's.
    'echo ugly > ugly.txt; git stash -qu -- ugly.txt; git stash apply -q',
  ];
  const repo = await backlog(forge, scripts.length, { files });
  const { user, drain } = await scene(forge, (call) => `${scripts[call.issue - 1]}; ${fixes(call)}`);
  expect(numbers((await drain([repo])).json.done)).toEqual([1, 2, 3]);

  const sh = cloneOf(forge, user, repo);
  const everCommitted = (issue: number) => sh(`git log --format= --name-only main..origin/${branchOf(issue)} | sort`);
  expect([1, 2, 3].map(everCommitted)).toEqual(['fix-1.txt', 'fix-2.txt\nmore.txt', 'fix-3.txt\nugly.txt']);
  for (const name of [
    '.env (local',
    'node_modules (',
    'core (a core',
    'users (a link to /etc/passwd',
    'coverage.out (',
    'lock (',
  ])
    expect(logsOf(user)).toContain(name);
  expect((await repo.pulls()).find(({ branch }) => branch === branchOf(1))!.body).toContain('.env (local settings)');
  const archive = user.inRunners('salvage').find((path) => /-1-work-.*tar$/.test(path))!;
  expect(execFileSync('tar', ['-xOf', archive, './.env'], { encoding: 'utf8' })).toBe('KEY=1\n');
  expect(existsSync(salvageOf(user, 3))).toBe(true);
});

test("commits are by Sluice's account with a trailer, both of which can be set, and colours hide no outcome", async () => {
  const repo = await backlog(forge, 1);
  const coloured = says('\u001B[1;32mWARD-OUTCOME:\u001B[0m \u001B[32mdone\u001B[0m - Add a greeting');
  const { user, drain } = await scene(forge, ({ issue }) => `echo hello > ${issue}.txt; ${coloured}`);
  const sh = cloneOf(forge, user, repo);
  const commitOf = (issue: number) => sh(`git fetch -q; git log -1 --format='%an <%ae>%n%B' origin/${branchOf(issue)}`);

  await drain([repo], '--model', 'm1');
  expect(commitOf(1)).toBe('acme <acme@noreply.127.0.0.1>\nAdd a greeting (#1)\n\nAssisted-by: command (m1)');
  const issue = await repo.openIssue({ title: 'Issue 3', labels: ['headless'] });
  await drain([repo], '--commit-author', 'Night Shift <night@example.com>', '--commit-trailer', '');
  expect(commitOf(issue)).toBe('Night Shift <night@example.com>\nAdd a greeting (#3)');
});

test("the repository's commit hooks run in the sandbox, and their refusal goes back to the agent", async () => {
  const files = {
    'commit-msg': `#!/bin/sh\ngrep -q '^fix: ' "$1" || { echo 'Subjects begin with "fix: ".'; exit 1; }\n`,
    '.sluice.toml': 'setup = "cp commit-msg .git/hooks; chmod +x .git/hooks/commit-msg"\n',
  };
  const repo = await backlog(forge, 2, { files });
  const { user, agents, drain } = await scene(forge, (call) =>
    call.nth === 1 ? fixes(call) : `git commit -qm 'fix: it'; ${done()}`,
  );
  expect(numbers((await drain([repo], '--max-parallel', '1')).json.done)).toEqual([1, 2]);
  expect(agents.calls.filter(({ prompt }) => prompt.includes('Subjects begin with'))).toHaveLength(2);
  expect(cloneOf(forge, user, repo)(`git log --format=%s main..origin/${branchOf(2)}`)).toBe('fix: it');
});
