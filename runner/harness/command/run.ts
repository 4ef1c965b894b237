// The `command` harness: one shell command, with the prompt on stdin and the answer on stdout.
import { type Outcome, parseOutcome } from '../../../src/protocol/outcome.ts';
import type { SandboxProcess } from '../../sandbox/sandbox.ts';
import { closingJson, judgeAnswer } from '../answer.ts';
import type { Ending } from '../harness.ts';
import { blocksOf } from '../lines.ts';
import { exitText, stderrTail, NOT_FOUND } from '../process.ts';
import { paused } from '../refusals.ts';
import { KEPT } from '../output.ts';
import { isUsageLimit, usageLimit } from '../provider-errors.ts';
import type { Run } from '../limits.ts';

export async function runCommand(command: string, { task, sandbox, enforcer, log }: Run): Promise<Ending> {
  enforcer.record.modeReason = 'a command runs once';
  const child = await sandbox.spawn(['sh', '-c', command], { env: task.env });
  child.stdin.end(task.prompt);
  const finished = Promise.all([readStdout(child, log.say), stderrTail(child, log.say), child.exit]);
  const [{ end, outcome }, stderr, exit] = await enforcer.race(finished).catch(async (error: unknown) => {
    await child.stop();
    throw error;
  });
  enforcer.record.turns = 1;
  enforcer.record.terminalReason = exitText(exit);

  const { expects } = task;
  const ending: Ending =
    expects.kind === 'answer' ? judgeAnswer(expects.schema, closingJson(end)) : { kind: 'outcome', outcome };
  if (ending.kind === 'answer' || (ending.kind === 'outcome' && outcome)) return ending;
  // Also how the death of the whole sandbox looks. The agent did not choose to end, so it gets another attempt.
  if (exit.signal) return { kind: 'crashed', reason: `the agent's command was ${exitText(exit)}` };
  if (exit.code === NOT_FOUND) return paused(`the agent's command was not found: ${stderr || command}`);
  const limit = [...lastLines(end), ...lastLines(stderr)].findLast(isUsageLimit);
  return limit ? usageLimit(limit) : ending;
}

/** Only an agent's closing words can report a limit; earlier ones may be about the code that it works on. */
const lastLines = (text: string): string[] => text.trimEnd().split('\n').slice(-3);

async function readStdout(
  child: SandboxProcess,
  say: (text: string) => void,
): Promise<{ end: string; outcome: Outcome | null }> {
  let end = '';
  let earlier: Outcome | null = null;
  const outcome = (): Outcome | null => (/outcome/i.test(end) ? parseOutcome(end) : null) ?? earlier;
  for await (const block of blocksOf(child.stdout)) {
    say(block);
    end += `${block}\n`;
    if (end.length > 2 * KEPT) {
      earlier = outcome();
      end = end.slice(end.indexOf('\n', end.length - KEPT) + 1);
    }
  }
  return { end, outcome: outcome() };
}
