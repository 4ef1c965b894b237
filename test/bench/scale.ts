// Large backlogs, many runners, and each interface that people call.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { SLUICE_BIN } from '../../runner/system/assets.ts';
import { connect } from '../../runner/system/client.ts';
import { pidsOf, residentMb, startFleet } from '../e2e/fleet.ts';
import type { TestGitHub } from '../support/github/index.ts';
import type { User } from '../support/user.ts';
import { headless, onGitHub, percentile, sample, scopeOf, timed, until } from './common.ts';

async function serve(forge: TestGitHub, user: User, repos: number, issuesEach: number, more = '') {
  for (let n = 0; n < repos; n++)
    (await forge.createRepo({ files: {} })).seedIssues(issuesEach, (at) => ({ labels: ['headless', `P${at % 5}`] }));
  user.configure(scopeOf([`${forge.origin}/${forge.owner}/*`], `every = "1h"\n${more}`));
  const fleet = await startFleet(user);
  const workerd = pidsOf(user, 'workerd')[0]!;
  let peakMb = 0;
  const syncMs = await timed(() =>
    until(async () => ((peakMb = Math.max(peakMb, residentMb(workerd))), !(await fleet.scope()).syncing), 100),
  );
  return { fleet, syncMs, peakMb };
}

export async function firstSync() {
  const rows = [];
  for (const issues of [10_000, 100_000]) {
    const { syncMs, peakMb } = await onGitHub((forge, user) => serve(forge, user, 1, issues));
    rows.push({ issues, seconds: Number((syncMs / 1000).toFixed(1)), 'workerd peak MB': Math.round(peakMb) });
  }
  return rows;
}

const info = () => ({
  id: randomUUID(),
  slots: 1,
  tags: [],
  harnesses: ['command'],
  triages: false,
  owners: [],
  sandbox: 'none',
  notices: [],
});

/** Claim, start, finish and report, with the dispatch, reservation and outcome comment that the Worker adds. */
export function jobCycles() {
  const [runners, seconds] = [200, 30];
  return onGitHub(async (forge, user) => {
    const limits = 'max_parallel = 200\ndaily_budget_usd = 1e9\ndaily_token_budget = 1000000000000';
    const { fleet } = await serve(forge, user, 1000, 100, limits);
    const { token } = await fleet.client('createToken', { name: 'fleet' });
    const client = connect({ url: fleet.url, token });
    const claim = (runner: object) => client('claim', { runner, token: randomUUID(), holding: [], want: 'now' });
    await until(async () => (await fleet.client('issues', { ready: true, limit: 200 })).issues.length === 200, 500);
    const claims = await sample(100, () => claim(info()).then(({ lease }) => client('giveBack', lease)));

    const ends = Date.now() + seconds * 1000;
    const pause = () => new Promise((resolve) => setTimeout(resolve, 1000));
    // The repositories have no commits, so each job ends as blocked: one write fewer than a pull request takes.
    const result = {
      kind: 'answered',
      checkedOut: null,
      outcome: { status: 'blocked', summary: 'No.', retrospective: '' },
    };
    async function work() {
      for (const runner = info(); Date.now() < ends;) {
        const { lease } = await claim(runner);
        if (!lease) await pause();
        else {
          while (!(await client('start', lease)).grant) await pause();
          await client('finish', { ...lease, usage: { tokens: 1, costUsd: 0 } });
          await client('report', { ...lease, result });
        }
      }
    }
    const outcomes = () =>
      forge.requests.filter(({ method, path }) => method === 'POST' && path.endsWith('/comments')).length / 2;
    const ms = await timed(async () => {
      await Promise.all(Array.from({ length: runners }, work));
      await until(async () => outcomes() >= (await fleet.scope()).states.blocked, 250);
    });
    return [
      {
        'cycles/s': Number((outcomes() / (ms / 1000)).toFixed(1)),
        'idle claim and give-back p95 ms': percentile(claims, 95),
      },
    ];
  });
}

async function timeInterfaces(forge: TestGitHub, user: User, repos: number, issuesEach: number) {
  const { fleet } = await serve(forge, user, repos, issuesEach);
  const { adminToken } = user.worker();
  const login = await fetch(`${fleet.url}/login`, {
    method: 'POST',
    redirect: 'manual',
    headers: { origin: fleet.url },
    body: new URLSearchParams({ token: adminToken }),
  });
  const cookie = login.headers
    .getSetCookie()
    .map((each) => each.split(';')[0])
    .join('; ');
  const get = (path: string) => async () => {
    const response = await fetch(fleet.url + path, {
      redirect: 'manual',
      headers: { cookie, authorization: `Bearer ${adminToken}` },
    });
    if (response.status !== 200) throw new Error(`${path} answered ${response.status}`);
    await response.text();
  };
  const cli =
    (...args: string[]) =>
    async () => {
      const { code, stderr } = await user.sluice(args);
      if (code !== 0) throw new Error(stderr);
    };
  const mcp = new Client({ name: 'bench', version: '0' });
  await mcp.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [SLUICE_BIN, 'mcp', '--state-dir', user.stateDir],
      env: { HOME: user.home },
    }),
  );
  const [first] = (await fleet.client('issues', {})).issues;

  const calls = {
    'HTTP status': get('/v1/status'),
    'HTTP queue': get('/v1/issues'),
    'HTTP queue, last page': get(`/v1/issues?offset=${repos * issuesEach - 50}`),
    'HTTP metrics': get('/metrics'),
    'dashboard overview': get('/'),
    'dashboard backlog': get('/backlog'),
    'dashboard issue': get(`/issues/${first!.id}`),
    'dashboard runners': get('/runners'),
    'MCP queue': () =>
      mcp
        .callTool({ name: 'queue', arguments: {} })
        .then(({ isError }) => isError && Promise.reject(new Error('MCP failed'))),
    'CLI queue': cli('queue'),
    'CLI show': cli('show', `${first!.repo}#${first!.number}`),
  };
  const p95: Record<string, number> = {};
  for (const [name, call] of Object.entries(calls)) p95[name] = percentile((await sample(23, call)).slice(3), 95);
  await mcp.close();
  return p95;
}

export async function interfaces() {
  const small = await onGitHub((forge, user) => timeInterfaces(forge, user, 1, 100));
  const large = await onGitHub((forge, user) => timeInterfaces(forge, user, 1000, 100));
  return Object.keys(small).map((call) => ({
    call,
    '100 issues, p95 ms': small[call],
    '100,000 issues, p95 ms': large[call],
  }));
}

export function startUp() {
  return onGitHub(async (forge, user) => {
    (await forge.createRepo({ files: {} })).seedIssues(100, headless);
    await serve(forge, user, 0, 0);
    const env = { HOME: user.home, SLUICE_STATE_DIR: user.stateDir };
    const median = async (...args: string[]) =>
      percentile(await sample(21, () => promisify(execFile)(process.execPath, args, { env })), 50);
    const [bare, help, status] = [
      await median('-e', '0'),
      await median(SLUICE_BIN, '--help'),
      await median(SLUICE_BIN, 'status'),
    ];
    return Object.entries({ 'node -e 0': bare, '--help': help, status }).map(([command, ms]) => ({
      command,
      ms,
      ratio: Number((ms / bare).toFixed(1)),
    }));
  });
}
