// What runners call.

import { HostError } from '../host/error.ts';
import { loadRepos } from '../ledger/context.ts';
import { claim, confirmLease, giveBack, heartbeat, holds, leasedJob, stillAbandoned } from '../ledger/leases.ts';
import { appendLogEnd } from '../ledger/logs.ts';
import { leaseVoid, Refusal } from '../protocol/refusal.ts';
import { endJob } from '../reconcile/job-results.ts';
import { startJob } from '../scheduler/start.ts';
import type { Handlers } from './handler.ts';

export const jobHandlers: Handlers<'claim' | 'heartbeat' | 'start' | 'finish' | 'report' | 'giveBack' | 'gitToken'> = {
  async claim(run, input, name) {
    const { ledger, now } = run;
    const { lease, abandoned } = await claim(ledger, { name, info: input.runner }, input, now);
    for (const lost of abandoned) {
      const job = await leasedJob(ledger, lost);
      const fence = stillAbandoned(lost, input.runner.id, now);
      if (job)
        await endJob(
          run,
          job,
          { kind: 'lost', record: null, goal: job.goal, change: null },
          { fence, taker: input.runner.id },
        );
    }
    return { lease };
  },

  async heartbeat({ ledger, now }, input, name) {
    const live = await heartbeat(ledger, { name, info: input.runner }, input.jobs, now);
    return {
      cancelled: live.filter(({ cancelled }) => cancelled).map(({ id }) => id),
      void: input.jobs.map(({ job }) => job).filter((job) => !live.some(({ id }) => id === job)),
    };
  },

  start: (run, input) => startJob(run, input, input.behind),

  async finish({ ledger, now, pending }, input) {
    const job = await confirmLease(ledger, input, input.usage, now);
    if (!job) throw leaseVoid();
    if (input.usage) pending.signals.add('work');
    return job;
  },

  async report(run, input) {
    const { result, log } = input;
    const job = await leasedJob(run.ledger, input);
    if (!job) throw leaseVoid();
    if (job.state === 'ended') return {};
    if (job.state === 'leased' && result.kind === 'answered')
      throw new Refusal('conflict', 'A job that never started has no answer.');
    const also = log ? [appendLogEnd(job.id, log)] : [];
    const ended = await endJob(run, job, result, { fence: holds(input), also });
    // Not ended by this call: either by a repeat of it, or by a takeover.
    if (!ended && (await leasedJob(run.ledger, input))?.state !== 'ended') throw leaseVoid();
    return {};
  },

  async giveBack({ ledger, pending }, input) {
    await giveBack(ledger, input);
    pending.signals.add('work');
    return {};
  },

  async gitToken(run, input) {
    const job = await leasedJob(run.ledger, input);
    const [context] = job && job.state !== 'ended' ? await loadRepos(run.ledger, [job.repoId]) : [];
    if (!context) throw leaseVoid();
    try {
      return (await run.forgeRepo(context).gitToken()) ?? { token: null, expiresAt: null };
    } catch (error) {
      if (!(error instanceof HostError)) throw error;
      // A runner asks again after `forge`, and gives up after `conflict`.
      throw new Refusal(
        ['outage', 'rate-limited', 'moved'].includes(error.fault) ? 'forge' : 'conflict',
        error.message,
      );
    }
  },
};
