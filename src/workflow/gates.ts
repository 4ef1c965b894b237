// The end of review, security-review or qa.
import * as z from 'zod';
import { ANSWERS, type Finding, type QaVerdict } from '../protocol/answers.ts';
import type { Cost } from '../protocol/cost.ts';
import type { Answered } from '../protocol/result.ts';
import { clip, counted } from '../protocol/text.ts';
import type { Gate } from '../protocol/vocabulary.ts';
import { attemptFailed } from './attempts.ts';
import type { Transition } from './events.ts';
import { exitStage, quarantine, write } from './phases.ts';
import { moveHead, resume, showGates } from './stages.ts';
import type { AgentTask, Phase } from './state.ts';
import { listFindings, minorFindings } from './wording.ts';

const MOST_REJECTIONS = 2;

interface Ruling {
  verdict: 'approve' | 'reject';
  note: string;
  /** What a fix must answer. */
  objections: string;
}

export function judged(transition: Transition, task: AgentTask, gate: Gate, result: Answered, cost: Cost): Phase {
  const { change, counters } = transition.state;
  const parsed = ANSWERS[gate].safeParse(result.answer);
  if (!parsed.success) return attemptFailed(transition, task, 'malformed', z.prettifyError(parsed.error));
  const sha = result.checkedOut;
  if (!sha) return attemptFailed(transition, task, 'malformed', 'The runner did not say which commit it checked out.');

  const { findings } = parsed.data;
  const ruling = rule(gate, parsed.data, result);
  exitStage(transition, ruling.verdict, ruling.note);
  moveHead(transition, sha, 'person').verified ||= result.verify === 'passed';
  change.verdicts = [...change.verdicts.filter((each) => each.gate !== gate), { gate, sha, ...cost, ...ruling }];
  showGates(transition);

  if (ruling.verdict === 'approve' && gate === 'security-review' && findings.length > 0 && change.pull)
    write(transition, { kind: 'pull-comment', pull: change.pull.number, body: minorFindings(findings, sha) });
  const count = (counters.rejections[gate] ?? 0) + (ruling.verdict === 'reject' ? 1 : 0);
  counters.rejections[gate] = count;
  if (count < MOST_REJECTIONS) return resume(transition, task);

  const cause = { at: gate, over: 'rejections', count, limit: MOST_REJECTIONS } as const;
  // A serious security finding is not for a public thread.
  return gate === 'security-review'
    ? quarantine(transition, task, { ...cause, detail: clip(ruling.objections, 500) })
    : quarantine(transition, task, cause, listFindings(findings));
}

const isSerious = ({ severity }: Finding): boolean => severity === 'high' || severity === 'critical';

function rule(gate: Gate, answer: QaVerdict, result: Answered): Ruling {
  const { findings } = answer;
  const note = findings.length > 0 ? counted(findings.length, 'finding') : 'no findings';
  const objections = listFindings(findings) || 'It was rejected with no findings given.';
  // A security review is ruled by its findings. One that rejects and names none is taken at its word.
  const ruledByFindings = gate === 'security-review' && findings.length > 0;
  const rejects = findings.some(isSerious) || (answer.verdict === 'reject' && !ruledByFindings);
  if (rejects) return { verdict: 'reject', note, objections };
  return gate === 'qa' ? ruleOnProof(answer, result) : { verdict: 'approve', note, objections: '' };
}

/** QA's approval counts only if the runner's own run of the proof agrees. */
function ruleOnProof({ proof: claimed, no_proof_reason }: QaVerdict, { proof, verify, detail }: Answered): Ruling {
  const reject = (note: string): Ruling => ({
    verdict: 'reject',
    note,
    objections: `${note}\n${proof?.output ?? detail ?? ''}`,
  });
  if (verify === 'failed') return reject('verify fails on the head');
  if (!claimed) return { verdict: 'approve', note: clip(`no proof: ${no_proof_reason}`, 300), objections: '' };
  const command = `\`${clip(claimed.command, 200)}\``;
  if (!proof?.passesOnHead) return reject(`${command} fails on the head`);
  if (!proof.failsOnBase) return reject(`${command} also passes on the base, so it does not test the change`);
  return { verdict: 'approve', note: `${command} passes on the head and fails on the base`, objections: '' };
}
