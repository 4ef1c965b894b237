// Claude Code, as one `claude --print` process that reads and writes stream-json.
import { randomUUID } from 'node:crypto';
import type { Agent } from '../agent.ts';
import type { Ending } from '../harness.ts';
import { orClose } from '../json-process.ts';
import { interrupted, paused } from '../refusals.ts';
import { providerFailure } from '../provider-errors.ts';
import { Halt, type Run } from '../limits.ts';
import { startClaude } from './command.ts';
import { failureOf, goalEnding, statusOf } from './endings.ts';
import { HooksListing, Initialized } from './events.ts';
import { LOG_IN } from './login.ts';
import { Session, StartFailure } from './session.ts';
import { lastJudgement } from './transcript.ts';

export async function openClaude(run: Run, forGoal: boolean): Promise<Agent> {
  const { task, enforcer } = run;
  const id = task.resume ?? randomUUID();
  const session = new Session(await startClaude(run, id), run);
  const handshakeResult = await orClose(session, handshake(session, run, forGoal));
  enforcer.record.session = id;
  return {
    ...handshakeResult,
    async send(message) {
      const result = await session.tell(message);
      const failure = failureOf(result, session.limit);
      if (failure) throw new Halt(failure);
      return { ...session.output.take(), json: result.structured_output };
    },
    pursue: (objective) => pursue(session, id, objective, run),
    close: () => session.close(),
  };
}

async function handshake(
  session: Session,
  { task }: Run,
  forGoal: boolean,
): Promise<Pick<Agent, 'version' | 'goalRefusal'>> {
  // A goal is too short to hold the task, and the system prompt outlasts compaction.
  // With a snapshot, a resumed session would keep the old prompt and miss a retry's guidance.
  const reply = await session
    .control('initialize', forGoal ? { appendSystemPrompt: task.prompt, systemPromptSnapshot: false } : {})
    .catch((error: unknown) => {
      throw error instanceof StartFailure && task.resume
        ? new Halt(interrupted('claude', task.resume, error.why))
        : error;
    });
  const { account, commands, claude_code_version: version } = Initialized.parse(reply);
  if (
    account.tokenSource === 'none' &&
    !account.apiKeySource &&
    (account.apiProvider ?? 'firstParty') === 'firstParty'
  ) {
    throw new Halt(paused(`Claude Code has no key, and Sluice does not read its stored login. ${LOG_IN}`));
  }
  if (!commands.some(({ name }) => name === 'goal')) {
    return { version, goalRefusal: 'this Claude Code has no /goal; upgrade it to 2.1.139 or later' };
  }
  const policy = forGoal ? HooksListing.safeParse(await session.control('get_hooks_listing')).data?.policy : undefined;
  const restricted = Object.values(policy ?? {}).includes(true);
  const refusal = "Claude Code's /goal needs hooks; remove disableAllHooks or allowManagedHooksOnly from its settings";
  return { version, goalRefusal: restricted ? refusal : null };
}

async function pursue(
  session: Session,
  id: string,
  objective: string,
  run: Run,
): Promise<Ending | { kind: 'refused'; why: string }> {
  const { task, enforcer } = run;
  let begun = false;
  session.onGoalSet = () => {
    if (begun) return;
    begun = true;
    enforcer.record.nativeStatus = 'active';
    run.onGoal(id);
  };
  // A bare `/goal` is free. A refused login clears the goal, which is then set again in the same conversation.
  const active = task.resume !== null && (await session.tell('/goal')).result.startsWith('Goal active');
  if (active) session.onGoalSet();
  const result = await session.tell(active ? 'You were interrupted. Resume the goal.' : `/goal ${objective}`);
  const failure = failureOf(result, session.limit);
  if (failure) return failure;
  if (!begun) return { kind: 'refused', why: `Claude Code refused the goal: ${result.result}` };

  await session.close();
  const { verdict, error } = await lastJudgement(run, id);
  enforcer.record.nativeStatus = statusOf(verdict);
  enforcer.record.terminalReason = `the goal is ${statusOf(verdict)}${error ? `; its evaluator failed: ${error}` : ''}`;
  if (verdict?.met || verdict?.failed) enforcer.record.evaluatorReasons.push(verdict.reason ?? statusOf(verdict));
  if (error && /API error/i.test(error)) return providerFailure(error, null, LOG_IN);
  return goalEnding(verdict, session.output.text);
}
