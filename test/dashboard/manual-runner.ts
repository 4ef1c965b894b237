// A runner whose every step the test takes itself, through the runner API.
import { randomUUID } from 'node:crypto';
import { connect } from '../../runner/system/client.ts';
import { MINUTE } from '../../src/protocol/duration.ts';
import type { RunnerInfo } from '../../src/protocol/job.ts';
import type { TestRepo } from '../support/forge.ts';
import { type Site, until } from './site.ts';

export async function newManualRunner(site: Site, name: string, repos: TestRepo[], info: Partial<RunnerInfo> = {}) {
  const call = connect({ url: site.url, ...(await site.admin('createToken', { name })) });
  const runner: RunnerInfo = {
    id: randomUUID(),
    slots: 4,
    tags: [],
    harnesses: ['claude', 'codex'],
    triages: false,
    owners: [],
    sandbox: 'host',
    notices: [],
    ...info,
  };
  const holding = new Map<number, { job: number; token: string }>();
  const beat = (jobs = [...holding.values()]) => call('heartbeat', { runner, jobs });
  await beat();

  /** Starts the best job that there is. */
  async function take() {
    const claim = { runner, token: randomUUID(), holding: [...holding.keys()], want: 'now' as const };
    const { job, token, spec } = await until('a job', async () => (await call('claim', claim)).lease);
    const held = { job, token };
    holding.set(job, held);
    const { brief } = await until('a slot', async () => (await call('start', held)).grant);
    const repo = repos.find(({ fullName }) => fullName === spec.repo.name)!;
    let offset = 0;

    async function answer(result: object, costUsd = 1) {
      const branches = await repo.branches();
      const checkedOut = branches[spec.branch ?? ''] ?? branches[spec.base]!;
      const record = recordOf(spec.harness, `Resolve ${spec.repo.name}#${spec.issue}, with tests.`, costUsd);
      await call('report', { ...held, result: { kind: 'answered', checkedOut, record, ...result } });
      holding.delete(job);
    }
    const end = (status: string, summary: string, costUsd = 1, more = {}) =>
      answer({ outcome: { status, summary, retrospective: '' }, ...more }, costUsd);

    return {
      name: `${spec.repo.name}#${spec.issue}`,
      repo,
      spec,
      brief,
      answer,
      end,
      async say(text: string, costUsd = 0) {
        const progress = { ...held, log: { offset, text }, usage: { costUsd, tokens: Math.round(costUsd * 210_000) } };
        offset += Buffer.byteLength(text);
        await beat([progress]);
      },
      /** Resolves to the commit. */
      async push(costUsd = 1) {
        const head = await repo.commit(spec.branch!, { [`job-${job}.txt`]: 'A change.\n' });
        const change = { head, fate: 'pushed', protectedPaths: [] };
        await end('done', 'Fixed, with a test that failed before', costUsd, { change, verify: 'passed' });
        return head;
      },
    };
  }
  return { beat, take };
}

const recordOf = (harness: RunnerInfo['harnesses'][number], objective: string, costUsd: number) => ({
  harness,
  objective,
  costUsd,
  tokens: Math.round(costUsd * 210_000),
  model: null,
  mode: 'native' as const,
  modeReason: 'the harness supports goals',
  session: randomUUID(),
  nativeStatus: 'complete',
  terminalReason: 'The goal was met.',
  turns: 14,
  lastTurn: null,
  evaluatorReasons: ['The new test has not been run yet.'],
  tokenBudget: 5_000_000,
  costIsEstimate: false,
  elapsedMs: 6 * MINUTE,
});
