// Chooses between a harness's own goal and the managed loop, before any work begins.
import type { Agent, AgentName } from './agent.ts';
import { closingJson, judgeAnswer } from './answer.ts';
import { objectiveOf } from './goal.ts';
import type { Ending } from './harness.ts';
import type { Run } from './limits.ts';
import { manage } from './managed.ts';
import { interrupted, nativeRefused, noGoals, paused, toolsStayOn } from './refusals.ts';

/** `forGoal` says whether `pursue` or `send` will follow. */
export async function openAgent(name: AgentName, run: Run, forGoal: boolean): Promise<Agent> {
  if (name === 'claude') return (await import('./claude/agent.ts')).openClaude(run, forGoal);
  if (name === 'codex') return (await import('./codex/agent.ts')).openCodex(run);
  return (await import('./acp/agent.ts')).openAcp(name, run);
}

export async function direct(name: AgentName, run: Run): Promise<Ending> {
  const { task, enforcer, log } = run;
  const { expects } = task;

  const choose = (mode: 'native' | 'managed', modeReason: string): void => {
    Object.assign(enforcer.record, { mode, modeReason });
    log.say(`${name}, ${mode} mode: ${modeReason}`);
  };
  const withAgent = async <T>(forGoal: boolean, use: (agent: Agent) => Promise<T>): Promise<T> => {
    const agent = await openAgent(name, run, forGoal);
    return use(agent).finally(() => agent.close());
  };

  if (expects.kind === 'answer') {
    if (!expects.tools && name !== 'claude') return toolsStayOn(name);
    choose('managed', 'a stage that answers in JSON uses no goal');
    const reply = await withAgent(false, (agent) => agent.send(task.prompt));
    return judgeAnswer(expects.schema, reply.json ?? closingJson(reply.text));
  }

  const managed = (why: string): Promise<Ending> => {
    choose('managed', why);
    return withAgent(false, (agent) => manage(agent, expects, run));
  };
  const refused = async (why: string): Promise<Ending> => {
    if (task.resume) return interrupted(name, task.resume, why);
    if (task.mode === 'native') return paused(nativeRefused(why));
    Object.assign(enforcer.record, { objective: null, session: null });
    return managed(why);
  };

  if (task.resume) choose('native', 'its goal has begun, and is resumed');
  else if (task.mode === 'managed') return managed('director_mode is "managed"');
  if (name !== 'claude' && name !== 'codex') return refused(noGoals(name));

  const ending = await withAgent(true, async (agent) => {
    if (!agent.pursue || agent.goalRefusal)
      return { kind: 'refused', why: agent.goalRefusal ?? noGoals(name) } as const;
    if (!task.resume) choose('native', `version ${agent.version} supports goals`);
    enforcer.record.objective = objectiveOf(expects, task.limits);
    return agent.pursue(enforcer.record.objective);
  });
  return ending.kind === 'refused' ? refused(ending.why) : ending;
}
