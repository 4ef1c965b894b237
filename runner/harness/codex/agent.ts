// Codex, through `codex app-server` on stdio.
import type { Agent, Reply } from '../agent.ts';
import { strictSchema } from '../answer.ts';
import type { Ending } from '../harness.ts';
import { orClose, JsonProcess } from '../json-process.ts';
import { interrupted, paused } from '../refusals.ts';
import { Halt, type Run } from '../limits.ts';
import { failureOf, goalEnding } from './endings.ts';
import { type Account, codexAccount, LOG_IN } from './login.ts';
import { AccountReply, type Goal, GoalReply, InitializeReply, ThreadReply } from './messages.ts';
import { AppServer, Refusal } from './server.ts';
import { Thread } from './thread.ts';

const NO_THREAD = '00000000-0000-0000-0000-000000000000';

interface Codex extends Run {
  server: AppServer;
  thread: Thread;
}

export async function openCodex(run: Run): Promise<Agent> {
  const child = await JsonProcess.start(['codex', 'app-server'], run.login.env, run);
  const thread = new Thread(run);
  const codex = { ...run, thread, server: new AppServer(child, run.enforcer, thread.follow) };
  return {
    ...(await orClose(child, handshake(codex, child))),
    send: (message) => send(codex, message),
    pursue: (objective) => pursue(codex, objective),
    close: () => child.close(),
  };
}

async function handshake(codex: Codex, child: JsonProcess): Promise<Pick<Agent, 'version' | 'goalRefusal'>> {
  const { server } = codex;
  const hello = { clientInfo: { name: 'sluice', version: '1' }, capabilities: { experimentalApi: true } };
  const { userAgent } = InitializeReply.parse(await server.call('initialize', hello));
  child.send({ method: 'initialized' });

  if (AccountReply.parse(await server.call('account/read', {})).requiresOpenaiAuth) {
    const account = accountOf(codex);
    const refusal = account ? await refusalOf(server.call('account/login/start', account)) : 'it has no credentials';
    if (refusal) throw new Halt(paused(`Codex is not logged in: ${refusal}. ${LOG_IN}`));
  }
  const answer = await refusalOf(goalOf(codex, NO_THREAD));
  return { version: /\/(\S+)/.exec(userAgent)?.[1] ?? 'unknown', goalRefusal: goalRefusalOf(answer) };
}

/** Only a subscription's token goes into the sandbox. */
function accountOf({ login, gateway }: Codex): Account | null {
  if (login.subscription) return codexAccount();
  return gateway && 'codex' in login.providers ? { type: 'apiKey', apiKey: gateway.key } : null;
}

/** From Codex's answer when asked for the goal of a thread that does not exist. */
export function goalRefusalOf(answer: string | null): string | null {
  if (answer === null || answer.startsWith('thread not found')) return null;
  if (answer.includes('feature is disabled'))
    return "Codex's goals are off; set goals = true under [features] in its config";
  return 'this Codex has no goals; upgrade it';
}

async function send(codex: Codex, text: string): Promise<Reply> {
  const { server, thread, task } = codex;
  const threadId = thread.id ?? (await load(codex, 'thread/start', { 'features.goals': false }));
  const outputSchema = task.expects.kind === 'answer' ? strictSchema(task.expects.schema) : null;
  const previous = thread.turn;
  await server.call('turn/start', { threadId, input: [{ type: 'text', text }], outputSchema });
  await server.until(() => thread.turn !== previous && !thread.busy);
  const failure = failureOf(thread.turn);
  if (failure) throw new Halt(failure);
  return thread.output.take();
}

async function pursue(codex: Codex, objective: string): Promise<Ending> {
  const { server, thread, task, enforcer } = codex;
  const { threadId, tokensUsed } = task.resume
    ? await resume(codex, task.resume)
    : { threadId: await load(codex, 'thread/start', {}, { developerInstructions: task.prompt }), tokensUsed: 0 };
  codex.onGoal(threadId);
  const tokenBudget = tokensUsed + task.limits.tokens;
  await server.call('thread/goal/set', { threadId, origin: 'user', objective, status: 'active', tokenBudget });

  // Codex starts every turn itself. A status changes before its turn ends, and the closing words come after it.
  let status = 'active';
  while (status === 'active') {
    enforcer.record.nativeStatus = status;
    await server.until(() => enforcer.record.nativeStatus !== 'active' && !thread.busy);
    status = (await goalOf(codex, threadId))?.status ?? 'cleared';
  }
  enforcer.record.nativeStatus = status;
  enforcer.record.terminalReason = thread.turn?.error?.message ?? `the goal is ${status}`;
  return goalEnding(status, thread.turn, thread.output.text);
}

async function resume(codex: Codex, threadId: string): Promise<{ threadId: string; tokensUsed: number }> {
  const { server, task } = codex;
  try {
    const goal = await goalOf(codex, threadId);
    if (!goal) throw new Refusal('the thread has no goal');
    // Loading a thread restarts an active goal at once, with the last job's budget.
    if (goal.status === 'active') await server.call('thread/goal/set', { threadId, status: 'paused' });
    await load(codex, 'thread/resume', {}, { threadId, excludeTurns: true });
    // The thread keeps its first instructions, and a retry may bring guidance.
    const content = [{ type: 'input_text', text: task.prompt }];
    await server.call('thread/inject_items', { threadId, items: [{ type: 'message', role: 'developer', content }] });
    return { threadId, tokensUsed: goal.tokensUsed };
  } catch (error) {
    throw error instanceof Refusal ? new Halt(interrupted('codex', threadId, error.message)) : error;
  }
}

async function load(codex: Codex, method: string, config: object, params: object = {}): Promise<string> {
  const { server, thread, task, folders, sandbox, enforcer } = codex;
  const reply = await server.call(method, {
    cwd: folders.repo,
    model: task.model,
    approvalPolicy: 'never',
    // Codex's own sandbox allows no commit and no network, so it is used only where there is no other.
    sandbox: sandbox.confines ? 'danger-full-access' : 'workspace-write',
    config: {
      // A trusted project's config could start MCP servers.
      projects: { [folders.repo]: { trust_level: 'untrusted' } },
      ...(task.effort && { model_reasoning_effort: task.effort }),
      ...config,
    },
    ...params,
  });
  const { thread: loaded, model } = ThreadReply.parse(reply);
  Object.assign(enforcer.record, { session: loaded.id, model });
  thread.id = loaded.id;
  return loaded.id;
}

async function goalOf({ server }: Codex, threadId: string): Promise<Goal | null> {
  return GoalReply.parse(await server.call('thread/goal/get', { threadId })).goal;
}

/** Codex's error message, or null if the call succeeded. */
async function refusalOf(call: Promise<unknown>): Promise<string | null> {
  try {
    await call;
    return null;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}
