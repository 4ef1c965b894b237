// A stage that writes code. Whatever the agent says, its commits are gathered and `verify` is the runner's own.
import pLimit from 'p-limit';
import type { PromptContext } from '../../src/protocol/job.ts';
import { shortKey } from '../../src/protocol/keys.ts';
import { outcomeOf } from '../../src/protocol/outcome.ts';
import { clip, messageOf, oneLine } from '../../src/protocol/text.ts';
import type { WorkCheck } from '../harness/harness.ts';
import type { Ran } from '../workspace/shell.ts';
import { type Committed, Workspace } from '../workspace/workspace.ts';
import type { Job } from './environment.ts';
import { filesOf } from './journal.ts';
import type { Prepared } from './prepare.ts';
import { CANCELLED, crashed, resultOf, SANDBOX_DIED, type StageWork } from './results.ts';

export function changeStage(job: Job, { environment, checkout }: Prepared, { issue }: PromptContext): StageWork {
  const { order, files } = job;
  const { spec } = order;
  if (!checkout || !issue || !spec.key) throw new Error(`The ${spec.stage} stage needs an issue and a checkout`);
  const workspace = new Workspace(environment.sandbox, checkout);
  const message = `${clip(oneLine(issue.title), 72) || 'Change'} (${shortKey(spec.key)})`;
  const agentEnded = new AbortController();
  const inTurn = pLimit(1);
  let lastVerify: { head: string; ran: Ran } | null = null;

  const hasChange = (commit: Committed): commit is Extract<Committed, { kind: 'committed' }> =>
    commit.kind === 'committed' &&
    (spec.hasPull ? commit.changed || (spec.conflicted && commit.head !== checkout.start) : commit.differsFromBase);

  /** Null if there is no `verify`. One commit is verified once. */
  async function verify(head: string, signal: AbortSignal): Promise<Ran | null> {
    if (!environment.verifyCommand) return null;
    if (lastVerify?.head === head && lastVerify.ran.code === 0) return lastVerify.ran;
    lastVerify = { head, ran: await environment.run('verify', environment.verifyCommand, { signal }) };
    if (!environment.sandbox.died()) await workspace.ignoreGenerated();
    return lastVerify.ran;
  }

  async function check(): Promise<WorkCheck> {
    const commit = await workspace.commit(message);
    if (commit.kind === 'problem') return { ok: false, problem: commit.problem };
    // An agent that finds nothing to change is not pressed to invent something. The workflow parks its issue.
    const ran = hasChange(commit) ? await verify(commit.head, AbortSignal.any([job.signal, agentEnded.signal])) : null;
    return !ran || ran.code === 0 ? { ok: true } : { ok: false, problem: environment.explain('verify', ran, 6000) };
  }

  const gather: StageWork['conclude'] = async ({ ending }) => {
    const result = resultOf(ending, checkout.start);
    const commit = await workspace.commit(message);
    const claimsDone = result.kind === 'answered' && result.outcome?.status === 'done';
    if (commit.kind === 'problem') {
      const outcome = outcomeOf('failed', 'The agent said done, but its work cannot be committed');
      return { result: claimsDone ? { ...result, outcome, detail: commit.problem } : result, unsaved: true };
    }
    if (!hasChange(commit)) return { result };

    // Bundled first, so that nothing which `verify` does can alter what is pushed.
    const bundled = await workspace.bundle(filesOf(order.folder).bundle);
    const delivery = bundled
      ? { start: checkout.start, base: checkout.base.sha, protectedPaths: files?.config.protected_paths ?? [] }
      : null;
    if (result.kind !== 'answered') return { result, delivery };
    // With no new commit, the change is what an earlier attempt pushed.
    if (!bundled) result.change = { head: commit.head, fate: 'pushed', protectedPaths: [] };
    result.pullTemplate = files?.pullTemplate ?? null;

    const ran = claimsDone ? await verify(commit.head, job.signal) : null;
    if (ran && job.signal.aborted) return { result: CANCELLED, delivery };
    if (ran) result.verify = ran.code === 0 ? 'passed' : 'failed';
    if (ran && ran.code !== 0) result.detail = environment.explain('verify', ran, 600);
    return { result, delivery };
  };

  return {
    expects: {
      kind: 'change',
      issue: { key: spec.key, title: issue.title },
      verify: environment.verifyCommand,
      check: () => inTurn(check),
    },
    async conclude(ran) {
      agentEnded.abort();
      try {
        const output = await inTurn(gather, ran);
        const { result } = output;
        const unjudged = environment.sandbox.died() && result.kind === 'answered' && result.verify !== 'passed';
        return unjudged ? { ...output, result: SANDBOX_DIED } : output;
      } catch (error) {
        return { result: crashed(messageOf(error)), unsaved: true };
      }
    },
  };
}
