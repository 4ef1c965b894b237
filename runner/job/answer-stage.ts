// A stage that answers in JSON. What it does to its workspace is dropped.
import { ANSWERS, QaVerdict } from '../../src/protocol/answers.ts';
import type { Answered } from '../../src/protocol/result.ts';
import { messageOf, tail } from '../../src/protocol/text.ts';
import type { Checkout } from '../workspace/clone.ts';
import { prove } from '../workspace/proof.ts';
import { type AgentJob, commandsOf } from './environment.ts';
import { checkFresh, runFresh } from './fresh.ts';
import type { Prepared } from './prepare.ts';
import { crashed, CANCELLED, resultOf, type StageWork } from './results.ts';

type Evidence = Pick<Answered, 'verify' | 'proof' | 'detail'>;

export function answerStage(job: AgentJob, { environment, checkout }: Prepared): StageWork {
  const stage = job.order.spec.stage as keyof typeof ANSWERS;
  return {
    // Triage reads strangers' text, so it has no tools.
    expects: { kind: 'answer', schema: ANSWERS[stage], tools: stage !== 'triage' },

    async conclude({ ending }) {
      const result = resultOf(ending, checkout?.start ?? null);
      const verdict =
        stage === 'qa' && result.kind === 'answered' ? QaVerdict.safeParse(result.answer).data : undefined;
      if (!checkout || result.kind !== 'answered' || verdict?.verdict !== 'approve') return { result };
      await environment.sandbox.close();
      const evidence = await gatherEvidence(job, checkout, verdict).catch((error: unknown) =>
        crashed(`The proof could not be run: ${messageOf(error)}`),
      );
      if (job.signal.aborted) return { result: CANCELLED };
      return { result: 'kind' in evidence ? evidence : { ...result, ...evidence } };
    },
  };
}

/** Runs `verify` and QA's proof in fresh clones, where nothing that the QA agent did can count. */
async function gatherEvidence(job: AgentJob, checkout: Checkout, { proof }: QaVerdict): Promise<Evidence> {
  const { verify } = commandsOf(job);
  const ran = verify ? await checkFresh(job, checkout, { name: 'verify', command: verify }) : null;
  if (ran && ran.code !== 0) return { verify: 'failed', proof: null, detail: tail(ran.explanation, 3500) };
  const evidence: Evidence = { verify: ran ? 'passed' : 'none', proof: null, detail: null };
  if (!proof) return evidence;

  const command = { name: 'proof', command: proof.command };
  // A faulty snapshot would make any proof fail on the base, so it is used there only if the proof passed on it.
  let passedOnSnapshot = false;
  evidence.proof = await prove(checkout, proof.test_files, async (clone, side) => {
    if (side === 'base') return runFresh(job, clone, command, passedOnSnapshot);
    const onHead = await checkFresh(job, clone, command);
    passedOnSnapshot = onHead.restored;
    return onHead;
  });
  return evidence;
}
