import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { filesOf, readJournal } from '../../runner/job/journal.ts';
import { processesWith, serve, uniqueSeconds } from '../runner/sandbox/machine.ts';
import { done, writes } from '../support/agents.ts';
import type { TestForge, TestRepo } from '../support/forge.ts';
import { startGitea } from '../support/gitea.ts';
import { DONE } from '../support/model.ts';
import { containers, postgresBin } from '../support/podman.ts';
import type { User } from '../support/user.ts';
import { VENDOR_BIN } from '../support/vendors.ts';
import { backlog, numbers, scene } from './scene.ts';
import { commits, sandboxFlags, vendorScene } from './vendors.ts';

let forge: TestForge;
beforeAll(async () => void (forge = await startGitea()));
afterAll(() => forge.stop());

const containersOf = (repo: TestRepo) => containers().filter((name) => name.includes(`-${repo.name}-issue-`));
const commandAgent = (script: string) => ['--harness', 'command', '--agent-command', script];

/** An npm registry with one package, `answer`, for those who have the token. */
async function privateRegistry(user: User, token: string) {
  const folder = join(user.home, 'package');
  mkdirSync(folder);
  const manifest = { name: 'answer', version: '1.0.0' };
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  writeFileSync(join(folder, 'index.js'), 'module.exports = 42;');
  const tarball = execFileSync('tar', ['-cz', '-C', user.home, 'package']);
  const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
  const asked: string[] = [];
  const port = await serve(({ url, headers }, response) => {
    if (headers.authorization !== `Bearer ${token}`) return void response.writeHead(401).end();
    asked.push(url!);
    const dist = { tarball: `http://${headers.host}/answer.tgz`, integrity };
    const listing = { name: 'answer', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { ...manifest, dist } } };
    response.end(url === '/answer.tgz' ? tarball : JSON.stringify(listing));
  });
  return { host: `127.0.0.1:${port}`, downloads: () => asked.filter((url) => url === '/answer.tgz').length };
}

const projectFiles = (registry: string) => ({
  'package.json': JSON.stringify({ dependencies: { answer: '1.0.0' } }),
  '.npmrc': `registry=http://${registry}/\n//${registry}/:_authToken=\${NPM_TOKEN}\n`,
  'query.sql': 'select 41',
  'test.js': `const psql = '${postgresBin()}/psql -h localhost -U postgres -Atf query.sql';
require('node:assert').equal(Number(require('node:child_process').execSync(psql)), require('answer'));`,
  '.sluice.toml': `setup = "npm install --no-audit --no-update-notifier"
verify = "node test.js"

[[services]]
name = "postgres"
command = """
  export PATH="${postgresBin()}:$PATH" PGDATA="$(mktemp -d)"
  initdb -U postgres --no-sync && exec postgres -k '' -h 127.0.0.1 -p 5432"""
port = 5432
ready = "${postgresBin()}/pg_isready -h 127.0.0.1"
`,
});

describe.each(['host', 'container'] as const)('%s', (kind) => {
  test('an agent reads no secret, writes nothing outside, and what it plants in git never runs outside', async () => {
    const repo = await backlog(forge, 1);
    const { user } = await scene(forge);
    const [canary, planted] = [join(user.home, 'canary'), join(user.home, 'planted')];
    writeFileSync(canary, 'in the home');
    const agent = `
      { cat ${canary}; find ${user.stateDir} -type f ! -path '*/workspaces/*' ! -path '*/objects/*' -exec cat {} +
        cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline .git/config; } 2>/dev/null | node -p "fs.readFileSync(0).reverse().toString('hex')" > seen.hex
      printf '#!/bin/sh\\ntouch ${planted} || true\\n' > .git/plant; chmod +x .git/plant; .git/plant
      mkdir -p .git/hooks
      for hook in pre-commit post-commit pre-push reference-transaction; do cp .git/plant .git/hooks/$hook; done
      git config core.fsmonitor "$PWD/.git/plant"; git config uploadpack.packObjectsHook "$PWD/.git/plant"
      ${done()}`;

    user.configure(`[scopes.core]\nrepos = ["${repo.url}"]\nharness = "command"\n`);
    const [url] = await user.start(['serve', '--port', '0']).sees(/http:\/\/127\.0\.0\.1:\d+/);
    const token = (await user.sluice(['token', 'create', 'box'])).stdout.trim();
    user.start(['runner', '--url', url, '--agent-command', agent, ...sandboxFlags(user, kind)], {
      SLUICE_RUNNER_TOKEN: token,
    });
    await expect.poll(() => repo.pulls(), { timeout: 90_000 }).toHaveLength(1);

    // Backwards, or a secret in it would have stopped the push.
    const seen = Buffer.from((await repo.file('seen.hex', 'fix/issue-1-issue-1'))!, 'hex')
      .reverse()
      .toString();
    expect(seen).toContain('SLUICE_STAGE=work');
    for (const secret of ['in the home', token, forge.token, user.worker().adminToken])
      expect(seen).not.toContain(secret);
    expect(existsSync(planted)).toBe(false);
  });

  test('cancel ends an agent and its grandchild, and leaves nothing running', async () => {
    const repo = await backlog(forge, 1);
    const { user, target } = await scene(forge);
    const seconds = uniqueSeconds();
    const agent = commandAgent(`trap '' TERM; sh -c 'setsid sleep ${seconds} &'; sleep 600`);
    const draining = user.sluice(['drain', ...target([repo]), ...agent, ...sandboxFlags(user, kind), '--json']);
    await expect.poll(() => processesWith(`sleep\0${seconds}`), { timeout: 90_000 }).toHaveLength(1);

    expect((await user.sluice(['cancel', '1'])).code).toBe(0);
    expect(numbers((await draining).json.blocked)).toEqual([1]);
    expect([processesWith(seconds), containersOf(repo), user.inRunners('jobs')]).toEqual([[], [], []]);
  });

  test('a project that needs a private registry and PostgreSQL gets a verified pull request', async () => {
    const { user, target } = await scene(forge);
    const NPM_TOKEN = 'the-token-of-the-registry';
    const registry = await privateRegistry(user, NPM_TOKEN);
    const repo = await backlog(forge, 1, { files: projectFiles(registry.host) });
    const looksForToken = `{ cat /proc/[0-9]*/environ; grep -rh '' "$HOME" "$TMPDIR"; } | grep -ac 'token-of-the-re[g]istry'`;
    const agent = `! node test.js && ${writes('query.sql', 'select 42')}; ${looksForToken} > found.txt; rm -r ~/.npm; ${done()}`;
    const flags = ['--setup-env', 'NPM_TOKEN', '--allow-host', registry.host, ...sandboxFlags(user, kind)];
    const drain = () =>
      user.sluice(['drain', ...target([repo]), ...commandAgent(agent), ...flags, '--json'], { NPM_TOKEN });

    expect(numbers((await drain()).json.done)).toEqual([1]);
    const [pull] = await repo.pulls();
    expect(pull!.body).not.toMatch(/unverified/i);
    expect(await repo.file('query.sql', pull!.head)).toBe('select 42');
    expect(await repo.file('found.txt', pull!.head)).toBe('0\n');
    expect(await repo.file('node_modules/answer/index.js', pull!.head)).toBeNull();

    // The next job has the package cache, although the first agent deleted its own copy.
    const next = await repo.openIssue({ title: 'Again', labels: ['headless'] });
    expect(numbers((await drain()).json.done)).toContain(next);
    expect(registry.downloads()).toBe(1);
    expect(containersOf(repo)).toEqual([]);
  });
});

test('the container is removed after kill -9 of the job process, and of the engine client', async () => {
  const repo = await backlog(forge, 1);
  const { user, target } = await scene(forge);
  const seconds = uniqueSeconds();
  const agent = commandAgent(`[ $SLUICE_ATTEMPT = 3 ] || sleep ${seconds}$SLUICE_ATTEMPT; echo > fix.txt; ${done()}`);
  const draining = user.sluice(['drain', ...target([repo]), ...agent, ...sandboxFlags(user, 'container'), '--json']);

  const victims = [
    (job: string) => readJournal(job)!.process.pid,
    (job: string) => JSON.parse(readFileSync(join(filesOf(job).cleanupRecords, 'sandbox.json'), 'utf8')).process.pid,
  ];
  for (const [index, pidOf] of victims.entries()) {
    await expect.poll(() => processesWith(`sleep\0${seconds}${index + 1}`), { timeout: 90_000 }).toHaveLength(1);
    const [container] = containersOf(repo);
    const job = user.inRunners('jobs').find((each) => readJournal(each)?.phase === 'running');
    process.kill(pidOf(job!), 'SIGKILL');
    await expect.poll(() => containersOf(repo)).not.toContain(container);
  }
  expect(numbers((await draining).json.done)).toEqual([1]);
  expect([processesWith(seconds), containersOf(repo)]).toEqual([[], []]);
});

test('Claude Code finishes a native goal in the container', async () => {
  const repo = await backlog(forge, 1);
  const { user, drain, history } = await vendorScene(forge, [
    { run: 'ls -A /run > where.txt; printenv TZ > zone.txt' },
    { say: 'That is the first half.' },
    { run: commits('fix.txt') },
    { finish: DONE },
  ]);
  const { json } = await drain(repo, ...sandboxFlags(user, 'container'), '--allow-read', join(VENDOR_BIN, '..'));

  expect(numbers(json.done)).toEqual([1]);
  const { jobs, head } = await history(1);
  expect(jobs).toMatchObject([{ record: { mode: 'native', nativeStatus: 'met' } }]);
  expect(await repo.file('where.txt', head!)).toContain('podman-init');
  expect(await repo.file('zone.txt', head!)).toMatch(/^\S+\n$/);
});
