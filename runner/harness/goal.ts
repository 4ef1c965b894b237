// The one translation from a task to a native goal, and from a goal's end to an outcome.
import { formatDuration } from '../../src/protocol/duration.ts';
import { outcomeOf, parseOutcome } from '../../src/protocol/outcome.ts';
import { clip, oneLine } from '../../src/protocol/text.ts';
import type { TaskKind, Ending, Limits } from './harness.ts';

export type ChangeTask = Extract<TaskKind, { kind: 'change' }>;

/** Under the 4,000 characters that harnesses allow, because each part is clipped. The prompt travels beside it. */
export function objectiveOf({ issue, verify }: ChangeTask, limits: Limits): string {
  const title = JSON.stringify(clip(oneLine(issue.title.replace(/\p{Cc}/gu, ' ')).toWellFormed(), 300));
  const validation = verify
    ? `this command exits 0 on the final commit, and its output is shown: ${clip(verify, 1500)}`
    : 'the tests that cover the change have been run, and their output is shown.';
  return [
    `Objective: do the task that your instructions give for issue ${clip(issue.key, 220)}, titled ${title}.`,
    'Constraints: change only what the task needs, and stay on the current branch. Do not push. Nobody is here to answer questions.',
    `Validation: ${validation}`,
    'Stop when the change is committed, the validation has passed, and your last message has the WARD-OUTCOME line. ' +
      'If the task cannot be done, stop once that line reports it as blocked or failed, with the reason.',
    `Bounds: stop after ${limits.turns} turns, ${formatDuration(limits.timeoutMs)} or ${limits.tokens} tokens.`,
  ].join('\n');
}

/** A goal that is met is done, unless the agent's closing words say otherwise. */
export function goalMet(closing: string, reason = 'the goal was met'): Ending {
  return { kind: 'outcome', outcome: parseOutcome(closing) ?? outcomeOf('done', oneLine(reason), closing) };
}

/** A goal that stopped short is never done, whatever the agent claims. Its own account of why comes first. */
export function goalUnmet(closing: string, otherwise: Ending): Ending {
  const outcome = parseOutcome(closing);
  return outcome && outcome.status !== 'done' ? { kind: 'outcome', outcome } : otherwise;
}
