// goose, opencode, gemini and any other agent that speaks the Agent Client Protocol.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { methods, type NewSessionResponse, PROTOCOL_VERSION, RequestError } from '@agentclientprotocol/sdk';
import * as z from 'zod';
import type { Agent, Reply } from '../agent.ts';
import { strictSchema } from '../answer.ts';
import type { Ending } from '../harness.ts';
import { orClose, JsonProcess } from '../json-process.ts';
import { blocked, needsCommand, noGoals, paused } from '../refusals.ts';
import { providerFailure } from '../provider-errors.ts';
import { Halt, type Run } from '../limits.ts';
import { type AcpName, modelEnv, PROFILES } from './profiles.ts';
import { Session } from './session.ts';

const AUTH_REQUIRED = -32000;

const count = z.int().nonnegative().catch(0);
const Stop = z.object({
  stopReason: z.string(),
  usage: z.object({ inputTokens: count, outputTokens: count, cachedWriteTokens: count }).nullish().catch(null),
});

interface Acp extends Run {
  name: AcpName;
  session: Session;
}

export async function openAcp(name: AcpName, run: Run): Promise<Agent> {
  const { settings, sandbox, folders, task } = run;
  const { command: own, branchConfig } = PROFILES[name];
  const command = own ?? (settings.agent_command && ['sh', '-c', settings.agent_command]);
  if (!command) throw new Halt(paused(needsCommand(name)));
  const found = sandbox.confines ? undefined : branchConfig.find((path) => existsSync(join(folders.repo, path)));
  if (found) throw new Halt(blocked(`${name} could run the branch's ${found} with no sandbox. Use --sandbox host.`));

  const child = await JsonProcess.start(command, { ...run.login.env, ...modelEnv(name, task) }, run);
  const acp = { ...run, name, session: new Session(child, run) };
  const close = (): Promise<void> => child.stop();
  const { version, sessionId } = await orClose({ close }, handshake(acp));
  run.enforcer.record.session = sessionId;
  return { version, goalRefusal: noGoals(name), send: (text) => send(acp, sessionId, text), close };
}

async function handshake(acp: Acp): Promise<{ version: string; sessionId: string }> {
  const { agent } = acp.session;
  const hello = await ask(acp, agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION }));
  if (hello.protocolVersion !== PROTOCOL_VERSION) {
    throw new Halt(paused(`${acp.name} speaks ACP ${hello.protocolVersion}, and Sluice ${PROTOCOL_VERSION}.`));
  }
  const created = await ask(acp, agent.request(methods.agent.session.new, { cwd: acp.folders.repo, mcpServers: [] }));
  if (!PROFILES[acp.name].modelVariable) await configure(acp, created, 'model', acp.task.model);
  await configure(acp, created, 'thought_level', acp.task.effort);
  return { version: hello.agentInfo?.version ?? 'version unknown', sessionId: created.sessionId };
}

async function configure(acp: Acp, session: NewSessionResponse, category: string, value: string | null): Promise<void> {
  if (value === null) return;
  const configId = session.configOptions?.find((option) => option.category === category)?.id;
  if (!configId) return acp.log.say(`${acp.name} has no ${category} option, so "${value}" is not applied.`);
  const params = { sessionId: session.sessionId, configId, value };
  await ask(acp, acp.session.agent.request(methods.agent.session.setConfigOption, params));
}

async function send(acp: Acp, sessionId: string, message: string): Promise<Reply> {
  const { name, session, task, enforcer } = acp;
  const { expects } = task;
  // The protocol has no structured output.
  const format =
    expects.kind === 'answer'
      ? `\n\nEnd with one line of JSON that fits this schema:\n${JSON.stringify(strictSchema(expects.schema))}`
      : '';
  enforcer.turn();
  enforcer.signal.throwIfAborted();
  const prompt = [{ type: 'text' as const, text: message + format }];
  const stop = Stop.parse(await ask(acp, session.agent.request(methods.agent.session.prompt, { sessionId, prompt })));
  // The SDK may still be delivering the updates that came before this reply.
  await setImmediate();
  const reply = session.take();

  if (stop.usage) {
    const tokens = stop.usage.inputTokens + stop.usage.cachedWriteTokens + stop.usage.outputTokens;
    enforcer.spent({
      tokens: tokens + (PROFILES[name].usagePerPrompt ? enforcer.record.tokens : 0),
      costUsd: enforcer.record.costUsd,
    });
  }
  const [, error] = PROFILES[name].spokenError?.exec(reply.text) ?? [];
  if (error) throw new Halt(failure(name, error, null));
  if (stop.stopReason === 'refusal') throw new Halt(blocked('the model refused the task', reply.text));
  if (stop.stopReason === 'cancelled') throw new Halt({ kind: 'crashed', reason: `${name} was interrupted` });
  return reply;
}

async function ask<T>({ name, enforcer }: Acp, request: Promise<T>): Promise<T> {
  try {
    return await enforcer.listen(request);
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    const details = error.data === undefined ? '' : ` ${JSON.stringify(error.data)}`;
    throw new Halt(failure(name, error.message + details, error.code === AUTH_REQUIRED ? 401 : null));
  }
}

const failure = (name: AcpName, message: string, status: number | null): Ending =>
  providerFailure(message, status, `Give ${name === 'acp' ? 'the agent, with --pass-env,' : name} a valid API key.`);
