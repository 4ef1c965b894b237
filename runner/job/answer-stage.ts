// A stage that answers in JSON. What it does to its workspace is dropped.
import { join } from 'node:path';
import { ANSWERS, QaVerdict } from '../../src/protocol/answers.ts';
import type { Answered } from '../../src/protocol/result.ts';
import { messageOf } from '../../src/protocol/text.ts';
import { type Checkout, clone } from '../workspace/clone.ts';
import { prove } from '../workspace/proof.ts';
import { JobEnvironment, foldersIn, type Job } from './environment.ts';
import { cacheOf, type Prepared } from './prepare.ts';
import { crashed, CANCELLED, resultOf, type StageWork } from './results.ts';

type Evidence = Pick<Answered, 'verify' | 'proof' | 'detail'>;

const NO_EVIDENCE: Evidence = { verify: 'none', proof: null, detail: null };

export function answerStage(job: Job, { environment, checkout }: Prepared): StageWork {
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
      const evidence = await examine(job, checkout, verdict).catch((error: unknown) =>
        crashed(`The proof could not be run: ${messageOf(error)}`),
      );
      if (job.signal.aborted) return { result: CANCELLED };
      return { result: 'kind' in evidence ? evidence : { ...result, ...evidence } };
    },
  };
}

/** Runs `verify` and QA's proof in a new sandbox and clone, where nothing that the QA agent did can count. */
async function examine(job: Job, checkout: Checkout, { proof }: QaVerdict): Promise<Evidence> {
  const workspace = join(job.order.workspace, 'proof');
  const folders = foldersIn(workspace);
  const pristine = { ...checkout, folder: folders.repo };
  if (!proof && !(job.order.spec.verify ?? job.files?.config.verify)) return NO_EVIDENCE;

  await Promise.all([clone(pristine), cacheOf(job.order).restore(folders.home)]);
  const environment = await JobEnvironment.open(job, folders, { hosts: [], programs: [] });
  try {
    const evidence = await gatherEvidence(environment, pristine, proof);
    if (environment.sandbox.died()) throw new Error('its sandbox died.');
    return evidence;
  } finally {
    await environment.sandbox.close();
  }
}

async function gatherEvidence(
  environment: JobEnvironment,
  pristine: Checkout,
  proof: QaVerdict['proof'],
): Promise<Evidence> {
  const evidence = { ...NO_EVIDENCE };
  if (environment.verifyCommand) {
    const setup = await environment.setup();
    const ran = setup.code === 0 ? await environment.run('verify', environment.verifyCommand) : setup;
    if (ran.code !== 0)
      return {
        ...evidence,
        verify: 'failed',
        detail: environment.explain(ran === setup ? 'setup' : 'verify', ran, 3000),
      };
    evidence.verify = 'passed';
  }
  if (proof)
    evidence.proof = await prove(pristine, proof.test_files, {
      setup: () => environment.setup(),
      run: () => environment.run('proof', proof.command),
    });
  return evidence;
}
