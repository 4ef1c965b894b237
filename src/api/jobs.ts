// What runners call.
import { and, sql } from 'drizzle-orm';
import { end, leaseVoid, start } from '../drain/jobs.ts';
import { ForgeError } from '../forge/error.ts';
import { loadSites } from '../ledger/cases.ts';
import { claim, heartbeat, holds, leasedJob, stillAbandoned, unlease } from '../ledger/leases.ts';
import { jobs, LOG_SPAN } from '../ledger/schema.ts';
import { LEASE_MS } from '../protocol/job.ts';
import { Refusal } from '../protocol/refusal.ts';
import type { Handlers } from './handler.ts';

export const jobHandlers: Handlers<'claim' | 'heartbeat' | 'start' | 'finish' | 'report' | 'giveBack' | 'gitToken'> = {
  async claim(run, input, name) {
    const { ledger, now } = run;
    const { lease, abandoned } = await claim(ledger, { name, advert: input.runner }, input, now);
    for (const held of abandoned) {
      const job = await leasedJob(ledger, held);
      const fence = stillAbandoned(held, input.runner.id, now);
      if (job)
        await end(
          run,
          job,
          { kind: 'lost', record: null, goal: job.goal, change: null },
          { fence, taker: input.runner.id },
        );
    }
    return { lease };
  },

  async heartbeat({ ledger, now }, input, name) {
    const live = await heartbeat(ledger, { name, advert: input.runner }, input.jobs, now);
    return {
      cancelled: live.filter(({ cancelled }) => cancelled).map(({ id }) => id),
      void: input.jobs.map(({ job }) => job).filter((job) => !live.some(({ id }) => id === job)),
    };
  },

  start: async (run, input) => ({ grant: await start(run, input, input.behind) }),

  async finish({ ledger, now, pending }, input) {
    // The slot goes back only together with what it cost, or the day's budget would lose sight of that.
    const used =
      input.usage && ({ state: 'finishing', usd: input.usage.costUsd ?? 0, tokens: input.usage.tokens } as const);
    const [job] = await ledger.db
      .update(jobs)
      .set({ leasedUntil: now + LEASE_MS, ...used })
      .where(and(holds(input), sql`state IN ('running', 'finishing')`))
      .returning({ cancelled: jobs.cancelled });
    if (!job) throw leaseVoid();
    if (used) pending.rings.add('work');
    return job;
  },

  async report(run, input) {
    const { result, log } = input;
    const job = await leasedJob(run.ledger, input);
    if (!job) throw leaseVoid();
    if (job.state === 'ended') return {};
    if (job.state === 'leased' && result.kind === 'answered')
      throw new Refusal('conflict', 'A job that never started has no answer.');
    const also = log
      ? [sql`INSERT OR REPLACE INTO logs (position, text) VALUES (${job.id * LOG_SPAN + log.offset}, ${log.text})`]
      : [];
    const ended = await end(run, job, result, { fence: holds(input), also });
    // Not ended by this call: either by a repeat of it, or by a takeover.
    if (!ended && (await leasedJob(run.ledger, input))?.state !== 'ended') throw leaseVoid();
    return {};
  },

  async giveBack({ ledger, pending }, input) {
    await ledger.db.run(unlease(holds(input)));
    pending.rings.add('work');
    return {};
  },

  async gitToken(run, input) {
    const job = await leasedJob(run.ledger, input);
    const [site] = job && job.state !== 'ended' ? await loadSites(run.ledger, [job.repoId]) : [];
    if (!site) throw leaseVoid();
    try {
      return (await run.api(site).gitToken()) ?? { token: null, expiresAt: null };
    } catch (error) {
      if (!(error instanceof ForgeError)) throw error;
      // A runner asks again after `forge`, and gives up after `conflict`.
      throw new Refusal(
        ['outage', 'rate-limited', 'moved'].includes(error.fault) ? 'forge' : 'conflict',
        error.message,
      );
    }
  },
};
