// A runner that speaks the real protocol and has no processes: its agents are functions.
import type { StartPermit, JobSpec, Lease } from '../../src/protocol/job.ts';
import { Refusal } from '../../src/protocol/refusal.ts';
import { writesCode } from '../../src/protocol/vocabulary.ts';
import type { Client } from '../../runner/system/client.ts';
import { newSha, type Repo } from './forge.ts';

export interface Work extends Lease {
  grant?: StartPermit;
  /** The branch's tip when the workspace was made. */
  start: string | undefined;
  result?: Record<string, unknown>;
  cancelled?: boolean;
}

/** Gives a result, or null to go on working. A writing stage's `change: true` is pushed. */
export type Agent = (work: Work) => Record<string, unknown> | null;

export const BASE = 'b'.repeat(40);
export const answer = (value: unknown, more = {}) => ({ kind: 'answered', answer: value, ...more });
export const outcome = (status: string, more = {}) => ({
  kind: 'answered',
  outcome: { status, summary: `It is ${status}.`, retrospective: '' },
  ...more,
});
export const record = (costUsd: number | null, more = {}) => ({
  harness: 'claude',
  model: null,
  mode: 'managed',
  modeReason: '',
  session: null,
  objective: null,
  nativeStatus: null,
  terminalReason: '',
  turns: 1,
  lastTurn: null,
  evaluatorReasons: [],
  tokenBudget: 1,
  costIsEstimate: false,
  elapsedMs: 1,
  tokens: 1000,
  costUsd,
  ...more,
});
export const REJECTION = answer({ verdict: 'reject', findings: [{ severity: 'high', issue: 'It is wrong.' }] });

export function usual({ spec: { kind, stage }, grant }: Pick<Work, 'spec' | 'grant'>) {
  if (kind === 'publish') return { kind: 'answered', change: true };
  if (kind === 'triage') {
    const verdict = { tier: 'P2', mode: 'headless', score: 50, reason: 'It is clear.' };
    return answer({ issues: grant!.brief.untriaged.map(({ number }) => ({ number, ...verdict })) });
  }
  if (writesCode(stage)) return outcome('done', { change: true });
  if (stage === 'investigate') return answer({ decision: 'fix', reason: 'It is real.' });
  return answer({ verdict: 'approve', no_proof_reason: 'Only docs changed.' });
}

export class Runner {
  jobs: Work[] = [];
  info = {
    id: crypto.randomUUID(),
    slots: 2,
    tags: [] as string[],
    harnesses: ['claude'],
    triages: false,
    owners: [] as string[],
    sandbox: 'host',
    notices: [],
  };
  agent: Agent = usual;
  /** Every job that it was granted a slot for, and every result that the Worker accepted. */
  readonly started: Work[] = [];
  readonly accepted: Work[] = [];
  readonly client: Client;
  readonly #repoOf: (spec: JobSpec) => Repo;
  #logged = 0;
  #claimToken = crypto.randomUUID();

  constructor(client: Client, repoOf: (spec: JobSpec) => Repo) {
    this.client = client;
    this.#repoOf = repoOf;
  }

  get running() {
    return this.jobs.filter(({ grant, result }) => grant && !result);
  }

  async claim() {
    const lined = this.jobs.filter(({ result }) => !result).length;
    const want = lined < this.info.slots ? 'now' : lined < 2 * this.info.slots ? 'next' : 'better';
    const { lease } = await this.client('claim', {
      runner: this.info,
      token: this.#claimToken,
      holding: this.jobs.map(({ job }) => job),
      want,
    });
    this.#claimToken = crypto.randomUUID();
    if (lease) this.jobs.push({ ...lease, start: this.#repoOf(lease.spec).branches.get(lease.spec.branch!) });
    return lease !== null;
  }

  async heartbeat(text?: string) {
    const { jobs } = this;
    const told = await this.client('heartbeat', {
      runner: this.info,
      jobs: jobs.map(({ job, token, grant }) => ({
        job,
        token,
        log: grant && text && { offset: this.#logged++, text },
      })),
    });
    for (const work of jobs) {
      work.cancelled ||= told.cancelled.includes(work.job);
      if (told.void.includes(work.job) || (work.cancelled && !work.grant)) this.#drop(work);
    }
  }

  /** Takes one job one call further. False if it has to wait. */
  async advance(work: Work) {
    const { job, token, spec } = work;
    try {
      if (!work.grant) {
        if (this.running.length >= this.info.slots) return false;
        work.grant = (await this.client('start', { job, token })).grant ?? undefined;
        if (work.grant) this.started.push(work);
        return work.grant !== undefined;
      }
      const interrupted = { kind: 'unavailable', cause: 'interrupted', reason: 'someone pushed first.' };
      if (!work.result) {
        const result = work.cancelled ? { kind: 'cancelled' } : this.agent(work);
        if (!result) return false;
        const { cancelled } = await this.client('finish', {
          job,
          token,
          usage: result.record ?? { tokens: 0, costUsd: null },
        });
        const repo = this.#repoOf(spec);
        const raced = repo.branches.get(spec.branch!) !== work.start;
        if (result.change === true && (cancelled || raced))
          work.result = { ...(cancelled ? { kind: 'cancelled' } : interrupted), goal: result.goal };
        else {
          const change =
            result.change === true
              ? { head: repo.push(spec.branch!, spec.approvedHead ?? newSha()), fate: 'pushed', protectedPaths: [] }
              : result.change;
          work.result = { checkedOut: work.start ?? BASE, ...result, change };
        }
        return true;
      }
      await this.client('report', { job, token, result: work.result });
      this.accepted.push(work);
    } catch (error) {
      if (!(error instanceof Refusal && error.code === 'lease-void')) throw error;
    }
    this.#drop(work);
    return true;
  }

  /** Does everything that it can do now. True if there was anything. */
  async work() {
    let progress = false;
    if (this.jobs.length > 0) await this.heartbeat();
    while (await this.claim()) progress = true;
    const inOrder = this.jobs.toSorted(
      (a, b) => Number(!a.grant) - Number(!b.grant) || a.urgency - b.urgency || a.job - b.job,
    );
    for (const work of inOrder) progress = (await this.advance(work)) || progress;
    return progress;
  }

  #drop(work: Work) {
    this.jobs = this.jobs.filter((each) => each !== work);
  }
}
