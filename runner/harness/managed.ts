// Sluice's own continuation loop, for every harness that can hold a conversation.
import { parseOutcome } from '../../src/protocol/outcome.ts';
import { tail } from '../../src/protocol/text.ts';
import type { Agent } from './agent.ts';
import type { ChangeTask } from './goal.ts';
import type { Ending } from './harness.ts';
import type { Run } from './limits.ts';

/** How often in a row an agent is asked again, whether for an outcome or about a check that has not changed. */
const MAX_REPEATS = 2;

const CARRY_ON =
  'You stopped without an outcome line. Nobody is here to answer questions, so carry on with the task. ' +
  'When it is finished, or you cannot go further, give the outcome line and the retrospective that the task describes.';

const notDone = (problem: string): string =>
  `You reported the task as done, but the check of your work failed:\n\n${tail(problem, 8000)}\n\n` +
  'Fix the cause, commit, and give the outcome line and the retrospective again. If you cannot, report that you are blocked.';

/** A failure that differs only in how long it took is the same failure. */
const withoutTimes = (problem: string): string =>
  problem.replace(/[\d.]+ ?m?s\b|\d+:\d\d:\d\d|duration_ms:? [\d.]+/g, '');

export async function manage(agent: Agent, expects: ChangeTask, { task, enforcer, log }: Run): Promise<Ending> {
  let message = task.prompt;
  let [reminders, stalls] = [0, 0];
  let lastProblem: string | null = null;
  let usedTools = false;
  for (;;) {
    const reply = await agent.send(message);
    usedTools ||= reply.usedTools;
    const outcome = parseOutcome(reply.text);
    if (!outcome) {
      if (reminders++ === MAX_REPEATS) return { kind: 'outcome', outcome: null };
      log.say('The agent stopped without an outcome; asking it to carry on.');
      message = CARRY_ON;
      continue;
    }
    if (outcome.status !== 'done') return { kind: 'outcome', outcome };

    const check = await enforcer.race(expects.check(outcome.summary));
    if (check.ok) return { kind: 'outcome', outcome };
    const problem = withoutTimes(check.problem);
    stalls = lastProblem !== null && (!usedTools || problem === lastProblem) ? stalls + 1 : 0;
    if (stalls === MAX_REPEATS) {
      enforcer.record.terminalReason = `no progress: ${tail(check.problem, 900)}`;
      return { kind: 'bound', bound: 'progress' };
    }
    log.say('The check of the work failed; telling the agent why.');
    [message, lastProblem, reminders, usedTools] = [notDone(check.problem), problem, 0, false];
  }
}
