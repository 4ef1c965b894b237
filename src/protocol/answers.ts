// What the stages that answer in JSON must say. Optional fields accept null, as strict structured output sends it.
import * as z from 'zod';
import { Tier } from './vocabulary.ts';

const Prose = z.string().max(4000);
const Path = z.string().max(500);

export const Investigation = z.object({
  decision: z.enum(['fix', 'close', 'triage']),
  reason: Prose,
  scope_files: z.array(Path).max(200).default([]),
  loc_estimate: z.number().nonnegative().default(0),
});
export type Investigation = z.infer<typeof Investigation>;

export const Finding = z.object({
  severity: z.enum(['low', 'medium', 'high', 'critical']),
  issue: Prose,
  file: Path.nullish(),
  line: z.int().nullish(),
});
export type Finding = z.infer<typeof Finding>;

export const Verdict = z.object({
  verdict: z.enum(['approve', 'reject']),
  findings: z.array(Finding).max(50).default([]),
});
export type Verdict = z.infer<typeof Verdict>;

export const QaVerdict = Verdict.extend({
  proof: z.object({ command: Prose.min(1), test_files: z.array(Path).max(100) }).nullish(),
  no_proof_reason: Prose.nullish(),
}).refine(
  (answer) => answer.verdict === 'reject' || answer.proof || answer.no_proof_reason?.trim(),
  'an approval needs "proof" or "no_proof_reason"',
);
export type QaVerdict = z.infer<typeof QaVerdict>;

export const TRIAGE_BATCH = 50;

export const Triage = z.object({
  issues: z
    .array(
      z.object({
        number: z.int(),
        tier: Tier,
        mode: z.enum(['headless', 'interactive', 'consult']),
        score: z.number().min(0).max(100),
        reason: Prose,
      }),
    )
    .max(TRIAGE_BATCH),
});
export type Triage = z.infer<typeof Triage>;

export const ANSWERS = {
  investigate: Investigation,
  review: Verdict,
  'security-review': Verdict,
  qa: QaVerdict,
  triage: Triage,
};

export const answersInJson = (stage: string): stage is keyof typeof ANSWERS => stage in ANSWERS;
