// Checks a harness inside the sandbox, at no model cost: it starts as it would for a job, and is told nothing.
import { MINUTE } from '../../src/protocol/duration.ts';
import { messageOf } from '../../src/protocol/text.ts';
import type { DirectorMode, HarnessName } from '../../src/protocol/vocabulary.ts';
import { programOf } from './command/program.ts';
import { openAgent } from './director.ts';
import type { HarnessContext, Task } from './harness.ts';
import { Halt, LimitEnforcer } from './limits.ts';
import { loginOf } from './logins.ts';
import { nativeRefused, needsCommand, noGoals } from './refusals.ts';

export type Readiness =
  { ready: true; version: string; native: boolean; note: string } | { ready: false; problem: string };

type Place = Pick<HarnessContext, 'sandbox' | 'gateway' | 'folders' | 'settings'>;

interface Found {
  version: string;
  goalRefusal: string | null;
}

export async function probeHarness(harness: HarnessName, mode: DirectorMode, place: Place): Promise<Readiness> {
  try {
    const { version, goalRefusal } = await (harness === 'command' ? findCommand(place) : handshake(harness, place));
    if (goalRefusal && mode === 'native') return { ready: false, problem: nativeRefused(goalRefusal) };
    const whyManaged = mode === 'managed' ? 'director_mode is "managed"' : goalRefusal;
    return { ready: true, version, native: !whyManaged, note: whyManaged ? `managed: ${whyManaged}` : 'native goals' };
  } catch (error) {
    if (!(error instanceof Halt)) return { ready: false, problem: messageOf(error) };
    const silent = `${harness} did not answer within a minute. Check that it starts by hand.`;
    return { ready: false, problem: 'reason' in error.ending ? error.ending.reason : silent };
  }
}

async function findCommand({ sandbox, settings }: Place): Promise<Found> {
  if (!settings.agent_command) throw new Error(needsCommand('command'));
  const program = programOf(settings.agent_command);
  if (program) {
    const child = await sandbox.spawn(['sh', '-c', 'command -v "$0" >/dev/null', program]);
    for (const stream of [child.stdout, child.stderr]) stream.resume();
    child.stdin.end();
    if ((await child.exit).code !== 0) {
      throw new Error(`${program} was not found in the sandbox. Correct --agent-command, or add --allow-read for it.`);
    }
  }
  return { version: '', goalRefusal: noGoals('command') };
}

async function handshake(harness: Exclude<HarnessName, 'command'>, place: Place): Promise<Found> {
  const task: Task = {
    harness,
    model: null,
    effort: null,
    mode: 'auto',
    prompt: '',
    expects: { kind: 'change', issue: { key: '', title: '' }, verify: null, check: async () => ({ ok: true }) },
    limits: { timeoutMs: MINUTE, silenceMs: MINUTE, turns: 1, tokens: 1, usd: 1 },
    prices: {},
    env: {},
    resume: null,
  };
  const ignore = (): void => {};
  const around = { ...place, signal: new AbortController().signal, onUsage: ignore, onGoal: ignore };
  const enforcer = new LimitEnforcer(task, around);
  try {
    const login = loginOf(harness, place.gateway);
    const agent = await openAgent(
      harness,
      { ...around, log: { say: ignore, raw: ignore }, task, login, enforcer },
      true,
    );
    await agent.close();
    return agent;
  } finally {
    enforcer.close();
  }
}
