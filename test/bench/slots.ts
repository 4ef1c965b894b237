// How well slots are kept busy.
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startFleet } from '../e2e/fleet.ts';
import { startGitea } from '../support/gitea.ts';
import { PODMAN_ENV, testImage } from '../support/podman.ts';
import { newUser, type User } from '../support/user.ts';
import { filesOf, headless, onGitHub, percentile, scopeOf, spansIn, timedAgent, until } from './common.ts';

const run = promisify(execFile);
const PEER = join(import.meta.dirname, 'peer');
const AGENTS = 8;

const medianGap = (spans: { began: number; ended: number }[]) =>
  percentile(
    spans.slice(1).map(({ began }, at) => began - spans[at]!.ended),
    50,
  );

/** Drains, and gives each agent's span. Fails unless every issue got its pull request. */
async function drain(user: User, repo: { url: string }, forge: string, count: number, flags: string[]) {
  const args = [
    'drain',
    '--repo',
    repo.url,
    '--forge',
    forge,
    '--harness',
    'command',
    '--limit',
    '1000',
    '--max-open-prs',
    '1000',
    '--json',
    ...flags,
  ];
  const { json, stderr } = await user.sluice(args, PODMAN_ENV);
  if (json.done.filter(({ pr }) => pr).length !== count) throw new Error(stderr);
  return spansIn((await user.sluice(['export'])).stdout);
}

function sluiceGap(files: number, seconds: number, flags: string[]) {
  return onGitHub(async (forge, user) => {
    const repo = await forge.createRepo({ files: filesOf(files) });
    repo.seedIssues(AGENTS, headless);
    return medianGap(
      await drain(user, repo, 'github', AGENTS, [
        '--max-parallel',
        '1',
        '--agent-command',
        timedAgent(seconds),
        ...flags,
      ]),
    );
  });
}

function peerGap(files: number, seconds: number) {
  return onGitHub(async (forge, user) => {
    const repo = await forge.createRepo({ files: filesOf(files) });
    const [clone, times] = [join(user.folder, 'clone'), join(user.folder, 'times')];
    const env = { PATH: process.env.PATH, HOME: user.home };
    await run('git', ['clone', '-q', repo.cloneUrl.replace('//', `//x:${forge.token}@`), clone], { env });
    await run(process.execPath, [join(PEER, 'run.js'), clone, timedAgent(seconds, `>> ${times}`), String(AGENTS)], {
      env,
    });
    return medianGap(spansIn(readFileSync(times, 'utf8')));
  });
}

export async function handOver() {
  if (!existsSync(join(PEER, 'node_modules'))) await run('npm', ['ci', '--ignore-scripts'], { cwd: PEER });
  const rows = [];
  for (const [files, seconds] of [
    [50, 3],
    [5000, 3],
    [50_000, 5],
  ] as const) {
    const peer = await peerGap(files, seconds);
    const [none, host] = [
      await sluiceGap(files, seconds, ['--sandbox', 'none']),
      await sluiceGap(files, seconds, ['--sandbox', 'host']),
    ];
    rows.push({
      files,
      'sandcastle ms': peer,
      'sluice ms': none,
      ratio: Number((none / peer).toFixed(2)),
      'host sandbox ms': host,
    });
  }
  return rows;
}

/** The same measure where nothing was tuned for it. */
export async function handOverElsewhere() {
  const container = await sluiceGap(50, 3, ['--sandbox', 'container', '--engine', 'podman', '--image', testImage()]);
  const forge = await startGitea();
  const user = newUser(forge.env);
  try {
    const repo = await forge.createRepo({ files: filesOf(50) });
    for (let n = 0; n < AGENTS; n++) await repo.openIssue({ title: `Issue ${n}`, ...headless() });
    const gitea = medianGap(
      await drain(user, repo, 'forgejo', AGENTS, ['--max-parallel', '1', '--agent-command', timedAgent(3)]),
    );
    return [{ 'container sandbox ms': container, 'on Gitea ms': gitea }];
  } finally {
    await user.close();
    await forge.stop();
  }
}

/** From one stage's agent to the next stage's, on the same issue. That workspace cannot be prepared ahead. */
export function stageToStage() {
  return onGitHub(async (forge, user) => {
    const repo = await forge.createRepo({ files: filesOf(50) });
    repo.seedIssues(1, headless);
    const answer = '{"decision":"fix","reason":"x","verdict":"approve","no_proof_reason":"x"}';
    const agent = `${timedAgent(1)}; echo '${answer}'`;
    await drain(user, repo, 'github', 1, ['--workflow', 'gated', '--agent-command', agent]);
    return [
      {
        'median ms': medianGap(
          spansIn(
            user
              .inRunners('logs')
              .map((log) => readFileSync(log, 'utf8'))
              .join(),
          ),
        ),
      },
    ];
  });
}

export function slotUse() {
  const [issues, slots] = [100, 4];
  return onGitHub(async (forge, user) => {
    const repo = await forge.createRepo({ files: filesOf(50) });
    repo.seedIssues(issues, headless);
    forge.fault = () => ({ delayMs: 50 });
    const spans = await drain(user, repo, 'github', issues, [
      '--max-parallel',
      String(slots),
      '--agent-command',
      timedAgent(5),
    ]);
    const busy = spans.reduce((sum, { began, ended }) => sum + ended - began, 0);
    const whole = Math.max(...spans.map(({ ended }) => ended)) - spans[0]!.began;
    return [{ 'slot use %': Number(((100 * busy) / (slots * whole)).toFixed(1)) }];
  });
}

export function wakeUp() {
  return onGitHub(async (forge, user) => {
    const repo = await forge.createRepo({ files: filesOf(50) });
    user.env.SLUICE_WEBHOOK_SECRET = 'a-secret-for-webhooks';
    user.configure(scopeOf([repo.url], 'every = "1h"\nmax_open_prs = 1000'));
    const fleet = await startFleet(user);
    await fleet.addRunner('one', ['--agent-command', timedAgent(0)]);
    async function latency(announce: () => Promise<unknown>) {
      const number = await repo.openIssue({ title: 'New' });
      await new Promise((resolve) => setTimeout(resolve, 500));
      const arrived = Date.now();
      await repo.label(number, ['headless']);
      await announce();
      // Asking for the status would itself take time from the start.
      await new Promise((resolve) => setTimeout(resolve, 1000));
      await until(async () => (await fleet.client('story', { issue: String(number) })).issue.state === 'done');
      const { events, issue } = await fleet.client('story', { issue: String(number) });
      // A kick also reads each open pull request again, so each sample begins with none.
      await repo.merge(issue.pr!);
      await announce();
      return spansIn(JSON.stringify(events))[0]!.began - arrived;
    }
    const row = async (by: string, announce: () => Promise<unknown>) => {
      const samples = [];
      for (let n = 0; n < 20; n++) samples.push(await latency(announce));
      return { by, 'median ms': percentile(samples, 50), 'p95 ms': percentile(samples, 95) };
    };
    const kick = () => fleet.client('kick', { name: 'core' });
    await latency(kick);
    const kicked = await row('kick', kick);
    await fleet.client('registerWebhook', { repo: repo.url, url: fleet.url });
    return [kicked, await row('webhook', async () => {})];
  });
}
